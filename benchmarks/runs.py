"""Whole data sets, threads, and observables."""

import functools

import mcising
import numpy as np
from peers import mcising_step, settled
from timing import Row, elapsed

import phaserust as pr

MODEL, GRID, EACH = pr.Ising(32), np.linspace(1, 5, 41), 1220


def _mcising_samples(model):
    """Seconds for one sample at each of 21 temperatures: Wolff spaced at 5N flipped spins, no burn-in.

    They are worked out from the time of a cluster and its mean size N⟨m²⟩.
    """
    seconds = [mcising_step(model, "wolff", t, settled(model, t)) for t in GRID[::2]]
    return 5 / _squared_magnetizations(model) * seconds


@functools.cache
def _squared_magnetizations(model):
    found = pr.measure(model, GRID[::2], 2_000_000 // model.n_sites + 200, correlations=False, seed=0)
    return found["magnetization_squared"].value


def _mcising_quenches():
    return [500 * mcising_step(MODEL, "metropolis", t, settled(MODEL, t)) for t in GRID[::4]]


def mcising_data_set():
    return len(GRID) * EACH * _mcising_samples(MODEL).mean()


def _in_turns(work, ours, theirs, samples, turns):
    """Taking turns, and the best of each, keeps a busy spell of the machine out of the ratio."""
    seconds, for_each = zip(*[(elapsed(ours, turns), theirs()) for _ in range(turns)], strict=True)
    return Row(work, "mcising", min(seconds), samples * np.min(for_each, axis=0).mean())


def _mcising_cost_of_precision(algorithm, interval):
    """Seconds times the squared error of the specific heat, at T_c."""
    settings = mcising.SimulationConfig(
        mcising.LatticeConfig(size=32),
        mcising.Algorithm(algorithm),
        temperatures=(2.269,),
        n_sweeps=100_000,
        measurement_interval=interval,
        store_configs=False,
    )
    results = []
    seconds = elapsed(lambda: results.append(mcising.Simulation(settings).run(show_progress=False)), 1)
    energy = np.asarray(results[0].energy[2.269])[200:]
    terms = 1024 / 2.269**2 * (energy - energy.mean()) ** 2
    return seconds * terms.var() * 2 * pr.autocorrelation_time(terms).value / len(terms)


def data_sets():
    for side, count, each in ((32, 41, EACH), (6, 41, EACH), (37, 200, 70), (200, 41, 70), (200, 41, EACH)):
        model, grid = pr.Ising(side), np.linspace(1, 5, count)
        call = functools.partial(pr.sample, model, grid, each, seed=1, n_jobs=1)
        work, theirs = (
            f"`sample`, {count} × {each:,} at L = {side}",
            functools.partial(_mcising_samples, model),
        )
        yield _in_turns(work, call, theirs, count * each, 3 if side**2 * each < 1e7 else 1)
    call = functools.partial(pr.quench, MODEL, GRID, EACH, seed=1, n_jobs=1)
    yield _in_turns("`quench`, 41 × 1,220 at L = 32", call, _mcising_quenches, len(GRID) * EACH, 3)
    found = []
    seconds = elapsed(lambda: found.append(pr.measure(MODEL, 2.269, 200_000, seed=1, n_jobs=1)), 2)
    tried = [("wolff", 1), ("wolff", 3), ("swendsen_wang", 1), ("metropolis", 4)]
    theirs = (
        min(_mcising_cost_of_precision(*choice) for choice in tried) / found[0]["specific_heat"].error[0] ** 2
    )
    yield Row("`measure`, to one error in the specific heat at T_c", "mcising", seconds, theirs)


def threads():
    calls = {
        "`sample`, Ising": functools.partial(pr.sample, MODEL, GRID, EACH),
        "`quench`, Ising": functools.partial(pr.quench, MODEL, GRID, EACH),
        "`sample`, XY": functools.partial(pr.sample, pr.XY(32), np.linspace(0.2, 1.6, 29), 1725),
        "`simulate`, XY": functools.partial(pr.langevin.simulate, pr.XY(10), 0.5, steps=2000, every=100),
    }
    for name, call in calls.items():
        yield Row(
            name,
            "one thread",
            *(
                elapsed(functools.partial(call, seed=1, n_jobs=jobs), 1 if "XY" in name else 3)
                for jobs in (2, 1)
            ),
        )


def _numpy_vorticity(angles):
    turns = [
        np.rint((np.roll(angles, -1, axis) - angles) / np.float32(2 * np.pi)).astype(np.int8)
        for axis in (2, 1)
    ]
    return np.roll(turns[0], -1, 1) + turns[1] - turns[0] - np.roll(turns[1], -1, 2)


def observables():
    """These use every thread on large inputs."""
    for side, count in ((6, 100_000), (37, 5000), (1000, 3)):
        ising, xy = pr.Ising(side), pr.XY(side)
        spins, angles = (pr.Chains(model, 1.0, count, seed=0).configurations for model in (ising, xy))
        cases = {
            "Ising energy": (
                functools.partial(ising.observable, "energy", spins),
                lambda s=spins: (s * (np.roll(s, 1, 1) + np.roll(s, 1, 2))).mean(axis=(1, 2)),
            ),
            "XY energy": (
                functools.partial(xy.observable, "energy", angles),
                lambda a=angles: (np.cos(a - np.roll(a, 1, 1)) + np.cos(a - np.roll(a, 1, 2))).mean(
                    axis=(1, 2)
                ),
            ),
            "Vorticity": (
                functools.partial(pr.vorticity, angles),
                functools.partial(_numpy_vorticity, angles),
            ),
        }
        for name, calls in cases.items():
            yield Row(f"{name}, {count:,} of L = {side}", "NumPy", *map(elapsed, calls))
