"""Scans, diagnoses and discovery, and whole commands beside release 0.1.0."""

import json
import tracemalloc
import warnings

import numpy as np
from baseline import run, timed
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from timing import Row, elapsed

import phaserust as pr
from phaserust.boltzmann import IsingMachine
from phaserust.diagnostics.assessment import assess

COUPLINGS = np.linspace(-1.45, 1.45, 30)
#: The neighbouring pairs of points on that grid, and those on which the peer is timed.
PAIRS, TIMED_PAIRS = 2 * 30 * 29, 12


def _anisotropic(Jx, Jy):
    return pr.Hamiltonian(20, {((0, 0), (0, 1)): Jx, ((0, 0), (1, 0)): Jy})


def _diagram_rows():
    grid, made = {"Jx": COUPLINGS, "Jy": COUPLINGS, "T": 1}, []
    scanning = elapsed(lambda: made.append(pr.scan(_anisotropic, grid, 200, seed=1, n_jobs=1)), 1)
    sampling = elapsed(lambda: pr.sample(pr.Ising(20), np.linspace(1, 5, 900), 200, seed=1, n_jobs=1), 1)
    yield Row(
        "`scan`, 30 × 30 anisotropic models, 200 samples at L = 20",
        "our `sample`, 900 temperatures",
        scanning,
        sampling,
    )
    like = {"J": np.linspace(0.85, 1.15, 30), "T": np.linspace(1, 5, 30)}
    alike = elapsed(lambda: pr.scan(lambda J: pr.Ising(20, J), like, 200, seed=1, n_jobs=1), 1)
    yield Row("The same for the Ising model over J and T", "our `sample`, 900 temperatures", alike, sampling)
    data, seconds = made[0], []
    for point in np.random.default_rng(0).integers(0, 870, TIMED_PAIRS):
        pair = data[np.isin(data.point, (point, point + 30))]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            seconds.append(
                elapsed(
                    lambda own=pair: MLPClassifier().fit(own.configurations.reshape(400, -1), own.point), 1
                )
            )
    ours = scanning + elapsed(lambda: pr.phase_diagram(data), 1)
    yield Row(
        "The anisotropic scan and its `phase_diagram`",
        "an `MLPClassifier` for each pair",
        ours,
        PAIRS * np.mean(seconds),
    )


def _machine_row():
    edges = np.transpose(np.triu_indices(64, 1))
    J = np.random.default_rng(0).normal(size=len(edges)) / 8
    X, found = pr.sample(pr.Ising(pr.Lattice.from_edges(edges), J), 1.0, 20_000, seed=1).configurations, {}

    def spin_by_spin():
        rows = [
            LogisticRegression().fit(np.delete(X, site, 1).astype(float), X[:, site]).coef_[0]
            for site in range(64)
        ]
        weights = np.array([np.insert(row, site, 0) for site, row in enumerate(rows)])
        found["theirs"] = (weights + weights.T) / 4

    times = elapsed(lambda: found.update(ours=IsingMachine().fit(X).J_)), elapsed(spin_by_spin, 1)
    ours, theirs = (np.sqrt(np.mean((found[side][*edges.T] - J) ** 2)) for side in ("ours", "theirs"))
    return Row(
        f"`IsingMachine`, 64-spin glass; J is off by {ours:.5f} against {theirs:.5f}", "scikit-learn", *times
    )


def analyses():
    data = pr.sample(pr.Ising(32), np.linspace(1, 5, 41), 1220, seed=1)
    with_model = elapsed(lambda: pr.diagnose(data[:], n_jobs=1).verdict, 2)
    yield Row(
        "`diagnose` on `Snapshots`",
        "the same `Dataset`",
        elapsed(lambda: pr.diagnose(data.without_model(), n_jobs=1).verdict, 2),
        with_model,
    )
    tracemalloc.start()
    assess(data[:], 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row(
        f"Formula, order and model check; peak memory {peak / 1e6:.0f} MB",
        "our `confusion`",
        elapsed(lambda: assess(data[:], 0), 2),
        elapsed(lambda: pr.confusion(data, n_jobs=1), 2),
    )
    yield from _diagram_rows()
    yield _machine_row()


def commands():
    """In CPU seconds, with the start of Python and the report."""
    for model in ("ising", "xy", "potts --q 3"):
        arguments = f"-m phaserust diagnose {model} --seed 1 --json".split()
        # Taking turns, and the shorter of two runs, keeps a busy spell of the machine out of the ratio.
        runs = [run(arguments, old) for old in (False, True) * 2]
        (new, ours), (old, theirs) = (min(runs[side::2], key=lambda found: found[1]) for side in (0, 1))
        errors = (json.loads(text)["transition"]["error"] for text in (new, old))
        yield Row(
            "`phaserust diagnose {}`; the transition's error is {:.2g} against {:.2g}".format(model, *errors),
            "0.1.0",
            ours,
            theirs,
        )
    # How long a pilot runs depends on the seed.
    call = "elapsed(lambda: pr.sample(pr.Ising(1000), 2.269, 3, seed={}), 1)"
    times = [[timed("", call.format(seed), old) for old in (False, True)] for seed in (1, 2, 3, 4)]
    yield Row("`sample`, three at L = 1000 and T_c, on two threads", "0.1.0", *np.mean(times, axis=0))
