import os

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import phaserust as pr

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=pr.backends())
def backend(request):
    usual = pr.current_backend()
    pr.use_backend(request.param)
    yield request.param
    pr.use_backend(usual)


@pytest.fixture(scope="session")
def ising_data():
    return pr.sample(pr.Ising(16), np.linspace(1, 5, 21), 1000, seed=1)


@pytest.fixture(scope="session")
def xy_data():
    return pr.sample(pr.XY(10), np.linspace(0.2, 1.8, 17), 500, seed=1)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import sys

    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
