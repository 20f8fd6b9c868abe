"""The checked arguments of `sample` and `measure`."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from .._base.checks import Reals, real_number, temperature_array, whole_number
from ..models import Model, require_model
from .blocks import Bias, require_room
from .updates import Schedule, UpdateLike, describe, is_auto, require_ergodic, resolve

#: The default work, in sweeps of each chain, after which the pilot gives up.
BUDGET = 1_000_000
#: Single precision resolves continuous spins down to this temperature, in units of the coupling.
_COLDEST = 1e-5
#: About as many chains as a thread moves at a time, where one chain fills its vectors.
MOVING_CHAINS = 32


class EquilibrationError(RuntimeError):
    """The chains did not reach equilibrium within the budget."""


@dataclass(frozen=True)
class Request:
    """What the caller asked for. None leaves the choice to the pilot."""

    model: Model
    temperatures: Reals
    n_samples: int
    schedule: Schedule | None = None
    burn_in: int | None = None
    spacing: int | None = None
    tempering: bool | None = None
    budget: float = BUDGET
    #: In a scan: the number of the model, and its other parameters in words.
    number: int = 0
    where: str = ""
    #: What an error advises, if the caller cannot change the settings above.
    remedy: str = ""
    #: For a multicanonical run.
    bias: Bias | None = None

    @classmethod
    def checked(
        cls,
        model: Model,
        temperatures: ArrayLike,
        n_samples: int,
        update: UpdateLike,
        burn_in: int | None,
        spacing: int | None,
        tempering: bool | None,
        budget: float,
    ) -> Self:
        model, values = require_model(model), temperature_array("temperatures", temperatures)
        if not model.q and values.min() < (coldest := _COLDEST * model.energy_scale):
            raise ValueError(
                f"temperatures must be at least {coldest:g}: "
                "single precision cannot resolve colder continuous spins"
            )
        if tempering not in (None, True, False):
            raise ValueError(f"tempering must be True, False or None, not {tempering!r}")
        require_room(model, 0, MOVING_CHAINS, "model", ())
        schedule = None if is_auto(update) else resolve(model, update)
        if schedule:
            require_ergodic(model, schedule)
        return cls(
            model,
            values,
            whole_number("n_samples", n_samples),
            schedule,
            None if burn_in is None else whole_number("burn_in", burn_in, least=0),
            None if spacing is None else whole_number("spacing", spacing),
            None if tempering is None else bool(tempering),
            real_number("budget", budget, positive=True),
        )

    def settings(self, kind: str) -> dict[str, Any]:
        return {
            "kind": kind,
            "temperatures": self.temperatures.tolist(),
            "n_samples": self.n_samples,
            "update": describe(self.schedule) if self.schedule else "auto",
            **{name: getattr(self, name) for name in ("burn_in", "spacing", "tempering")},
        }

    def failure(self, temperature: float, what: str, tempered: bool) -> EquilibrationError:
        """An error that advises only what is not in use yet."""
        if self.remedy:
            return EquilibrationError(f"at {self.where}T = {temperature:g}, {what}; {self.remedy}")
        remedies = ['use update="auto"'] if self.schedule else []
        remedies += ["raise budget"] if tempered or self.tempering else ["raise budget", "set tempering=True"]
        unset = [name for name in ("burn_in", "spacing") if getattr(self, name) is None]
        return EquilibrationError(
            f"at {self.where}T = {temperature:g}, {what} within the budget of {self.budget:,.0f} sweeps; "
            f"{', '.join(remedies)}, use a smaller lattice, or set {' and '.join(unset)} yourself"
        )
