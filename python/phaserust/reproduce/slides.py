"""The plots of Ohzeki's slides on accelerated Langevin dynamics (Japan-France Joint Seminar, 2015)."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

import phaserust as pr
from phaserust import langevin, plots
from phaserust.boltzmann import GaussianMachine

from .gallery import Exhibit, axes

TITLE = "Ohzeki, accelerated Langevin dynamics"
COUNT = 11
_GAMMAS = (0, 1, 2, 5, 10)


def figures(seed: int, size: int = 10, samples: int = 1000) -> Iterator[Exhibit]:
    yield from _double_well(seed, samples)
    yield from _xy(seed, size, samples)
    yield from _learning(seed, samples)


def _double_well(seed: int, count: int) -> Iterator[Exhibit]:
    well, ax, x = langevin.DoubleWell(), axes(), np.linspace(-2, 2, 201)
    ax.plot(x, well.evaluate(x)[0], color=plots.COLOURS[0])
    ax.plot(1, well.evaluate(1.0)[0], "ko", label="the start")
    ax.set(xlabel="x", ylabel="energy E(x)")
    ax.legend()
    energies = well.evaluate(x)[0]
    ours = (
        f"Minima at x = ±{abs(x[energies.argmin()]):.2f}, "
        f"with a barrier of {well.evaluate(0.0)[0] - energies.min():.2f} between them"
    )
    yield Exhibit(ax, "The double well", "E = x⁴/4 − x²/2", ours)
    runs = {
        gamma: langevin.simulate(
            well, gamma=gamma, steps=500, n_runs=count, start=1.0, seed=seed, progress=False
        )
        for gamma in _GAMMAS
    }
    for gamma in _GAMMAS[1:]:
        pair, figure = (
            {f"γ = {strength}": runs[strength] for strength in (0, gamma)},
            Figure((10.5, 4.2), layout="constrained"),
        )
        plots.relaxation(pair, ax=figure.add_subplot(1, 2, 1))
        plots.mean_path(pair, ax=figure.add_subplot(1, 2, 2))
        driven, plain = (np.sqrt((runs[strength].mean().value[100] ** 2).mean()) for strength in (gamma, 0))
        ours = f"At t = 1 the means are {driven:.2f} from equilibrium, against {plain:.2f} at γ = 0"
        yield Exhibit(
            figure,
            f"Relaxation and the path of the means, γ = {gamma}",
            "A faster approach, on a curved path",
            ours,
        )
    gammas, times = range(11), []
    for gamma in gammas:
        run = langevin.simulate(
            well, gamma=gamma, steps=11_000, n_runs=400, every=2, seed=seed, progress=False
        )
        found = pr.autocorrelation_time(run.observable("x")[500:, :, 0])
        times.append(pr.Estimate(0.02 * found.value, 0.02 * found.error))
    ax = axes()
    values, errors = [time.value for time in times], [time.error for time in times]
    ax.errorbar(gammas, values, errors, fmt="o-", color=plots.COLOURS[0])
    ax.set(xlabel="strength γ", ylabel="autocorrelation time τ of x", ylim=(0, None))
    ours = f"From {times[0]} at γ = {gammas[0]} to {times[-1]} at γ = {gammas[-1]}, in physical time"
    yield Exhibit(ax, "τ against γ", "From about 1.2 to about 0.1", ours)


def _compared(found: pr.Estimate[float], reference: pr.Estimate[float]) -> str:
    gap = found - reference
    if math.isnan(gap.error):
        return "too few runs to tell a change"
    if abs(gap.value) <= 3 * gap.error:
        return "no change beyond three errors"
    return "higher" if gap.value > 0 else "lower"


def _xy(seed: int, size: int, count: int) -> Iterator[Exhibit]:
    model, names = pr.XY(size), ["signed_magnetization", "energy"]
    runs = {
        f"γ = {gamma}": langevin.simulate(
            model,
            0.5,
            gamma=gamma,
            steps=10_000,
            n_runs=count,
            every=20,
            seed=seed,
            observables=names,
            average=True,
            progress=False,
        )
        for gamma in (0, 10)
    }
    # The first replica stands for both, since the two are not independent.
    plain, driven = (run.mean(names[0])[-1, 0] for run in runs.values())
    ours = (
        f"From an ordered start, m at t = 100 is {plain} at γ = 0 and {driven} at γ = 10: "
        f"{_compared(driven, plain)} with the force"
    )
    yield Exhibit(
        plots.relaxation(runs, names[0], axes()),
        "XY magnetisation at T = 0.5",
        "Shown as an example of acceleration",
        ours,
    )
    euler = langevin.simulate(
        model,
        0.5,
        gamma=10,
        steps=10_000,
        n_runs=count,
        every=20,
        seed=seed,
        integrator="euler",
        observables=names,
        average=True,
        progress=False,
    )
    runs["γ = 10, plain Euler"] = euler
    plain, driven, rough = (run.mean("energy")[-1, 0] for run in runs.values())
    ours = (
        f"At t = 100 it is {plain} at γ = 0 and {driven} at γ = 10: {_compared(driven, plain)} with the "
        f"force. Plain Euler gives {rough}: {_compared(rough, driven)} with that integrator"
    )
    yield Exhibit(
        plots.relaxation(runs, "energy", axes()),
        "XY energy at T = 0.5",
        "Shown as an example of acceleration",
        ours,
    )


def _learning(seed: int, count: int) -> Iterator[Exhibit]:
    X = np.random.default_rng(seed).normal(-1.0, 1.0, size=(count, 1))
    methods = {"MCMC": ("mcmc", 0.0), "CD-1": ("cd", 0.0), "CD-1, γ = 5": ("cd", 5.0)}
    with warnings.catch_warnings():
        # The slides show the first ten iterations only.
        warnings.simplefilter("ignore", ConvergenceWarning)
        histories = {
            name: GaussianMachine(
                method,
                gamma=gamma,
                learning_rate=0.1,
                max_iter=10,
                J_init=0.7,
                random_state=seed % 2**32,
                progress=False,
            )
            .fit(X)
            .history_
            for name, (method, gamma) in methods.items()
        }
    panels = {
        "log-likelihood": {name: history["log_likelihood"] for name, history in histories.items()},
        "squared error of J": {name: (history["J"].ravel() - 1) ** 2 for name, history in histories.items()},
        "squared error of h": {name: (history["h"].ravel() - 1) ** 2 for name, history in histories.items()},
    }
    for title, curves in panels.items():
        ax = axes()
        for (name, values), colour, marker in zip(curves.items(), plots.COLOURS, "os^", strict=False):
            ax.plot(values, color=colour, marker=marker, label=name)
        ax.set(xlabel="iteration", ylabel=title)
        ax.legend()
        ours = "After 10 iterations: " + "; ".join(
            f"{name} {values[-1]:.3f}" for name, values in curves.items()
        )
        yield Exhibit(ax, f"Learning a Gaussian: {title}", "The force makes CD-1 learn faster", ours)
