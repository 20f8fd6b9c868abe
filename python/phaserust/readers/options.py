"""What the user has said about the model and the lattice."""

import inspect
from collections.abc import Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.checks import choice
from ..models import Ising, Model
from ..models.catalogue import MODELS, model_class, named_model
from ..models.lattice import LATTICES, Lattice
from ..models.spins import Spins
from .layouts import Expected

#: A side that every ready-made model accepts.
_ANY_SIDE = 6


@dataclass
class Options:
    model: str | Model | None
    lattice: str | None
    shape: int | Sequence[int] | None
    boundary: str | None
    degrees: bool | None
    packed: bool
    #: Those of a model that is given by name, such as J.
    constants: dict[str, Any]

    def __post_init__(self) -> None:
        choice("lattice", self.lattice, (None, *LATTICES))
        choice("boundary", self.boundary, (None, "periodic", "open"))
        if isinstance(self.model, str) and self.model.lower() == "none":
            self.model = None
        if self.model == "auto" and self.constants:
            self.model = Ising.name
        if not (isinstance(self.model, Model) or (isinstance(self.model, str) and model_class(self.model))):
            choice("model", self.model, ("auto", None, *MODELS))
        if self.model is None or isinstance(self.model, Model):
            self.refuse(self.described if self.model else self.constants, f"model is {self.model}")

    @property
    def described(self) -> dict[str, Any]:
        return {"lattice": self.lattice, "shape": self.shape, "boundary": self.boundary, **self.constants}

    @staticmethod
    def refuse(options: dict[str, Any], reason: str) -> None:
        for name, value in options.items():
            if value is not None:
                raise ValueError(f"{reason}, so the option {name} does not apply")

    def agree_with(self, stated: Model | None) -> None:
        """With the model that a file states."""
        self.refuse(self.described, "it states its own model and lattice")
        named = isinstance(self.model, str) and model_class(self.model) is type(stated)
        if not named and self.model not in ("auto", None, stated):
            raise ValueError(f"it holds the {stated or 'snapshots of no model'}, not {self.model}")

    @property
    def name(self) -> str | None:
        """Of the model, if it is given by name."""
        return self.model if isinstance(self.model, str) and self.model != "auto" else None

    @property
    def counts_states(self) -> bool:
        """Whether the model has a number of states, q."""
        kind: Any = model_class(self.name) if self.name else type(self.model)
        return issubclass(kind, Model) and "q" in inspect.signature(kind).parameters

    @cached_property
    def _examples(self) -> dict[int, Model]:
        """The model on a small lattice, for each number of axes that it may have."""
        if isinstance(self.model, Model):
            return {len(self.model.lattice.cells): self.model}
        kind, axes = LATTICES[self.lattice or "square"]
        counts = [axes] if self.lattice else [2, 3]
        if isinstance(self.shape, Sized):
            if self.lattice and kind == "hypercubic" and len(self.shape) != axes:
                raise ValueError(
                    f"shape must have {axes} sides on the {self.lattice} lattice, not {self.shape}"
                )
            counts = [len(self.shape)]
        constants = ({"q": 2} if self.counts_states else {}) | self.constants

        def example(count: int) -> Model:
            return named_model(self.name or Ising.name, Lattice((_ANY_SIDE,) * count, kind), **constants)

        examples = {counts[0]: example(counts[0])}
        for count in counts[1:] if self.shape is None else ():
            # Some models exist only in a plane.
            with suppress(ValueError):
                examples[count] = example(count)
        return examples

    @property
    def spins(self) -> Spins | None:
        """The kind of spin, if a model is given."""
        return None if self.model in ("auto", None) else next(iter(self._examples.values())).spins

    @cached_property
    def expected(self) -> Expected:
        inner = {count: model.shape[count:] for count, model in self._examples.items()}
        if isinstance(self.model, Model):
            return Expected(inner, self.model.lattice.cells, False, self.model.lattice.kind == "graph")
        sides = None if self.shape is None else np.broadcast_to(self.shape, next(iter(inner))).tolist()
        return Expected(inner, sides and Lattice(sides, boundary="open").cells, self.spins is None)
