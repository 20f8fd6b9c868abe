"""What a transition temperature costs beside release 0.1.0, and reweighting beside pymbar."""

import logging

import numpy as np
from baseline import timed
from timing import Row, elapsed

import phaserust as pr

#: The model, and the sizes that suit release 0.1.0, which chooses none itself.
CASES = {
    "Square Ising": ("pr.Ising", (16, 32, 64)),
    "Cubic Ising": ("lambda size: pr.Ising((size,) * 3)", (8, 12, 16)),
    "Three-state Potts": ("lambda size: pr.Potts(size, 3)", (8, 16, 32)),
    "Square XY": ("pr.XY", (16, 32, 64)),
}
#: The error that times are scaled to, as its square falls with the time.
ERROR = 1e-3


def _cost(make, sizes, old):
    setup = (
        "found = []; seconds = elapsed(lambda: "
        f"found.append(pr.locate_transition({make}, {sizes}, seed=50, n_jobs=1)), 1)"
    )
    return timed(setup, f"seconds * (found[0].error / {ERROR}) ** 2", old)


def _reweighting():
    """The energy and its error at 50 temperatures, from 12 × 2,000 samples."""
    logging.disable(logging.WARNING)
    import pymbar

    data = pr.sample(pr.Ising(16), np.linspace(2.0, 2.6, 12), 2000, seed=0)
    temperatures, sites = np.linspace(2.0, 2.6, 50), data.model.n_sites

    def bootstrap():
        energy = data.observable("energy")
        reduced = np.outer(sites / data.temperatures, energy)
        oracle = pymbar.MBAR(reduced, np.bincount(data.point), n_bootstraps=24)
        oracle.compute_expectations(
            energy, np.outer(sites / temperatures, energy), uncertainty_method="bootstrap"
        )

    ours = elapsed(lambda: data.reweight(temperatures))
    return Row("Reweighting with errors", "pymbar, 24 bootstraps", ours, elapsed(bootstrap, 1))


def transitions():
    for name, (make, sizes) in CASES.items():
        yield Row(name, "0.1.0", _cost(make, None, False), _cost(make, sizes, True))
    yield _reweighting()
