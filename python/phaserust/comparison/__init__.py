"""How fast different dynamics decorrelate: in their own time, for each gradient, and for each second."""

from collections.abc import Sequence

from .._base.checks import finite_array, real_number, resolve_seed
from .._base.progress import progress_bar
from ..langevin.energies import Energy, Rotors, as_energy
from ..langevin.runs import Observable
from ..models import XY, Model
from ..sampling.updates import UpdateLike
from .continuous import langevin_rows
from .discrete import lattice_rows
from .results import Comparison, Efficiency

__all__ = ["Comparison", "Efficiency", "compare_dynamics"]


def compare_dynamics(
    system: Energy | Model,
    observable: Observable | None = None,
    temperature: float = 1.0,
    *,
    gammas: Sequence[float] = (1, 2, 5, 10),
    force: str = "duplicate",
    dt: float = 0.01,
    updates: Sequence[UpdateLike] | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Measure how fast an observable decorrelates under Langevin dynamics or lattice updates.

    For a continuous energy or the XY model, the rows are MALA (γ = 0), each of `gammas`, and HMC.
    τ is in physical time, measured with steps small enough to follow it. Effective samples are
    measured at the step size that suits each method best, as a sampler would be run. For the other
    models, or with `updates`, the rows are lattice updates, and τ is in steps.

    Parameters
    ----------
    system : DoubleWell, Gaussian, Custom or Model
    observable : str or callable, optional
        A name, or a function of ``(n, *shape)`` states. The default is "x", or on a lattice
        "magnetization". Lattice updates also take "magnetization_squared".
    temperature : float
    gammas, force, dt
        As for `langevin.simulate`. `dt` is the finest spacing at which τ is resolved.
    updates : list, optional
        Each as for `sample`. By default, every update that fits the model.
    seed, progress
        As for `sample`.

    Examples
    --------
    >>> from phaserust import Ising
    >>> found = compare_dynamics(Ising(8), "energy", 2.269, updates=["heat_bath", "wolff"], seed=0)
    >>> found["wolff"].time.value < found["heat_bath"].time.value
    True
    """
    seed, temperature = resolve_seed(seed), real_number("temperature", temperature, positive=True)
    if isinstance(system, Model) and (updates is not None or not isinstance(system, XY)):
        unit, tasks = (
            "steps",
            lattice_rows(system, observable or "magnetization", temperature, updates, seed),
        )
    else:
        if updates is not None:
            raise ValueError("updates need a lattice model; a continuous energy takes gammas and force")
        energy = as_energy(system)
        observable = observable or ("magnetization" if isinstance(energy, Rotors) else "x")
        strengths = finite_array("gammas", gammas).reshape(-1)
        unit, tasks = (
            "physical time",
            langevin_rows(energy, observable, temperature, strengths, force, dt, seed),
        )
    rows: dict[str, Efficiency] = {}
    with progress_bar("Comparing dynamics", len(tasks), progress) as report:
        for name, task in tasks.items():
            report(len(rows))
            rows[name] = task()
    return Comparison(rows, unit)
