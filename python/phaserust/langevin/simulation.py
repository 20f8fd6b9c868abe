"""Langevin dynamics, from the caller's arguments to a `Run`."""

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
    require_memory,
    resolve_seed,
    thread_count,
    whole_number,
)
from .._base.progress import progress_bar
from ..models import XY
from .energies import Energy, as_energy
from .runs import Observable, Run, mean_over_runs, observe
from .walkers import Scheme, Walkers, count_substeps

FORCES = (None, "duplicate", "rotational", "exponential")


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

    Examples
    --------
    >>> from phaserust.langevin import DoubleWell
    >>> run = simulate(DoubleWell(), gamma=10, steps=500, n_runs=20_000, start=1.0, every=100, seed=0)
    >>> run.positions.shape, round(float((run.positions[2:] ** 2).mean()), 1)
    ((6, 20000, 2), 1.0)
    """
    system, seed = as_energy(energy), resolve_seed(seed)
    force = force if force != "auto" else "duplicate" if gamma else None
    scheme = make_scheme(system, temperature, dt, force, gamma, permutation, integrator, leapfrog_steps)
    steps, every, runs = (
        whole_number("steps", steps, least=0),
        whole_number("every", every),
        whole_number("n_runs", n_runs),
    )
    wanted = _named(observables, system.observables if average else None)
    records, states = steps // every + 1, runs * scheme.replicas
    per_record = (
        2 * len(wanted) * scheme.replicas
        if wanted and average
        else states * (len(wanted) if wanted else system.size + 1)
    )
    require_memory(
        8 * (records * (per_record + 1) + 9 * states * system.size),
        "this run",
        "raise every, or record observables only, with average=True",
    )
    rng = np.random.default_rng(child_seed(seed, 1))
    first = starting_states(system, start, (runs, scheme.replicas), rng)
    directions = _signs(signs, runs, rng)
    system.check(first)
    # The core checks the force against the energy, before any pilot takes time.
    Walkers(system, scheme, first[:1], seed)
    if substeps is None:
        substeps = count_substeps(system, scheme, first, steps, seed) if integrator == "exact" else 1
    substeps = whole_number("substeps", substeps, most=2**53 // max(1, steps))
    walkers = Walkers(
        system, replace(scheme, step=scheme.step / substeps), first, seed, thread_count(n_jobs), directions
    )

    positions = None if wanted else np.empty((records, *first.shape))
    energies = None if wanted else np.empty((records, runs, scheme.replicas))
    kept = {
        name: np.empty((2, records, scheme.replicas) if average else (records, *first.shape[:2]))
        for name in wanted
    }
    with progress_bar("Langevin dynamics", records - 1, progress) as report:
        later = (slice(part.start + 1, part.stop + 1) for part in walkers.stretches(records - 1))
        for part in (slice(0, 1), *later):
            count = part.stop - part.start

            def tell(share: float, done: int = part.start - 1, count: int = count) -> None:
                report(done + share * count)

            found = walkers.record(
                every * substeps * (part.start > 0),
                count,
                tell,
                None if positions is None else positions[part],
            )
            if energies is not None:
                energies[part] = found[1]
            for name, observable in wanted.items():
                values = observe(system, observable, *found)
                kept[name][np.s_[:, part] if average else part] = (
                    mean_over_runs(values) if average else values
                )
            if 1 < part.stop < records:
                tell(1)
    final, tally = walkers.record(steps % every * substeps)[0][0], walkers.tally
    return Run(
        energy=system,
        time=np.arange(records) * every * scheme.step * scheme.leapfrog_steps,
        positions=positions,
        final=final,
        signs=walkers.native.signs() if integrator == "exact" else directions,
        substeps=substeps,
        acceptance=1 - tally.rejections / max(1, steps * substeps * states),
        reversals=tally.reversals,
        gradients=tally.gradients,
        settings={
            "temperature": scheme.temperature,
            "force": force,
            "gamma": scheme.gamma,
            "dt": scheme.step,
            "integrator": integrator,
            "substeps": substeps,
            "seed": seed,
        },
        energies=energies,
        series={} if average else kept,
        means=kept if average else {},
    )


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
    order = (
        range(energy.size * (force == "rotational"))
        if permutation is None
        else np.ravel(permutation).tolist()
    )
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


def _named(
    observables: Sequence[str] | Mapping[str, Observable] | None, default: Sequence[str] | None
) -> dict[str, Observable]:
    if isinstance(observables, Mapping):
        return dict(observables)
    names = [observables] if isinstance(observables, str) else observables or default or []
    if not all(isinstance(name, str) for name in names):
        raise TypeError("observables must be a list of names, or a dict from names to functions")
    return {name: name for name in names}
