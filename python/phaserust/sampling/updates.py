"""Updates by name, and schedules of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._base.checks import real_number, whole_number
from ..models import Model
from ..models.spins import Numbers

UPDATES = _core.updates()
CLUSTERS = ("wolff", "swendsen_wang")
#: The lanes of a vector share their random order of sites, which correlates chains while they relax.
#: The scatter of a quench's mean energy is then 3.5, 1.4 and 1.0 times that of independent chains after
#: 1, 10 and 50 sweeps. So in shorter runs, each chain draws an order of its own.
SWEEPS_APART = 50


@dataclass(frozen=True)
class Update:
    """So many steps of one update, as an entry of a schedule.

    Wherever `update=` is taken, it may be a name, an `Update`, or a list of names, ``(name, steps)``
    pairs and `Update` objects. Doing the list once is one step of the schedule.

    Parameters
    ----------
    name : str
        "metropolis", "random_metropolis", "symmetric_metropolis", "heat_bath", "overrelaxation",
        "suwa_todo", "skewed", "wolff" or "swendsen_wang".
    steps : int
        Sweeps, or clusters for "wolff".
    skew : float
        The δ of "skewed", from 0 to 1.
    """

    name: str
    steps: int = 1
    skew: float = 0.9

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(
                f"update must be a name, or a list of names and (name, steps) pairs, not {self.name!r}"
            )
        object.__setattr__(self, "steps", whole_number("the steps of an update", self.steps))
        object.__setattr__(self, "skew", real_number("skew", self.skew))

    def __str__(self) -> str:
        name = f"skewed({self.skew:g})" if self.name == "skewed" else self.name
        return name if self.steps == 1 else f"{self.steps} {name}"


type Schedule = tuple[Update, ...]
type UpdateLike = str | Update | Sequence[str | Update | tuple[str, int]]


def is_auto(update: UpdateLike) -> bool:
    return isinstance(update, str) and update == "auto"


def _as_update(entry: Any) -> Update:
    if isinstance(entry, Update):
        return entry
    return Update(*entry) if isinstance(entry, tuple | list) else Update(entry)


def resolve(model: Model, update: UpdateLike) -> Schedule:
    """The schedule that an argument stands for. One that does not fit is refused with the reason."""
    if is_auto(update):
        # With frustration, clusters fill the lattice long before it orders, and achieve nothing.
        useless = CLUSTERS if model.is_frustrated else ()
        usual = model.default_updates.items()
        return tuple(
            Update(name, steps) for name, steps in usual if name not in useless and fits(model, name)
        )
    entries = update if isinstance(update, Sequence) and not isinstance(update, str) else [update]
    if len(entries) == 2 and isinstance(entries[1], int):
        entries = [entries]
    schedule = tuple(map(_as_update, entries))
    if not schedule:
        raise ValueError("update must name at least one update")
    model.native.check(schedule)
    return schedule


def reversible(model: Model, clusters: bool) -> Schedule:
    """The counterpart of "auto" that obeys detailed balance, as a multicanonical run must."""
    kept = [update for update in resolve(model, "auto") if clusters and update.name in CLUSTERS]
    return (*kept, Update("symmetric_metropolis"))


def fits(model: Model, name: str) -> bool:
    try:
        model.native.check([Update(name)])
    except ValueError:
        return False
    return True


def random_sweeps(schedule: Schedule, rounds: int) -> int:
    """The sweeps that take their sites in a random order."""
    return rounds * sum(update.steps for update in schedule if update.name in ("random_metropolis", "skewed"))


def require_ergodic(model: Model, schedule: Schedule) -> None:
    if (
        isinstance(model.spins, Numbers)
        and model.q > 2
        and all(update.name in CLUSTERS for update in schedule)
    ):
        raise ValueError(
            "a cluster update only reverses the signs of these spins, so alone it does not sample; "
            'combine it, as in update=["wolff", "metropolis"]'
        )
    if all(update.name == "overrelaxation" for update in schedule):
        raise ValueError(
            'update "overrelaxation" conserves the energy, so alone it does not sample; '
            'combine it, as in update=["metropolis", ("overrelaxation", 5)]'
        )


def is_ergodic(model: Model, schedule: Schedule) -> bool:
    try:
        require_ergodic(model, schedule)
    except ValueError:
        return False
    return True


def describe(schedule: Schedule) -> str:
    return " + ".join(map(str, schedule))
