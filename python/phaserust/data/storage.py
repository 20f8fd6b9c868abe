"""The package's own HDF5 files. `docs/file-format.md` describes the layout."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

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

#: A checked copy of the strings and single numbers, for which HDF5 has no checksums.
_HEADER = "phaserust_header"
# The least that is read and checked at once. It keeps the loading of scattered rows quick.
_CHUNK_BYTES = 2**15

_Finish = Callable[[Reals, Array, dict[str, Any]], None]


@contextmanager
def writing(path: PathLike, model: Model, count: int) -> Iterator[tuple[Any, _Finish]]:
    """Yields the file's configurations, to be filled, and a function that takes the rest."""
    require_memory(64 * count, f"the labels of {count:,} samples", "lower n_samples")
    with atomic(path, tidy=True) as partial:
        size, free = count * (model.configuration_bytes + 16), shutil.disk_usage(partial.parent).free
        if size > free:
            raise OSError(
                f"cannot write {path}: it needs {size / 1e6:,.1f} MB, "
                f"but the disk has {free / 1e6:,.1f} MB free"
            )
        # Through a Python file, a full disk is an ordinary OSError that HDF5 can recover from.
        # The format of HDF5 1.10 has checksums on its own structure: groups, attributes and indices.
        # There is no cache of chunks, since HDF5 crashes if it cannot empty one on closing.
        with (
            partial.open("w+b") as stream,
            h5py.File(stream, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file,
        ):
            file.attrs.update(
                format="phaserust", format_version=FORMAT_VERSION, package_version=_core.__version__
            )
            _write_model(file.create_group("model"), model)

            def finish(temperature: Reals, chain: Array, settings: dict[str, Any]) -> None:
                _write_array(file, "temperature", temperature)
                _write_array(file, "chain", chain)
                file["settings"] = json.dumps(settings)
                if settings.get("seed") is not None:
                    file.attrs["seed"] = np.uint64(settings["seed"])
                header = json.dumps(_plain_header(file)).encode()
                _write_array(file, _HEADER, np.frombuffer(header, np.uint8))

            yield _create_array(file, "configurations", (count, *model.shape), model.dtype), finish


def _create_array(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> h5py.Dataset:
    """An array whose chunks carry checksums. A single number or an empty array has no chunks."""
    if not shape or 0 in shape:
        return group.create_dataset(name, shape, dtype)
    row_bytes = math.prod(shape[1:]) * np.dtype(dtype).itemsize
    rows = max(1, min(shape[0], _CHUNK_BYTES // row_bytes))
    # Fletcher's sum passes a chunk that is all zeros, and does not tell the bytes 0 and 255 apart.
    # Level 0 of gzip compresses nothing, and adds a second sum that does.
    return group.create_dataset(
        name, shape, dtype, chunks=(rows, *shape[1:]), fletcher32=True, compression="gzip", compression_opts=0
    )


def _write_array(group: h5py.Group, name: str, values: ArrayLike) -> None:
    array = np.asarray(values)
    _create_array(group, name, array.shape, array.dtype)[...] = array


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
        _write_array(group, "edges", lattice.edges)
    for name, value in model.parameters.items():
        _write_array(group, name, value)


def _plain_header(file: h5py.File) -> dict[str, Any]:
    """The strings and single numbers, from the places where any HDF5 reader finds them."""
    model = file["model"]
    return {
        "package_version": file.attrs["package_version"],
        "model": {name: np.asarray(value).tolist() for name, value in model.attrs.items()},
        "parameters": {name: model[name][()].item() for name in model if model[name].shape == ()},
        "settings": json.loads(file["settings"][()]),
    }


def _read_header(file: h5py.File) -> dict[str, Any]:
    """From the checked copy, since HDF5 can hang on a damaged string. Files of phaserust 0.1.0 have none."""
    return dict(json.loads(file[_HEADER][()].tobytes())) if _HEADER in file else _plain_header(file)


def _read_model(group: h5py.Group, header: dict[str, Any]) -> Model:
    described = header["model"]
    if described["kind"] == "graph":
        lattice = Lattice.from_edges(group["edges"][()], described["cells"][0])
    else:
        lattice = Lattice(described["cells"], described["kind"], described["boundary"], described["shells"])
    arrays = {name: group[name][()] for name in group if name not in ("edges", *header["parameters"])}
    return MODELS[described["name"]](lattice, **header["parameters"], **arrays)


def is_own(file: h5py.File) -> bool:
    return _HEADER in file or str(file.attrs.get("format")) == "phaserust"


@contextmanager
def opened(path: PathLike) -> Iterator[h5py.File]:
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path}: there is no such file")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except PermissionError:
        raise
    except (OSError, KeyError, RuntimeError) as error:
        # HDF5 marks a file that is open for writing with a lock, and with a flag inside it.
        if isinstance(error, BlockingIOError) or "already open for write" in str(error):
            raise ValueError(
                f"{path}: it is locked by a job that is writing it; wait until that ends, or, "
                "if it was killed, run h5clear -s on the file"
            ) from error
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
        header = _read_header(file)
        model, stored = _read_model(file["model"], header), file["configurations"]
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
        data.settings = header["settings"]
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
