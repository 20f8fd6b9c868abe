"""Joins the parts of one lattice size into a data set, and says what was understood."""

import warnings

import numpy as np

from .._base.checks import Array, require_memory
from ..data.dataset import Dataset
from ..data.description import few_values
from ..data.parameters import checked_chains
from ..data.snapshots import Snapshots
from ..models import Ising, Model
from ..models.catalogue import named_model
from ..models.lattice import LATTICES, Lattice
from . import spins
from .checks import Neighbourhood
from .labels import CHAIN, Label, Quantity
from .options import Options
from .parts import Part
from .sources import about

#: The test for the Ising model looks at so many spins, which shows a coupling that is off by about 3%,
_TESTED_SPINS = 2**19
#: but at no fewer samples than this.
_TESTED_SAMPLES = 64


class Assembly:
    def __init__(self, parts: list[Part], cells: tuple[int, ...], options: Options, notes: list[str]) -> None:
        self.parts, self.cells, self.options, self.notes = parts, cells, options, notes
        self.ends = np.cumsum([len(part.spins) for part in parts])
        require_memory(
            sum(part.spins.nbytes for part in parts), f"{parts[0].place}: joining the files", "read fewer"
        )
        self.values = (
            np.ascontiguousarray(parts[0].spins)
            if len(parts) == 1
            else np.concatenate([part.spins for part in parts])
        )
        self.neighbours = Neighbourhood(self.values, cells)
        self.labels: dict[str, Array] = {}

    def _place_of(self, row: int) -> str:
        return self.parts[int(np.searchsorted(self.ends, row, "right"))].place

    def label(self, quantity: Quantity, found: list[Label]) -> None:
        matches, is_temperature = quantity.matches(self.parts, found), quantity.name == "T"
        with about(self.parts[0].place):
            way = (
                next(iter(matches))
                if quantity.name == CHAIN
                else self.neighbours.best_match(matches, is_temperature)
            )
        labels = self.labels[quantity.name] = matches[way]
        first, (usual_way, usual) = found[0], next(iter(matches.items()))
        is_list = 1 < first.values.size < len(labels) and first.values is found[-1].values
        if is_temperature and is_list and (misplaced := self.neighbours.misplaced(labels, usual)):
            row, better = misplaced
            raise ValueError(
                f"{self._place_of(row)}: {first.origin}, matched {usual_way}, gives configuration {row} "
                f"the temperature {usual[row]:g}, but its spins look like {better:g}; give the option "
                "temperature in the order of the data, or with one value for each sample"
            )
        inverse = ", as 1/T" if found[0].is_inverse else ""
        origins = " and ".join(list(dict.fromkeys(label.origin for label in found))[:3])
        self.notes.append(
            f"{quantity.name or 'Chains'}: {len(np.unique(labels)):,} values from {origins}{inverse}; {way}."
        )

    def data(self, are_angles: bool) -> Snapshots:
        for part in self.parts:
            # Only the joined copy is needed from here on.
            part.spins = np.empty(0)
            part.source.arrays = (
                dict.fromkeys(part.source.arrays, part.spins)
                if part.source.arrays[part.key].size
                else part.source.arrays
            )
        chain = checked_chains(self.labels.pop(CHAIN, None), len(self.values))
        with about(
            self.parts[0].place
            if len(self.parts) == 1
            else f"{self.parts[0].place} and the {len(self.parts) - 1:,} after it"
        ):
            lattice = self._lattice()
            data = (
                self._without_model(lattice, chain, are_angles)
                if self.options.spins is None
                else self._with_model(lattice, chain, are_angles)
            )
        data.reading = "\n".join(self.notes)
        return data

    def _lattice(self) -> Lattice:
        options, model = self.options, self.options.model
        stated = model.lattice if isinstance(model, Model) else None
        if isinstance(model, Model) and model.products is None:
            return model.lattice
        if "T" in self.labels:
            self.neighbours.weigh(self.labels["T"])
        kind = stated.kind if stated else LATTICES[options.lattice or "square"][0]
        if self.values.ndim == 3 and len(self.cells) == 2 and (diagonal := self.neighbours.diagonal()):
            if kind != "triangular" and (stated or options.lattice):
                warnings.warn(
                    f'{self.parts[0].place}: the lattice looks triangular; give lattice="triangular"',
                    stacklevel=5,
                )
            else:
                kind = "triangular"
                self.notes.append("Lattice: triangular, since one diagonal is coupled like the axes.")
                if diagonal < 0:
                    self.values = np.ascontiguousarray(self.values[:, :, ::-1])
                    self.notes.append("The last axis was reversed, to make that diagonal (1, 1).")
        boundary, evidence = self.neighbours.boundary()
        given = stated.boundary if stated else options.boundary
        if given is None and boundary not in ("periodic", "open"):
            raise ValueError(
                f'its boundary looks {boundary}: {evidence}. No lattice here has that boundary; give boundary="periodic" '
                'or boundary="open" to come close, or a model on Lattice.from_edges to be exact'
            )
        if given == "periodic" != boundary:
            warnings.warn(f"{self.parts[0].place}: the boundary looks {boundary}: {evidence}", stacklevel=5)
        self.notes.append(f"Boundary: {given}, as given." if given else f"Boundary: {boundary}; {evidence}.")
        return stated or Lattice(self.cells, kind, given or boundary)

    def _with_model(self, lattice: Lattice, chain: Array | None, are_angles: bool) -> Snapshots:
        options, kind, constants = self.options, self.options.spins, dict(self.options.constants)
        assert kind is not None
        degrees = False if are_angles else options.degrees
        if options.counts_states:
            q = options.model.q if isinstance(options.model, Model) else constants.get("q")
            self.values, constants["q"] = spins.numbered_states(self.values, q, kind.planar, degrees)
        model = (
            options.model
            if isinstance(options.model, Model)
            else named_model(str(options.name), lattice, **constants)
        )
        self.values = spins.stored_form(self.values, model.spins, degrees)
        try:
            valid = model.validate(self.values, "its configurations")
        except ValueError as error:
            raise ValueError(
                f"{error}{spins.hint(self.values, model.spins)}{self._culprit(model)}"
            ) from error
        if list(self.labels) != ["T"]:
            self.notes.append(
                f"Model: none, since a model needs T as the only parameter; the spins are those of the {model}."
            )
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
        options, values = self.options, self.values
        if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
            row = int(np.isfinite(values).reshape(len(values), -1).all(axis=1).argmin())
            raise ValueError(
                f"configuration {row}, in {self._place_of(row)}, holds NaN or infinity; remove it"
            )
        spins.refuse_blanks(values)
        reason = (
            "as asked"
            if options.model is None
            else "the Ising model needs two states on each site, and T as the only parameter"
        )
        if options.model == "auto" and list(self.labels) == ["T"] and values.shape[1:] == lattice.shape:
            ising, reason = self._as_ising(Ising(lattice), chain, reason)
            if ising is not None:
                self.notes.append(f"Model: the {ising.model}, since {reason}.")
                return ising
        kind = None
        if are_angles or options.degrees is not None:
            kind, values = "angles", spins.radians(values, bool(options.degrees))
        elif (
            values.shape[1:] == (*lattice.shape, 3)
            and spins.are_unit_vectors(values)
            and few_values(values) is None
        ):
            kind = "vectors"
        elif values.dtype == np.uint8 and spins.are_bits(values):
            values = values != 0
        data = Snapshots(values, self.labels, lattice, chain, kind)
        self.notes.append(f"Spins: {data.geometry.spins.allowed}, on the {lattice}.\nModel: none; {reason}.")
        return data

    def _as_ising(self, model: Model, chain: Array | None, reason: str) -> tuple[Dataset | None, str]:
        from ..discovery.equilibrium import check_model

        try:
            signs = model.validate(spins.stored_form(self.values, model.spins, None), "its configurations")
        except ValueError as error:
            if spins.has_strays(self.values):
                raise ValueError(f"{error}{self._culprit(model)}; correct it, or give model=None") from error
            return None, reason
        data = Dataset.from_valid(model, signs, self.labels["T"], chain, {})
        count = max(_TESTED_SAMPLES, _TESTED_SPINS // model.n_sites)
        finding = check_model(
            data[np.sort(np.random.default_rng(0).permutation(len(data))[:count])], model, seed=0
        )
        if finding.answer:
            return data, finding.evidence
        return (
            None,
            f'the data do not bear out the Ising model with J = 1: {finding.evidence}. Give model="ising" to assume it',
        )
