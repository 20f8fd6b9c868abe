"""From files to data sets."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.files import PathLike
from ..data.snapshots import Snapshots
from ..data.storage import load
from ..models import Model
from .arranging import arrange, separate_spins
from .assembly import Assembly
from .files import find_files, natural_key
from .formats import open_file
from .labels import CHAIN, Quantity, is_file
from .matching import share_between_sizes
from .mcising import stated_model
from .names import LABEL_NAMES
from .options import Options
from .parts import Part, sort_out
from .sources import Source, about, grouped, listed

_Paths = PathLike | Iterable[PathLike]
_Labels = PathLike | ArrayLike | None


def read(
    paths: _Paths, model: str | Model | None = "auto", temperature: _Labels = None, **options: Any
) -> Snapshots:
    """Read configurations of one lattice size. `read_sizes` describes the options.

    It gives a `Dataset` if there is a model, and otherwise `Snapshots`. Print ``data.reading`` to see
    what was understood, and why.
    """
    sets = read_sizes(paths, model, temperature, **options)
    if len(sets) > 1:
        found = "; ".join(data.reading.partition("\n")[0] for data in sets)
        raise ValueError(
            f"the files hold lattices of several sizes; use read_sizes, or read fewer files. {found}"
        )
    return sets[0]


def read_sizes(
    paths: _Paths,
    model: str | Model | None = "auto",
    temperature: _Labels = None,
    *,
    parameter: str | Sequence[str] | Mapping[str, _Labels] | None = None,
    array: str | None = None,
    chain: _Labels = None,
    lattice: str | None = None,
    shape: int | Sequence[int] | None = None,
    size: int | Sequence[int] | None = None,
    boundary: str | None = None,
    degrees: bool | None = None,
    packed: bool = False,
    **constants: Any,
) -> list[Snapshots]:
    """Read configurations into one data set for each lattice size, the smallest first.

    Files may be NumPy, HDF5, MATLAB, JSON, text, PNG or TIFF, compressed or in an archive. Pickles are
    never loaded.

    Parameters
    ----------
    paths : path or list of paths
        Files, folders or patterns such as ``"run/*.dat"``.
    model : str, Model or None
        A name such as "ising", "xy" or "potts", or a model. None, or "none", assumes no model. By
        default, data are Ising if they bear that out. Files of phaserust and mcising state their own.
    temperature : str, path or array, optional
        The name of an array or column (``"column 1"`` is the first), a second file, or values: one
        for each sample, each file, or each of equal blocks. By default it is looked for under its
        usual names, in the names of files and groups, and in a spare column.
    parameter : str, list of two, or dict, optional
        What varies, if not the temperature. A dict gives each one as `temperature` is given.
    array : str, optional
        The name of the configurations, or a pattern such as ``"X_*"``.
    chain : str, path or array, optional
        Labels of independent chains, given as `temperature` is.
    lattice : {"chain", "square", "cubic", "triangular", "honeycomb", "kagome"}, optional
    shape, size : int or tuple, optional
        Two names for the lattice's sides.
    boundary : {"periodic", "open"}, optional
    degrees : bool, optional
        Whether angles are in degrees. By default radians, but angles that look otherwise are refused.
    packed : bool
        Whether each number holds eight spins, as from `numpy.packbits`.
    **constants
        Such as ``J``, ``h`` and ``q``, for a model that is given by name.

    Raises
    ------
    ValueError
        With the file, the place, the cause and the remedy.
    """
    if shape is not None and size is not None:
        raise ValueError("shape and size mean the same; give only one")
    constants = {name: value for name, value in constants.items() if value is not None}
    options = Options(model, lattice, size if shape is None else shape, boundary, degrees, packed, constants)
    quantities = _quantities(parameter, temperature, chain)
    sources = [source for path in _files(paths, quantities) for source in open_file(path)]
    if any(source.saved_by_phaserust for source in sources):
        sets = _own_files(sources, options, quantities, parameter is not None)
    else:
        sets = [
            data for some, own in _by_model(sources, options) for data in _read(some, own, quantities, array)
        ]
    sets.sort(key=lambda data: data.geometry.n_sites)
    return [data.without_model() for data in sets] if options.model is None else sets


def _by_model(sources: list[Source], options: Options) -> Iterator[tuple[list[Source], Options]]:
    """With the options for each. Files that state their model may differ only in its lattice."""
    stated = {source.path: stated_model(source) for source in sources}
    groups = grouped(sources, lambda source: stated[source.path])
    lattices = {model.lattice for model in stated.values() if model}
    for group in groups:
        model = stated[group[0].path]
        with about(group[0].path):
            if len(groups) > max(1, len(lattices)):
                raise ValueError("the files do not all state the same model; read them apart")
            if model:
                options.agree_with(model)
        yield group, replace(options, model=model) if model else options


def _quantities(parameter: Any, temperature: _Labels, chain: _Labels) -> list[Quantity]:
    names = [parameter] if isinstance(parameter, str) else parameter or []
    given = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names)
    if temperature is not None or not given:
        given["T"] = temperature
    if len(given) > 2 or not all(isinstance(name, str) and name for name in given):
        raise ValueError(f"parameter must be one or two names, counting the temperature, not {listed(given)}")
    return [*(Quantity(name, value) for name, value in given.items()), Quantity(CHAIN, chain)]


def _files(paths: _Paths, quantities: list[Quantity]) -> list[str]:
    files = find_files(paths)
    for quantity in quantities:
        if is_file(quantity.given):
            files = [path for path in files if not os.path.samefile(path, quantity.given)]  # noqa: PTH121
    if not files:
        raise ValueError("paths must name a file of configurations, beside those of labels")
    # A shell puts conf_10 before conf_2, which a rising or falling grid of values does not mean.
    grids = [np.diff(each.label.values.ravel().astype(float)) for each in quantities[:-1] if each.label]
    if files == sorted(files) and any((steps > 0).all() or (steps < 0).all() for steps in grids):
        return sorted(files, key=natural_key)
    return files


def _own_files(
    sources: list[Source], options: Options, quantities: list[Quantity], is_named: bool
) -> list[Snapshots]:
    sets = []
    for source in sources:
        with about(source.path):
            if not source.saved_by_phaserust or not is_file(source.path):
                raise ValueError("files that phaserust saved must be unpacked, and read apart from others")
            data = load(source.path)
            options.agree_with(data.model)
            options.refuse({each.option: each.given for each in quantities}, "it states its own labels")
            if is_named and not {each.name for each in quantities[:-1]} <= set(data.parameters):
                raise ValueError(f"its parameters are {listed(data.parameters)}; leave out parameter")
        data.reading = data.reading or f"{source.path}: saved by phaserust, with its lattice and labels."
        sets.append(data.without_model() if options.model is None else data)
    with about(sources[0].path):
        sizes = grouped(sets, lambda data: data.geometry.shape)
        return [some[0] if len(some) == 1 else some[0].concatenate(some) for some in sizes]


def _read(
    sources: list[Source], options: Options, quantities: list[Quantity], array: str | None
) -> list[Snapshots]:
    names = LABEL_NAMES.union(*(quantity.names for quantity in quantities))
    parts, spare = sort_out(sources, array, names)
    are_angles = separate_spins(parts, options, names)
    errors = [quantity.attach(parts, spare) for quantity in quantities]
    # This comes first, since a file that holds no configurations has no use for labels.
    layouts = arrange(parts, options)
    for error in filter(None, errors):
        raise error
    groups = grouped(parts, lambda part: part.spins.shape[1:])
    if len(groups) > 1:
        share_between_sizes(parts)
    sets = [Assembly(group, *layouts[group[0]], options).data(quantities, are_angles) for group in groups]
    for data, group in zip(sets, groups, strict=True):
        if unused := _unused(group[0], parts, spare):
            data.reading += f"\nNot used: {listed(unused)}."
    return sets


def _unused(first: Part, parts: list[Part], spare: list[Source]) -> list[str]:
    taken = {id(label.values) for label in first.labels.values()}
    origins = {label.origin for part in parts for label in part.labels.values()}
    names = [name for name, values in first.stored.items() if id(values) not in taken]
    return names + [source.path for source in spare if f"the file {source.path}" not in origins]
