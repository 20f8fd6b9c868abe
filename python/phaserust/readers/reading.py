"""From files to a `Dataset`."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, choice, numeric_array
from .._files import PathLike
from ..dataset import Dataset, exact_temperatures
from ..lattice import LATTICES, Lattice
from ..models import MODELS, Model, named_model
from . import labels
from .formats import HDF5, find_files, open_sources
from .labels import Part
from .layout import Layout, ising_spins, looks_open, radians
from .sources import BETA_NAMES, CHAIN_NAMES, TEMPERATURE_NAMES, Source, about, first_named, plain


def read(
    paths: PathLike | Iterable[PathLike],
    model: str | Model = "ising",
    temperature: PathLike | ArrayLike | None = None,
    *,
    array: str | None = None,
    chain: PathLike | ArrayLike | None = None,
    lattice: str | None = None,
    shape: int | Sequence[int] | None = None,
    boundary: str | None = None,
    degrees: bool | None = None,
    packed: bool = False,
    **parameters: Any,
) -> Dataset:
    """Read configurations from NumPy, HDF5, MATLAB or text files, which may be compressed.

    A file may hold a configuration in each row, an array of them, or one matrix. Ising spins are
    ±1, 0/1 or booleans; planar spins are radians or (cos, sin) pairs. Pickles are never loaded.

    Parameters
    ----------
    paths : path or list of paths
        Files, folders or patterns such as ``"run/*.dat"``.
    model : str or Model
        "ising", "xy", "potts", "clock" or "heisenberg", on the lattice that the data's shape gives.
        Files of phaserust and of mcising state their own model.
    temperature : str, path or array, optional
        The name of an array or column (``"column 1"`` is the first), a second file, or values: one
        for each sample, each file, or each of equal consecutive blocks. By default it is looked for
        under its usual names, in a spare column, and in the file's name, as in ``conf_T_2.25.txt``.
    array : str, optional
        The name of the configurations, if it is not a usual one.
    chain : str, path or array, optional
        Labels of independent chains, given as `temperature` is. Without them, the samples at each
        temperature count as one chain in the order of time.
    lattice : {"chain", "square", "cubic", "triangular", "honeycomb"}, optional
    shape : int or tuple, optional
        The lattice's sides, if flat rows are not those of a square or a cube.
    boundary : {"periodic", "open"}, optional
        By default periodic, but data that look open are then refused.
    degrees : bool, optional
        Whether angles are in degrees. By default radians, but angles that look otherwise are refused.
    packed : bool
        Whether each number holds eight Ising spins, as from `numpy.packbits`.
    **parameters
        ``J``, ``h`` and ``q``, for a model that is given by name.

    Raises
    ------
    ValueError
        With the file, the place and the cause.
    """
    if not isinstance(model, Model):
        choice("model", model.lower() if isinstance(model, str) else model, MODELS)
    elif parameters or (lattice, shape, boundary) != (None, None, None):
        raise ValueError("a model object fixes its lattice and parameters; give either it, or a name and those options")
    choice("lattice", lattice, (None, *LATTICES))
    choice("boundary", boundary, (None, "periodic", "open"))
    options = {"temperature": temperature, "chain": chain}
    label_files = [Path(given).absolute() for given in options.values() if _is_file(given)]  # type: ignore[arg-type]
    files = [path for path in find_files(paths) if path.absolute() not in label_files]
    if own := _own_files(files, model):
        return own
    wanted = [given for given in options.values() if isinstance(given, str)]
    parts, spare = _parts(files, array, wanted)
    stated = model if isinstance(model, Model) else _stated_model(parts, model)
    name = stated.name if stated else str(model).lower()
    kind, axes = LATTICES[lattice or "square"]
    known = stated.lattice if stated else None if shape is None else Lattice([shape] * axes if isinstance(shape, int) else shape, kind)
    layout = Layout(name, known.shape if known else None, lattice, packed)

    temperatures = _Labels("temperatures", temperature, spare, TEMPERATURE_NAMES)
    for part in parts:
        with about(part.source.place):
            # One matrix has no columns to spare, unless a header names them.
            if part.source.header or not layout.is_one_matrix(part.spins, 0) or not layout.row_fits(part.spins.shape[1]):
                labels.take_label_columns(part, layout.row_fits, wanted)
            found = temperatures.of(part, labels.temperature_of, alone=len(parts) == 1)
            part.spins = layout.arrange(part.spins, 0 if found is None else found.size, part.source.path.suffix == ".mat")
            if part.spins.shape[1:] != parts[0].spins.shape[1:]:
                raise ValueError(f"its configurations have the shape {part.spins.shape[1:]}, but those of {parts[0].source.place} have {parts[0].spins.shape[1:]}")
    with about(parts[0].source.place):
        if name in ("potts", "clock"):
            parameters["q"] = _number_states(parts, stated.q if stated else parameters.get("q"), name == "clock", degrees)
        cells = parts[0].spins.shape[1 : parts[0].spins.ndim - len(layout.basis + layout.spin)]
        system = stated or named_model(name, Lattice(cells, kind, boundary or "periodic"), **parameters)
    for part in parts:
        with about(part.source.place):
            values = radians(part.spins, degrees) if name == "xy" else ising_spins(part.spins) if name == "ising" else part.spins
            part.spins = _validated(system, values)
    temperature_values = temperatures.joined(parts, labels.temperature_of)
    assert temperature_values is not None
    chains = _Labels("chains", chain, spare, CHAIN_NAMES).joined(parts, labels.chain_of)
    with about(parts[0].source.place if len(files) == 1 else f"{files[0]} and the other files"):
        spins = parts[0].spins if len(parts) == 1 else np.concatenate([part.spins for part in parts])
        data = Dataset.from_valid(system, spins, temperature_values, None if chains is None else np.unique(chains, return_inverse=True)[1], {})
        if looks_open(data):
            message = 'spins agree less across the boundary than anywhere else, so the lattice looks open; give the option boundary="open"'
            if stated is None and boundary is None:
                raise ValueError(f'{message}, or boundary="periodic" if it is not')
            warnings.warn(f"{files[0]}: {message}", stacklevel=2)
    return data


def _is_file(given: object) -> bool:
    return isinstance(given, Path) or (isinstance(given, str) and Path(given).is_file())


def _own_files(files: list[Path], model: str | Model) -> Dataset | None:
    if not files or not all(path.suffix.lower() in HDF5 for path in files):
        return None
    from ..storage import is_own, load, opened

    for path in files:
        with opened(path) as file:
            if not is_own(file):
                return None
    sets = [load(path) for path in files]
    with about(files[0]):
        data = sets[0] if len(sets) == 1 else Dataset.concatenate(sets)
        if model not in ("ising", data.model.name, data.model):
            raise ValueError(f"it holds the {data.model}, not {model}")
    return data


def _parts(files: list[Path], array: str | None, wanted: list[str]) -> tuple[list[Part], list[Source]]:
    """The sources that hold configurations, and those that hold only labels."""
    parts, spare = [], []
    for path in files:
        with about(path):
            is_labels = len(files) > 1 and _role(path) is not None
            sources = open_sources(path, is_labels, wanted)
            found = [None if is_labels else labels.find_spins(source, array) for source in sources]
        own = [part for part in found if part]
        rest = [source for source, part in zip(sources, found, strict=True) if part is None]
        if len(own) == 1:
            # Labels may lie in other groups of the file.
            own[0].named = {f"{s.group}/{k}" if f"{s.group}/{k}" in wanted else k: v for s in rest for k, v in s.arrays.items()} | own[0].named
        parts += own
        spare += rest * (not own)
    flat = [source for source in spare if source.arrays and not _role(source.path)]
    if not parts and flat and array is None:
        # Each file is then one flat configuration.
        for source in flat:
            name = max(source.arrays, key=lambda name: source.arrays[name].size)
            parts.append(Part(source, source.arrays[name].reshape(1, -1), {k: v for k, v in source.arrays.items() if k != name}))
        return parts, [source for source in spare if _role(source.path)]
    if not parts:
        names = ", ".join(repr(name) for source in spare for name in source.arrays) or "no arrays"
        raise ValueError(f"{files[0] if files else 'paths'}: it holds no {f'array {array!r}' if array else 'configurations'}, only {names}")
    if len(flat) > 1:
        raise ValueError(f"{flat[0].place}: it holds one row or column, unlike {parts[0].source.place}; if these are temperatures, give it as that option")
    return parts, spare


def _role(path: Path) -> str | None:
    """The kind of labels that a file is named after, as T.npy is."""
    name = plain(re.sub(r"(\.[A-Za-z]\w*)+$", "", path.name))
    return name if name in (*TEMPERATURE_NAMES, *BETA_NAMES, *CHAIN_NAMES) else None


def _stated_model(parts: list[Part], name: str) -> Model | None:
    stated = parts[0].source.model
    for part in parts:
        if part.source.model != stated or (stated and name.lower() != stated.name):
            raise ValueError(f"{part.source.place}: it holds the {part.source.model or 'configurations of no stated model'}, not {stated if part is not parts[0] else name}")
    return stated


class _Labels:
    """One kind of label: under a name in each part, or as one list for all of them."""

    def __init__(self, what: str, given: Any, spare: list[Source], usual: tuple[str, ...]) -> None:
        self.what, self.name, self.values, self.place = what, None, None, None
        self.is_temperature = usual is TEMPERATURE_NAMES
        self.is_given = given is not None
        if given is None:
            roles = (*usual, *BETA_NAMES, None) if self.is_temperature else usual
            given = next((source.path for role in roles for source in spare if _role(source.path) == role), None)
        if _is_file(given):
            self.place = given
            with about(given):
                self.values = self._from_file(Path(given), usual)
        elif isinstance(given, str):
            self.name = given
        elif given is not None:
            self.values = numeric_array("temperature", given) if self.is_temperature else np.asarray(given)

    def _from_file(self, path: Path, usual: tuple[str, ...]) -> Array:
        sources = open_sources(find_files(path)[0], single_column=True)
        arrays = {name: array for source in sources for name, array in source.arrays.items()}
        if sources and sources[0].columns:
            header, columns = sources[0].header, sources[0].columns
            if len(arrays["data"]) > 1:
                arrays = {header[index] if header else str(index): values for index, values in columns.items()}
        name = first_named(arrays, usual) or (next(iter(arrays)) if len(arrays) == 1 else None)
        if name is None:
            raise ValueError(f"it must hold one array or column of {self.what}, or name it {usual[0]!r}")
        is_beta = self.is_temperature and (plain(name) in BETA_NAMES or _role(path) in BETA_NAMES)
        return labels.inverse(arrays[name]) if is_beta else arrays[name]

    def of(self, part: Part, search: Any, alone: bool = False) -> Array | None:
        """The part's own labels. The list for all is its own only if it is `alone`."""
        if self.name is not None:
            values = part.label(self.name)
            return labels.inverse(values) if self.is_temperature and plain(self.name) in BETA_NAMES else values
        own = None if self.is_given else search(part)
        return self.values if own is None and alone else own

    def joined(self, parts: list[Part], search: Any) -> Array | None:
        found = []
        for part in parts:
            with about(part.source.place):
                if (values := self.of(part, search)) is not None:
                    found.append(self._checked(labels.spread_over(values, len(part.spins), self.what)))
                elif self.is_temperature and self.values is None:
                    raise labels.missing_temperatures(part)
        if len(found) == len(parts) or self.values is None:
            return np.concatenate(found) if len(found) == len(parts) else None
        counts = [len(part.spins) for part in parts]
        with about(self.place or parts[0].source.place):
            by_file = self.values.size == len(parts) > 1
            return self._checked(np.repeat(self.values, counts) if by_file else labels.spread_over(self.values, sum(counts), self.what))

    def _checked(self, values: Array) -> Array:
        if self.is_temperature:
            labels.check_temperatures(values)
            return exact_temperatures(values)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("its chains must have finite labels")
        return values


def _number_states(parts: list[Part], q: int | None, may_be_angles: bool, degrees: bool | None) -> int:
    """Numbers the states from 0, and returns how many there are. A cold file alone could not tell."""
    if may_be_angles and (degrees or any((part.spins[0] % 1).any() or (part.spins[-1] % 1).any() for part in parts)):
        if q is None:
            raise ValueError("clock spins that are given as angles need the option q")
        for part in parts:
            steps = radians(part.spins, degrees) * (q / (2 * np.pi))
            part.spins = np.where(np.abs(steps - steps.round()) < 0.05, steps.round() % q, part.spins + 0.5 * (part.spins % 1 == 0))
        return q
    low, high = min(part.spins.min() for part in parts), max(part.spins.max() for part in parts)
    if not np.isfinite([low, high]).all():
        return q or 256
    if low >= 1 and q in (None, high):
        for part in parts:
            part.spins = part.spins - 1
        high -= 1
    return q or int(np.clip(int(high) + 1, 2, 256))


def _validated(model: Model, values: Array) -> Array:
    try:
        return model.validate(values, "its configurations")
    except (ValueError, TypeError) as error:
        is_angles = model.name == "ising" and values.dtype.kind == "f" and np.mean(values[0] % 1 > 0) > 0.5
        is_bytes = model.name == "ising" and values.dtype == np.uint8 and values.max() > 16
        raise ValueError(f"{error}{'; if they are angles, the model is xy' * bool(is_angles)}{'; if they are packed bits, set packed' * bool(is_bytes)}") from error
