"""Joins the parts of one lattice size into a data set, and says what was understood."""

import warnings

import numpy as np

from .._base.checks import Array, require_memory
from ..data.dataset import Dataset
from ..data.description import few_values
from ..data.parameters import checked_chains
from ..data.snapshots import Snapshots
from ..discovery.equilibrium import check_model
from ..models import Ising, Model
from ..models.catalogue import named_model
from ..models.lattice import LATTICES, Lattice
from ..models.spins import SIGNS
from . import spins
from .labels import CHAIN, Quantity
from .layouts import Layout
from .matching import matches
from .narrowing import fractions
from .neighbourhood import Neighbourhood
from .options import Options
from .parts import Part
from .sources import about

#: The test for the Ising model looks at so many spins, which fixes their temperatures to about 1%,
_TESTED_SPINS = 2**19
#: but at no fewer samples than this.
_TESTED_SAMPLES = 64


class Assembly:
    """Takes the spins out of the parts. `data` then gives the result."""

    def __init__(self, parts: list[Part], layout: Layout, reason: str, options: Options) -> None:
        self.parts, self.cells, self.options = parts, layout.cells, options
        self.place = parts[0].place + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
        arrays = [part.spins for part in parts]
        require_memory(sum(array.nbytes for array in arrays), f"{self.place}: joining them", "read fewer")
        self.values = np.concatenate(arrays) if len(parts) > 1 else np.ascontiguousarray(arrays[0])
        self.ends = np.cumsum([len(array) for array in arrays])
        for part in parts:
            # Only the joined copy is needed from here on.
            part.spins = part.source.arrays[part.key] = self.values[:0].copy()
        self.neighbours = Neighbourhood(self.values, self.cells)
        self.labels: dict[str, Array] = {}
        self.notes = [
            f"Read {len(self.values):,} samples of shape {layout.shape} from {self.place}.",
            f"Layout: {layout}; {reason}.",
        ]

    def _place_of(self, row: int) -> str:
        return self.parts[int(np.searchsorted(self.ends, row, "right"))].place

    def _label(self, quantity: Quantity) -> None:
        found = [part.labels[quantity.name] for part in self.parts]
        ways, first, is_temperature = matches(quantity, self.parts), found[0], quantity.name == "T"
        way = usual = next(iter(ways))
        if quantity.name != CHAIN:
            with about(self.place):
                way = self.neighbours.best_match(ways, is_temperature)
        labels = self.labels[quantity.name] = ways[way]
        is_list = 1 < first.values.size < len(labels) and first.values is found[-1].values
        if is_temperature and is_list and (misplaced := self.neighbours.misplaced(labels, ways[usual])):
            row, better = misplaced
            raise ValueError(
                f"{self._place_of(row)}: {first.origin}, matched {usual}, gives configuration {row} "
                f"the temperature {ways[usual][row]:g}, but its spins look like {better:g}; give the option "
                "temperature in the order of the data, or with one value for each sample"
            )
        origins = " and ".join(list(dict.fromkeys(label.origin for label in found))[:3])
        inverse, count = ", as 1/T" if first.is_inverse else "", len(np.unique(labels))
        self.notes.append(f"{quantity.name or 'Chains'}: {count:,} values from {origins}{inverse}; {way}.")

    def data(self, quantities: list[Quantity], are_angles: bool) -> Snapshots:
        for quantity in quantities:
            if quantity.name in self.parts[0].labels:
                self._label(quantity)
        chain = checked_chains(self.labels.pop(CHAIN, None), len(self.values))
        build = self._without_model if self.options.spins is None else self._with_model
        with about(self.place):
            data = build(self._lattice(), chain, are_angles)
        # Real values may still lie in a mapped file, which the data must outlive.
        data.configurations = np.require(data.configurations, requirements="W")
        data.reading = "\n".join(self.notes)
        return data

    def _lattice(self) -> Lattice:
        options, model = self.options, self.options.model
        if isinstance(model, Model) and model.products is None:
            return model.lattice
        if "T" in self.labels:
            self.neighbours.weigh(self.labels["T"])
        if isinstance(model, Model):
            self._kind(model.lattice.kind)
            self._boundary(model.lattice.boundary)
            return model.lattice
        kind = self._kind(LATTICES[options.lattice][0] if options.lattice else None)
        return Lattice(self.cells, kind, self._boundary(options.boundary))

    def _kind(self, given: str | None) -> str:
        diagonal = self.neighbours.diagonal() if self.values.ndim == 3 and len(self.cells) == 2 else 0
        if diagonal and given in (None, "triangular"):
            self.notes.append("Lattice: triangular, since one diagonal is coupled like the axes.")
            if diagonal < 0:
                self.values = np.ascontiguousarray(self.values[:, :, ::-1])
                self.notes.append("The last axis was reversed, to make that diagonal (1, 1).")
            return "triangular"
        if diagonal:
            self._warn("the lattice looks triangular, since one diagonal is coupled like the axes")
        return given or "hypercubic"

    def _boundary(self, given: str | None) -> str:
        boundary, evidence = self.neighbours.boundary()
        if given is None and boundary not in ("periodic", "open"):
            raise ValueError(
                f"its boundary looks {boundary}: {evidence}. No lattice here has that boundary; give "
                'boundary="periodic" or "open" to come close, or a model on Lattice.from_edges to be exact'
            )
        if given == "periodic" and boundary != given:
            self._warn(f"the boundary looks {boundary}: {evidence}")
        self.notes.append(f"Boundary: {given}, as given." if given else f"Boundary: {boundary}; {evidence}.")
        return given or boundary

    def _warn(self, doubt: str) -> None:
        self.notes.append(f"Against what was given, {doubt}.")
        warnings.warn(f"{self.place}: {doubt}", stacklevel=2)

    def _with_model(self, lattice: Lattice, chain: Array | None, are_angles: bool) -> Snapshots:
        options, model, constants = self.options, self.options.model, dict(self.options.constants)
        degrees = False if are_angles else options.degrees
        if options.spins is not None and options.counts_states:
            q = model.q if isinstance(model, Model) else constants.get("q")
            self.values, constants["q"] = spins.numbered_states(self.values, q, options.spins.planar, degrees)
        if not isinstance(model, Model):
            model = named_model(str(model), lattice, **constants)
        self.values = spins.stored_form(self.values, model.spins, degrees)
        try:
            valid = model.validate(self.values, "its configurations")
        except ValueError as error:
            hint = spins.hint(self.values) if model.spins == SIGNS else ""
            raise ValueError(f"{error}{self._culprit(model)}{hint}") from error
        if list(self.labels) != ["T"]:
            self.notes.append(f"Model: none, since T is not the only parameter. The spins are the {model}'s.")
            return Snapshots.wrapping(model.geometry, valid, self.labels, chain, {})
        self.notes.append(f"Model: the {model}, as stated.")
        return Dataset.from_valid(model, valid, self.labels["T"], chain, {})

    def _culprit(self, model: Model) -> str:
        """The part that holds the first invalid spin."""
        for part, values in zip(self.parts, np.split(self.values, self.ends[:-1]), strict=True):
            try:
                model.validate(values)
            except ValueError:
                return f"; that is in {part.place}" if len(self.parts) > 1 else ""
        return ""

    def _without_model(self, lattice: Lattice, chain: Array | None, are_angles: bool) -> Snapshots:
        options, values, reason = self.options, self.values, "as asked"
        spins.refuse_faults(values, self._place_of)
        if options.model == "auto":
            ising, reason = self._as_ising(Ising(lattice), chain)
            if ising is not None:
                self.notes.append(f"Model: the {ising.model}, since {reason}.")
                return ising
        kind, has_three = None, values.shape[1:] == (*lattice.shape, 3)
        if are_angles or options.degrees is not None:
            kind, values = "angles", spins.radians(values, bool(options.degrees))
        elif has_three and spins.are_unit_vectors(values) and few_values(values) is None:
            kind = "vectors"
        elif values.dtype == np.uint8 and spins.are_bits(values):
            values = values != 0
        data = Snapshots(values, self.labels, lattice, chain, kind)
        self.notes += [f"Spins: {data.geometry.spins.allowed}, on the {lattice}.", f"Model: none, {reason}."]
        return data

    def _as_ising(self, model: Model, chain: Array | None) -> tuple[Dataset | None, str]:
        """The data as those of the model, if they bear it out, and the reason."""
        if list(self.labels) != ["T"] or self.values.shape[1:] != model.shape or fractions(self.values) > 0.5:
            return None, "since none was given"
        try:
            signs = model.validate(spins.stored_form(self.values, model.spins, None), "its configurations")
        except ValueError as error:
            if spins.has_strays(self.values):
                raise ValueError(f"{error}{self._culprit(model)}; correct it, or give model=None") from error
            return None, "since none was given"
        data = Dataset.from_valid(model, signs, self.labels["T"], chain, {})
        count = max(_TESTED_SAMPLES, _TESTED_SPINS // model.n_sites)
        rows = np.sort(np.random.default_rng(0).permutation(len(data))[:count])
        answer, evidence = check_model(data[rows], model, seed=0)
        if answer:
            return data, evidence
        return None, f'since the data do not bear out the Ising model: {evidence}. model="ising" assumes it'
