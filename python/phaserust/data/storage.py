"""The package's own HDF5 files. `docs/file-format.md` describes the layout."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.checks import (
    Array,
    Reals,
    require_memory,
    resolve_seed,
    row_batches,
    temperature_array,
    whole_number,
)
from .._base.files import PathLike, atomic
from ..models import MODELS, Model
from ..models.lattice import Lattice
from .dataset import Dataset, merge_temperatures, within

FORMAT_VERSION = 1

_Finish = Callable[[Reals, Array, dict[str, Any]], None]


@contextmanager
def writing(path: PathLike, model: Model, count: int) -> Iterator[tuple[Any, _Finish]]:
    """Yields the file's configurations, to be filled, and a function that takes the rest."""
    require_memory(64 * count, f"the labels of {count:,} samples", "lower n_samples")
    with atomic(path) as partial:
        size, free = count * (model.configuration_bytes + 16), shutil.disk_usage(partial.parent).free
        if size > free:
            raise OSError(
                f"cannot write {path}: it needs {size / 1e6:,.1f} MB, "
                f"but the disk has {free / 1e6:,.1f} MB free"
            )
        # Through a Python file, a full disk is an ordinary OSError that HDF5 can recover from.
        with partial.open("w+b") as stream, h5py.File(stream, "w") as file:
            file.attrs.update(
                format="phaserust", format_version=FORMAT_VERSION, package_version=_core.__version__
            )
            _write_model(file.create_group("model"), model)

            def finish(temperature: Reals, chain: Array, settings: dict[str, Any]) -> None:
                file["temperature"], file["chain"] = temperature, chain
                file["settings"] = json.dumps(settings)
                if settings.get("seed") is not None:
                    file.attrs["seed"] = np.uint64(settings["seed"])

            yield file.create_dataset("configurations", (count, *model.shape), model.dtype), finish


def save(data: Dataset, path: PathLike) -> None:
    with writing(path, data.model, len(data)) as (spins, finish):
        for batch in row_batches(len(data), data.model.configuration_bytes, 2**26):
            spins[batch] = data.configurations[batch]
        finish(data.temperature, data.chain, data.settings)


def _write_model(group: h5py.Group, model: Model) -> None:
    lattice = model.lattice
    group.attrs.update(
        name=model.name,
        kind=lattice.kind,
        cells=lattice.cells,
        boundary=lattice.boundary,
        shells=lattice.shells,
    )
    if lattice.kind == "graph" or np.ndim(model.J):
        group["edges"] = lattice.edges
    for name, value in model.parameters.items():
        group[name] = value


def _read_model(group: h5py.Group) -> Model:
    cells = group.attrs["cells"].tolist()
    if group.attrs["kind"] == "graph":
        lattice = Lattice.from_edges(group["edges"][()], cells[0])
    else:
        lattice = Lattice(cells, group.attrs["kind"], group.attrs["boundary"], group.attrs["shells"])
    return MODELS[group.attrs["name"]](
        lattice, **{name: group[name][()] for name in group if name != "edges"}
    )


def is_own(file: h5py.File) -> bool:
    return str(file.attrs.get("format")) == "phaserust"


@contextmanager
def opened(path: PathLike) -> Iterator[h5py.File]:
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path}: there is no such file")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path}: it is truncated, damaged or not HDF5 ({error})") from error


def load(
    path: PathLike,
    *,
    between: ArrayLike | None = None,
    n_samples: int | None = None,
    seed: int | None = 0,
) -> Dataset:
    """Open a file that `Dataset.save`, `sample_to_file` or ``phaserust sample`` wrote.

    Only the rows that are asked for are read.

    Parameters
    ----------
    path : path
    between : (float, float), optional
        Keep the temperatures in this closed range.
    n_samples : int, optional
        Keep at most so many at each temperature, drawn with `seed` and left in their order.
    """
    with opened(path) as file:
        if not is_own(file):
            raise ValueError(f"{path}: phaserust did not write this file; open it with phaserust.read")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise ValueError(
                f"{path}: it has format {version}, from phaserust {file.attrs['package_version']}, "
                f"but this version reads formats up to {FORMAT_VERSION}; upgrade phaserust"
            )
        model, stored = _read_model(file["model"]), file["configurations"]
        if not len(stored) == len(file["temperature"]) == len(file["chain"]):
            raise ValueError(f"{path}: its configurations, temperatures and chains differ in number")
        require_memory(64 * len(stored), f"{path}: the labels of {len(stored):,} samples", "split the file")
        temperature = file["temperature"][()]
        rows = _choose_rows(path, temperature, between, n_samples, seed)
        require_memory(
            len(rows) * model.configuration_bytes,
            f"{path}: its data",
            "load a part with between or n_samples",
        )
        spins = np.empty((len(rows), *stored.shape[1:]), stored.dtype)
        starts = np.flatnonzero(np.r_[True, np.diff(rows) != 1])
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            for batch in row_batches(int(stop - start), model.configuration_bytes, 2**26):
                spins_part = spins[start:stop][batch]
                first = rows[start] + batch.start
                stored.read_direct(spins_part, np.s_[first : first + len(spins_part)])
        try:
            data = Dataset(model, spins, temperature[rows], file["chain"][()][rows])
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        data.settings = json.loads(file["settings"][()])
        return data


def _choose_rows(
    path: PathLike, temperature: Reals, between: ArrayLike | None, most: int | None, seed: int | None
) -> Array:
    rows = np.arange(len(temperature))
    if between is not None:
        bounds = temperature_array("between", between, allow_zero=True)
        if len(bounds) != 2:
            raise ValueError(f"between must be a lowest and a highest temperature, not {between}")
        rows = rows[within(temperature, *bounds)]
        if len(rows) == 0:
            raise ValueError(
                f"{path}: no temperature lies between {bounds[0]:g} and {bounds[1]:g}; "
                f"it holds {temperature.min():g} to {temperature.max():g}"
            )
    if most is not None:
        rows = np.random.default_rng(resolve_seed(seed)).permutation(rows)
        index = merge_temperatures(temperature[rows])[1]
        rows, index = rows[np.argsort(index, kind="stable")], np.sort(index)
        rows = np.sort(
            rows[np.arange(len(rows)) - np.searchsorted(index, index) < whole_number("n_samples", most)]
        )
    return rows
