"""Finds the parameters and the chain of each sample."""

import math
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import Array, Reals, numeric_array
from ..data.parameters import as_typed
from . import names
from .files import find_files, stem
from .formats import open_file
from .names import BETA_NAMES, CHAIN_NAMES, TEMPERATURE_NAMES, number_in, plain
from .parts import Part
from .sources import Source, about, listed

#: The name of the labels of chains, which no parameter can have.
CHAIN = ""
#: Temperatures are often written with three digits.
_ROUNDING = 0.005


class Label(NamedTuple):
    """Values as they were found. Parts that share the very same array share it out."""

    values: Array
    origin: str
    is_inverse: bool = False


def is_file(given: object) -> bool:
    return isinstance(given, Path) or (isinstance(given, str) and os.path.isfile(given))  # noqa: PTH113


@dataclass
class Quantity:
    """A parameter or the chain, with what the user said of it: a name, a file, values or nothing."""

    name: str
    given: Any = None

    def __post_init__(self) -> None:
        self.option = {"T": "temperature", CHAIN: "chain"}.get(self.name, "parameter")
        self.plural = f"values of {self.name}" if self.option == "parameter" else f"{self.option}s"
        usual = {"T": TEMPERATURE_NAMES | BETA_NAMES, CHAIN: CHAIN_NAMES}.get(self.name)
        self.names: Collection[str] = usual or {plain(self.name), plain(self.name) + "s"}
        self.alias = self.given if isinstance(self.given, str) and not is_file(self.given) else None
        self.label: Label | None = None
        if self.alias is not None:
            self.names = {*self.names, plain(self.alias)}
        elif is_file(self.given):
            self.label = self._in_file(open_file(find_files(self.given)[0])[0])
        elif self.given is not None:
            values = np.asarray(self.given) if self.name == CHAIN else numeric_array(self.option, self.given)
            self.label = Label(values.squeeze(), f"the option {self.option}")

    def find(self, parts: list[Part], spare: list[Source]) -> list[Label | None]:
        """For each part: the option, a stored label, a file of labels, a name, or an unnamed column."""
        files = [source for source in spare if stem(source.path) in self.names]
        if not files and self.option != "chain":
            # A lone list beside the configurations needs no name.
            files = [
                source for source in spare if stem(source.path) not in names.LABEL_NAMES and _is_list(source)
            ]
            files = files if len(files) == 1 and not self._in_names(parts[0]) else []
        beside = {source.path.rpartition("/")[0]: source for source in files}
        if self.given is None and len(beside) < len(files):
            raise ValueError(
                f"{listed(source.path for source in files)} all hold {self.plural}; choose with the option {self.option}"
            )
        in_files = {folder: self._in_file(source) for folder, source in beside.items() if self.given is None}
        shared = next(iter(in_files.values())) if len(in_files) == 1 else None
        found = []
        for part in parts:
            try:
                label = self.label or self._stored(part.stored | part.unnamed)
                found.append(
                    label or in_files.get(part.source.path.rpartition("/")[0], shared) or self._implied(part)
                )
            except ValueError as error:
                raise ValueError(f"{part.place}: {error}; settle it with the option {self.option}") from error
        return found

    def _stored(self, stored: dict[str, Array]) -> Label | None:
        if self.alias is not None or self.option == "parameter":
            wanted = self.alias or self.name
            # One letter keeps its case.
            alike = [
                name
                for name in stored
                if len(wanted) > 1 and "/" not in wanted and plain(name) == plain(wanted)
            ]
            found = (
                [wanted] if wanted in stored else alike or [name for name in stored if name == f"{wanted}s"]
            )
        else:
            # A small t may as well be a time, so it counts only as a column with no name does.
            found = [name for name in stored if plain(name) in self.names and name != "t"]
        labels = [Label(stored[name], f"the stored {name!r}", self._is_inverse(name)) for name in found]
        for other in labels[1:] if self.name != CHAIN else ():
            if other.values.shape == labels[0].values.shape and not np.allclose(
                _numbers(other), _numbers(labels[0]), _ROUNDING
            ):
                raise ValueError(f"{labels[0].origin} and {other.origin} disagree")
        # A temperature is more exact than the inverse of its inverse.
        return min(
            labels,
            key=lambda label: (label.values.size != labels[0].values.size, label.is_inverse),
            default=None,
        )

    def _is_inverse(self, name: str) -> bool:
        return self.name == "T" and plain(name) in BETA_NAMES

    def _in_file(self, source: Source) -> Label:
        arrays = {key[-1]: array.squeeze() for key, array in source.arrays.items()}
        if source.columns and (table := next(iter(arrays.values()))).ndim == 2:
            # A first column with no name numbers the rows.
            header = source.header or [f"column {index + 1}" for index in range(table.shape[1])]
            arrays = dict(zip(header[::-1], table.T[::-1], strict=False))
        with about(source.path):
            label = self._stored(arrays)
            if label is None and len(arrays) != 1:
                raise ValueError(
                    f"it must hold one array or column of {self.plural}, but holds {listed(arrays)}"
                )
        inverse = (
            any(map(self._is_inverse, (stem(source.path), *source.header[:1])))
            if label is None
            else label.is_inverse
        )
        return Label(
            label.values if label else next(iter(arrays.values())), f"the file {source.path}", inverse
        )

    def _in_names(self, part: Part) -> Label | None:
        """From the names of the array, its groups, its file and the folders above. The nearest wins."""
        path = part.source.path if part.source.path.count("/") > 1 else os.path.abspath(part.source.path)  # noqa: PTH100
        for text in (*part.key[::-1], *path.split("/")[:-4:-1]):
            if not re.search(r"\d", text):
                continue
            is_inverse, value = False, None
            if self.name == CHAIN:
                value = names.chain_in(text) if text in part.key or text == path.rpartition("/")[2] else None
            elif self.name != "T" or self.alias:
                value = number_in(text, names.word(self.alias or self.name), signed=self.name != "T")
                is_inverse = self._is_inverse(self.alias or "")
            elif (value := number_in(re.sub(names.BETA, "beta", text), names.TEMPERATURE)) is None:
                is_inverse, value = True, number_in(text, names.BETA)
            if value is not None:
                return Label(np.array(value), "the names", is_inverse)
        return None

    def _implied(self, part: Part) -> Label | None:
        named = self._in_names(part)
        if self.alias is not None and named is None:
            raise ValueError(
                f"nothing in it or in its name is called {self.alias!r}, and no file is; it has {listed(part.stored | part.unnamed)}"
            )
        if self.name != "T":
            return named
        spare = part.unnamed | ({"t": part.stored["t"]} if "t" in part.stored else {})
        spare |= {
            "the bare numbers": np.array(float(text))
            for text in part.key[:-1]
            if re.fullmatch(r"\d+\.\d+", text)
        }
        spare |= (
            {"the bare numbers": np.array(float(part.key[-1]))}
            if re.fullmatch(r"\d+\.\d+", part.key[-1])
            else {}
        )
        likely = {name: values for name, values in spare.items() if _may_be_temperatures(values)}
        likely = {name: values for name, values in likely.items() if (values % 1).any()} or likely
        if named is not None:
            if varying := [name for name, values in likely.items() if np.ptp(values) and (values % 1).any()]:
                raise ValueError(
                    f"its name gives a temperature, but {listed(varying)} looks like temperatures too"
                )
            return named
        if len(likely) > 1:
            raise ValueError(f"it is unclear which of {listed(likely)} is the temperature")
        return next(
            (
                Label(values, f"{name}, which has no name of a temperature but repeats like one")
                for name, values in likely.items()
            ),
            None,
        )

    def missing(self, part: Part) -> ValueError:
        other = "; for another parameter than T, give the option parameter" if self.name == "T" else ""
        return ValueError(
            f"{part.place}: no {self.plural} were found in it or in its name; it has {listed(part.stored | part.unnamed)}. "
            f"Give the option {self.option} the name of an array or column, a second file, or values{other}"
        )

    def matches(self, parts: list[Part], labels: list[Label]) -> dict[str, Array]:
        """The ways to give each sample a value, by their descriptions. The usual way comes first."""
        sharing: dict[int, list[int]] = {}
        for index, label in enumerate(labels):
            sharing.setdefault(id(label.values), []).append(index)
        starts = np.cumsum([0] + [len(part.spins) for part in parts])
        spread = []
        for members in sharing.values():
            label, own = labels[members[0]], [parts[index] for index in members]
            ways = dict(_ways(label.values if self.name == CHAIN else _numbers(label), own))
            if not ways:
                raise ValueError(
                    f"{own[0].place}: the {label.values.size:,} {self.plural} of {label.origin} do not divide "
                    f"{sum(len(part.spins) for part in own):,} configurations into equal blocks; give one for each sample, file or block"
                )
            spread.append((members, ways))
        found = {}
        for way in dict.fromkeys(way for _, ways in spread for way in ways):
            pieces: list[Any] = [None] * len(parts)
            for members, ways in spread:
                values, first = ways.get(way, next(iter(ways.values()))), 0
                for index in members:
                    pieces[index] = values[first : (first := first + starts[index + 1] - starts[index])]
            found[way] = np.concatenate(pieces)
        with about(parts[0].place):
            self._check(next(iter(found.values())), labels[0])
        return found

    def _check(self, values: Array, label: Label) -> None:
        if (
            values.dtype.kind == "f"
            and not (valid := np.isfinite(values) & ((values >= 0) | (self.name != "T"))).all()
        ):
            rule = "finite and not negative" if self.name == "T" else "finite"
            raise ValueError(
                f"its {self.plural} must be {rule}, but configuration {valid.argmin()} has {values[valid.argmin()]}"
            )
        distinct = np.unique(values)
        if (
            self.name == "T"
            and len(distinct) > 1
            and np.array_equal(distinct, np.arange(len(distinct)))
            and (self.given is None or len(distinct) == 2)
        ):
            raise ValueError(
                f"its temperatures, from {label.origin}, count from 0 to {len(distinct) - 1}, so they are phase labels "
                "or a counter; give the temperatures themselves with the option temperature"
            )


def _is_list(source: Source) -> bool:
    arrays = [array.squeeze() for array in source.arrays.values()]
    return len(arrays) == 1 and arrays[0].ndim == 1 and arrays[0].dtype.kind in "iuf"


def _numbers(label: Label) -> Reals:
    try:
        values = as_typed(label.values.ravel()).reshape(label.values.shape)
    except ValueError as error:
        raise ValueError(f"{label.origin} holds no numbers, but such as {label.values.flat[0]!r}") from error
    if not label.is_inverse:
        return values
    with np.errstate(divide="ignore"):
        return np.asarray(1 / values)


def _may_be_temperatures(values: Array) -> bool:
    """Positive, and each value in one run or about as often as the others. Times and observables are not."""
    if values.dtype.kind not in "iuf" or values.min() <= 0:
        return False
    counts, runs = np.unique(values, return_counts=True)[1], 1 + np.count_nonzero(np.diff(values.ravel()))
    is_even = counts.min() > 1 and 3 * counts.min() >= counts.max()
    return bool(values.size == 1 or is_even or (runs == len(counts) and 2 * runs <= values.size))


def _ways(values: Array, parts: list[Part]) -> Iterator[tuple[str, Array]]:
    counts, size, leading = [len(part.spins) for part in parts], values.size, parts[0].leading
    total, flat = sum(counts), values.ravel()
    if size == 1:
        yield "one for each array", flat.repeat(total)
        return
    if size == total:
        if values.shape != leading[::-1] or values.shape == leading:
            yield "one for each sample", flat
        if values.ndim > 1 and values.shape == leading[::-1]:
            yield "one for each sample, with the axes in reverse", values.T.ravel()
        return
    if size == len(parts):
        yield "to the arrays in order", flat.repeat(counts)
    axes = [
        axis
        for axis in range(len(leading))
        if all(part.leading[axis : axis + 1] == (size,) for part in parts)
    ]
    for axis in axes:
        along = [
            np.tile(flat.repeat(math.prod(part.leading[axis + 1 :])), math.prod(part.leading[:axis]))
            for part in parts
        ]
        yield f"along axis {axis} of the samples", np.concatenate(along)
    if total % size == 0 and not axes:
        yield "in equal blocks", flat.repeat(total // size)
        yield "in turn", np.tile(flat, total // size)
    if len(parts) > 1 and not axes and not any(count % size for count in counts):
        yield (
            "in equal blocks of each array",
            np.concatenate([flat.repeat(count // size) for count in counts]),
        )
