"""Langevin dynamics, from the caller's arguments to a `Run`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import (
    Reals,
    child_seed,
    choice,
    finite_array,
    real_number,
    resolve_seed,
    whole_number,
)
from .._base.threads import limit_threads
from ..models import XY
from .energies import Energy, as_energy
from .recording import Recorder
from .runs import Observable, Run
from .walkers import Scheme, Walkers, count_substeps

FORCES = (None, "duplicate", "rotational", "exponential")

# At an acceptance of one half, a million runs would hardly once reject this many moves in a row.
_FEWEST_MOVES = 30
# A rare run may start far out in a tail and wait there, as it would in equilibrium.
_MOST_STUCK = 0.01


def simulate(
    energy: Energy | XY,
    temperature: float = 1.0,
    force: str | None = "auto",
    gamma: float = 0.0,
    dt: float = 0.01,
    steps: int = 500,
    n_runs: int = 1000,
    start: ArrayLike | str = 0.0,
    every: int = 1,
    seed: int | None = None,
    *,
    integrator: str = "exact",
    substeps: int | None = None,
    leapfrog_steps: int = 10,
    permutation: Sequence[int] | None = None,
    signs: ArrayLike | str = 1,
    observables: Sequence[str] | Mapping[str, Observable] | None = None,
    average: bool = False,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Run:
    """Integrate dx = (−∇E + γF) dt + √(2T) dW, in double precision, for many independent runs.

    Parameters
    ----------
    energy : DoubleWell, Gaussian, Custom or XY
    temperature : float
    force : {None, "duplicate", "rotational", "exponential"}
        By default "duplicate" if `gamma` is not zero, and otherwise None.
        "duplicate" couples two replicas by F₁ = ∇E(x₂) and F₂ = −∇E(x₁). "rotational" is
        F[P(i)] = ∇E[P(i−1)] − ∇E[P(i+1)] for a `permutation` P of the coordinates, by default the
        identity. "exponential", for XY, is exp(Eᵢ/T) with Eᵢ the energy of the bonds of site i.
    gamma : float
        The strength of the force.
    dt, steps : float, int
        The run lasts for the time ``steps * dt``.
    n_runs : int
    start : float, array, "ordered" or "random"
        One state for all, one for each run, or an array that broadcasts to ``(n_runs, replicas, *shape)``.
    every : int
        Steps between records.
    seed : int, optional
        Equal seeds give equal runs, for any `n_jobs`.
    integrator : {"exact", "euler", "hmc"}
        "exact" keeps the Gibbs distribution at any γ and dt; without a force it is MALA. "euler" is
        the biased scheme of the literature. "hmc" is Hamiltonian Monte Carlo: a step is a trajectory
        of `leapfrog_steps` steps of about `dt`, and its time is not physical.
    substeps : int, optional
        The parts into which each `dt` is cut. For "exact", a pilot run by default finds as many as
        it takes to follow the physical time; for the others it is 1.
    leapfrog_steps, permutation
        See above.
    signs : ±1, array or "random"
        The sign of the force at the start of each run. In equilibrium both are equally likely.
    observables : list of str, or dict of names and functions, optional
        Record only these, and no positions. ``"x"`` (the first coordinate) and ``"energy"``, or for
        XY the model's observables, are built in; a function takes ``(n, *shape)`` states.
    average : bool
        Keep only the mean of each observable over the runs, with its error.
    n_jobs, progress
        As for `phaserust.sample`.

    Raises
    ------
    FloatingPointError
        If the Euler integrator diverges.
    ValueError
        If the steps are so long that runs never leave their start.

    Examples
    --------
    >>> from phaserust.langevin import DoubleWell
    >>> run = simulate(DoubleWell(), gamma=10, steps=500, n_runs=20_000, start=1.0, every=100, seed=0)
    >>> run.positions.shape, round(float((run.positions[2:] ** 2).mean()), 1)
    ((6, 20000, 2), 1.0)
    """
    system, seed = as_energy(energy), resolve_seed(seed)
    if force == "auto":
        force = "duplicate" if gamma else None
    scheme = make_scheme(system, temperature, dt, force, gamma, permutation, integrator, leapfrog_steps)
    steps, every = whole_number("steps", steps, least=0), whole_number("every", every)
    leading = (whole_number("n_runs", n_runs), scheme.replicas)
    recorder = Recorder(system, steps // every + 1, leading, observables, average)
    rng = np.random.default_rng(child_seed(seed, 1))
    first, directions = starting_states(system, start, leading, rng), _signs(signs, leading[0], rng)
    with limit_threads(n_jobs) as threads:
        system.check(first)
        parts = _substeps(system, scheme, first, steps, substeps, seed)
        walkers = Walkers(system, replace(scheme, step=scheme.step / parts), first, seed, threads, directions)
        origin = walkers.advance(0)
        recorder.follow(walkers, every * parts, progress)
        final = walkers.advance(steps % every * parts)
    tally = walkers.tally
    _require_motion(scheme, origin, final, steps * parts, tally.rejections, substeps)
    return Run(
        energy=system,
        time=np.arange(recorder.records) * every * scheme.step * scheme.leapfrog_steps,
        positions=recorder.positions,
        final=final,
        signs=walkers.native.signs() if integrator == "exact" else directions,
        substeps=parts,
        acceptance=1 - tally.rejections / max(1, steps * parts * math.prod(leading)),
        reversals=tally.reversals,
        gradients=tally.gradients,
        settings=_settings(scheme, parts, seed),
        energies=recorder.energies,
        series={} if average else recorder.kept,
        means=recorder.kept if average else {},
    )


def _substeps(energy: Energy, scheme: Scheme, start: Reals, steps: int, given: int | None, seed: int) -> int:
    # The core checks the force and the start, before any pilot takes time.
    Walkers(energy, scheme, start[:1], seed)
    if given is None:
        given = count_substeps(energy, scheme, start, steps, seed) if scheme.integrator == "exact" else 1
    return whole_number("substeps", given, most=2**53 // max(1, steps))


def _require_motion(
    scheme: Scheme, origin: Reals, final: Reals, moves: int, rejections: int, substeps: int | None
) -> None:
    """Raises if the records would show the start, and not the dynamics. Each state tried so many `moves`."""
    states = math.prod(origin.shape[:2])
    accepted = moves * states - rejections
    # A force moves a state even if no Langevin step does, so the count is needed as well.
    stuck = max(int((origin == final).reshape(states, -1).all(axis=1).sum()), states - accepted)
    if (accepted == 0 and rejections >= _FEWEST_MOVES) or (
        moves >= _FEWEST_MOVES and stuck > _MOST_STUCK * states
    ):
        if scheme.integrator == "exact" and substeps is not None:
            remedy = "leave substeps to the pilot"
        else:
            remedy = "start nearer equilibrium"
        raise ValueError(
            f"{stuck / states:.0%} of the runs accepted none of their {moves:,} moves; "
            f"use a smaller dt than {scheme.step:g}, or {remedy}"
        )


def _settings(scheme: Scheme, substeps: int, seed: int) -> dict[str, object]:
    return {
        "temperature": scheme.temperature,
        "force": scheme.force,
        "gamma": scheme.gamma,
        "dt": scheme.step,
        "integrator": scheme.integrator,
        "substeps": substeps,
        "seed": seed,
    }


def make_scheme(
    energy: Energy,
    temperature: float,
    dt: float,
    force: str | None,
    gamma: float,
    permutation: Sequence[int] | None = None,
    integrator: str = "exact",
    leapfrog_steps: int = 1,
) -> Scheme:
    choice("force", force, FORCES)
    choice("integrator", integrator, ("exact", "euler", "hmc"))
    if permutation is not None and force != "rotational":
        raise ValueError('permutation belongs to force="rotational"')
    order: Sequence[int] = ()
    if force == "rotational":
        order = range(energy.size) if permutation is None else np.ravel(permutation).tolist()
    strength = real_number("gamma", gamma)
    return Scheme(
        real_number("temperature", temperature, positive=True),
        real_number("dt", dt, positive=True),
        force,
        strength if force else 0.0,
        tuple(whole_number("each entry of permutation", entry, least=0) for entry in order),
        integrator,
        whole_number("leapfrog_steps", leapfrog_steps) if integrator == "hmc" else 1,
    )


def starting_states(
    energy: Energy, start: ArrayLike | str, leading: tuple[int, int], rng: np.random.Generator
) -> Reals:
    if isinstance(start, str):
        choice("start", start, ("ordered", "random"))
        return energy.random_states(leading, rng) if start == "random" else np.zeros(leading + energy.shape)
    given = finite_array("start", start)
    by_run = given.shape == (leading[0], *energy.shape)
    try:
        return np.broadcast_to(given[:, None] if by_run else given, leading + energy.shape).copy()
    except ValueError:
        raise ValueError(
            f"start must be one state of shape {energy.shape}, one for each run, "
            f"or of shape {leading + energy.shape}, not {given.shape}"
        ) from None


def _signs(signs: ArrayLike | str, runs: int, rng: np.random.Generator) -> Reals:
    if isinstance(signs, str):
        choice("signs", signs, ("random",))
        return np.asarray(rng.choice([-1.0, 1.0], runs))
    given = finite_array("signs", signs)
    return np.full(runs, given) if given.ndim == 0 else given.reshape(-1)
