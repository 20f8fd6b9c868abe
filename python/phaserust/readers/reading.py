"""From files to a `Dataset`."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import choice
from .._base.files import PathLike
from ..data.dataset import Dataset
from ..models import MODELS, Model, named_model
from ..models.lattice import LATTICES, Lattice
from . import labels
from .columns import take_label_columns
from .formats import HDF5, find_files, open_sources
from .layout import Layout, looks_open
from .names import CHAIN_NAMES, TEMPERATURE_NAMES
from .options import LabelOption, is_file, role_of
from .parts import Part, find_spins
from .sources import Source, about
from .spins import number_states, own_spins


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
    described = {"lattice": lattice, "shape": shape, "boundary": boundary, **parameters}
    if not isinstance(model, Model):
        choice("model", model.lower() if isinstance(model, str) else model, MODELS)
    choice("lattice", lattice, (None, *LATTICES))
    choice("boundary", boundary, (None, "periodic", "open"))
    options: dict[str, Any] = {"temperature": temperature, "chain": chain}
    label_files = [Path(given).absolute() for given in options.values() if is_file(given)]
    files = [path for path in find_files(paths) if path.absolute() not in label_files]
    if own := _own_files(files, model):
        _refuse_options(files[0], described | options, "it states its own model and labels")
        return own

    wanted = [given for given in options.values() if isinstance(given, str)]
    parts, spare = _parts(files, array, wanted)
    stated = model if isinstance(model, Model) else _stated_model(parts, model)
    name, (kind, axes) = stated.name if stated else str(model).lower(), LATTICES[lattice or "square"]
    sites = (
        None
        if shape is None
        else Lattice(np.broadcast_to(shape, np.shape(shape) or axes).tolist(), kind).shape
    )
    if stated:
        _refuse_options(files[0], described, f"its model is fixed as the {stated}")
        sites = stated.lattice.shape
    layout = Layout(name, sites, lattice, packed)
    temperatures = LabelOption("temperatures", temperature, spare, TEMPERATURE_NAMES)
    _arrange(parts, layout, temperatures, wanted)

    with about(parts[0].source.place):
        if name in ("potts", "clock"):
            parameters["q"] = number_states(
                parts, stated.q if stated else parameters.get("q"), name == "clock", degrees
            )
        cells = parts[0].spins.shape[1 : parts[0].spins.ndim - len(layout.basis + layout.spin)]
        system = stated or named_model(name, Lattice(cells, kind, boundary or "periodic"), **parameters)
    for part in parts:
        with about(part.source.place):
            part.spins = own_spins(system, part.spins, degrees)
    values = temperatures.joined(parts, labels.temperature_of)
    assert values is not None
    chains = LabelOption("chains", chain, spare, CHAIN_NAMES).joined(parts, labels.chain_of)
    spins = parts[0].spins if len(parts) == 1 else np.concatenate([part.spins for part in parts])
    data = Dataset.from_valid(
        system, spins, values, None if chains is None else np.unique(chains, return_inverse=True)[1], {}
    )
    if looks_open(data):
        message = (
            f"{files[0]}: spins agree less across the boundary than anywhere else, "
            "so the lattice looks open; "
            'give the option boundary="open"'
        )
        if stated is None and boundary is None:
            raise ValueError(
                f'{message}, or boundary="periodic" if it is not, or shape if it is no {system.lattice}'
            )
        warnings.warn(message, stacklevel=2)
    return data


def _arrange(parts: list[Part], layout: Layout, temperatures: LabelOption, wanted: list[str]) -> None:
    """Brings the spins of each part to the shape ``(n, *shape)``."""
    counts = []
    for part in parts:
        with about(part.source.place):
            take_label_columns(
                part, layout.row_fits, wanted, may_be_matrix=layout.is_one_matrix(part.spins, 0)
            )
            found = temperatures.of(part, labels.temperature_of, alone=len(parts) == 1)
            counts.append(0 if found is None else found.size)
    if len(parts) > 1 and max(counts) <= 1:
        layout = layout.pooled([part.spins for part in parts])
    for part, count in zip(parts, counts, strict=True):
        with about(part.source.place):
            oriented = layout.oriented(part.spins, count, part.source.path.suffix == ".mat")
            part.spins = layout.arrange(oriented, count)
            prefixes = (oriented.shape[:axes] for axes in range(1, oriented.ndim))
            part.leading = next(
                (own for own in prefixes if np.prod(own) == len(part.spins)), (len(part.spins),)
            )
            if part.spins.shape[1:] != parts[0].spins.shape[1:]:
                raise ValueError(
                    f"its configurations have the shape {part.spins.shape[1:]}, "
                    f"but those of {parts[0].source.place} have {parts[0].spins.shape[1:]}"
                )


def _refuse_options(path: Path, options: dict[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{path}: {reason}, so the option {name} does not apply")


def _own_files(files: list[Path], model: str | Model) -> Dataset | None:
    if not files or not all(path.suffix.lower() in HDF5 for path in files):
        return None
    from ..data.storage import is_own, load, opened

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
            is_labels = len(files) > 1 and role_of(path) is not None
            sources = open_sources(path, is_labels, wanted)
            found = [[] if is_labels else find_spins(source, array) for source in sources]
        own = [part for some in found for part in some]
        rest = [source for source, some in zip(sources, found, strict=True) if not some]
        if len(own) == 1:
            # Labels may lie in other groups of the file.
            own[0].named = {
                f"{s.group}/{k}" if f"{s.group}/{k}" in wanted else k: v
                for s in rest
                for k, v in s.arrays.items()
            } | own[0].named
        parts += own
        spare += rest * (not own)
    flat = [source for source in spare if source.arrays and not role_of(source.path)]
    if not parts and flat and array is None:
        # Each file is then one flat configuration.
        for source in flat:
            name = max(source.arrays, key=lambda name: source.arrays[name].size)
            parts.append(
                Part(
                    source,
                    source.arrays[name].reshape(1, -1),
                    {k: v for k, v in source.arrays.items() if k != name},
                )
            )
        return parts, [source for source in spare if role_of(source.path)]
    if not parts:
        names = ", ".join(repr(name) for source in spare for name in source.arrays) or "no arrays"
        raise ValueError(
            f"{files[0] if files else 'paths'}: "
            f"it holds no {f'array {array!r}' if array else 'configurations'}, only {names}"
        )
    if len(flat) > 1:
        raise ValueError(
            f"{flat[0].place}: it holds one row or column, unlike {parts[0].source.place}; "
            "if these are temperatures, give it as that option"
        )
    return parts, spare


def _stated_model(parts: list[Part], name: str) -> Model | None:
    stated = parts[0].source.model
    for part in parts:
        if part.source.model != stated or (stated and name.lower() != stated.name):
            raise ValueError(
                f"{part.source.place}: it holds the "
                f"{part.source.model or 'configurations of no stated model'}, "
                f"not {stated if part is not parts[0] else name}"
            )
    return stated
