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
    finite_array,
    require_memory,
    resolve_seed,
    row_batches,
    whole_number,
)
from .._base.files import PathLike, atomic
from ..models import Model, Space
from .dataset import Dataset
from .parameters import distinct_values, within
from .snapshots import Snapshots
from .stored_models import describe, rebuild

FORMAT_VERSION = 2

#: A checked copy of the strings and single numbers, for which HDF5 has no checksums.
_HEADER = "phaserust_header"
# The least that is read and checked at once. It keeps the loading of scattered rows quick.
_CHUNK_BYTES = 2**15

_Finish = Callable[[dict[str, Reals], Array, dict[str, Any]], None]


@contextmanager
def writing(
    path: PathLike, subject: Model | Space, count: int, reading: str = ""
) -> Iterator[tuple[Any, _Finish]]:
    """Yields the file's configurations, to be filled, and a function that takes the rest."""
    space = subject.geometry if isinstance(subject, Model) else subject
    require_memory(64 * count, f"the labels of {count:,} samples", "lower n_samples")
    with atomic(path, tidy=True) as partial:
        size, free = count * (space.configuration_bytes + 24), shutil.disk_usage(partial.parent).free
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
            group = file.create_group("model" if isinstance(subject, Model) else "space")
            attributes, arrays = describe(subject)
            group.attrs.update(attributes)
            for name, value in arrays.items():
                _write_array(group, name, value)

            def finish(parameters: dict[str, Reals], chain: Array, settings: dict[str, Any]) -> None:
                file.attrs.update(parameter_names=json.dumps(list(parameters)))
                if isinstance(subject, Model):
                    _write_array(file, "temperature", parameters["T"])
                else:
                    _write_array(file, "parameters", np.stack(list(parameters.values()), axis=1))
                file["reading"] = reading
                _write_array(file, "chain", chain)
                file["settings"] = json.dumps(settings)
                if settings.get("seed") is not None:
                    file.attrs["seed"] = np.uint64(settings["seed"])
                header = json.dumps(_plain_header(file)).encode()
                _write_array(file, _HEADER, np.frombuffer(header, np.uint8))

            yield _create_array(file, "configurations", (count, *space.shape), space.spins.dtype), finish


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


def save(data: Snapshots, path: PathLike) -> None:
    with writing(path, data.model or data.geometry, len(data), data.reading) as (spins, finish):
        for batch in row_batches(len(data), data.geometry.configuration_bytes, 2**26):
            spins[batch] = data.configurations[batch]
        finish(data.parameters, data.chain, data.settings)


def _subject_group(file: h5py.File) -> h5py.Group:
    return file["model" if "model" in file else "space"]


def _plain_header(file: h5py.File) -> dict[str, Any]:
    """The strings and single numbers, from the places where any HDF5 reader finds them."""
    group = _subject_group(file)
    return {
        "package_version": file.attrs["package_version"],
        "attributes": {name: np.asarray(value).tolist() for name, value in group.attrs.items()},
        "numbers": {name: group[name][()].item() for name in group if group[name].shape == ()},
        "settings": json.loads(file["settings"][()]),
        # Format 1 has only temperatures, and keeps no reading.
        "parameter_names": json.loads(file.attrs.get("parameter_names", '["T"]')),
        "reading": file["reading"][()].decode() if "reading" in file else "",
    }


def _read_header(file: h5py.File) -> dict[str, Any]:
    """From the checked copy, since HDF5 can hang on a damaged string. Format 1 has none."""
    return dict(json.loads(file[_HEADER][()].tobytes())) if _HEADER in file else _plain_header(file)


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
) -> Snapshots:
    """Open a file that `save`, `sample_to_file`, `scan` or ``phaserust sample`` wrote.

    It gives a `Dataset` if the file has a model. Only the rows that are asked for are read.

    Parameters
    ----------
    path : path
    between : (float, float), optional
        Keep the temperatures, or the values of the first parameter, in this closed range.
    n_samples : int, optional
        Keep at most so many at each value, drawn with `seed` and left in their order.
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
        group, stored = _subject_group(file), file["configurations"]
        arrays = {name: group[name][()] for name in group if name not in header["numbers"]}
        subject, names = rebuild(header["attributes"], header["numbers"] | arrays), header["parameter_names"]
        labels = file["temperature" if isinstance(subject, Model) else "parameters"]
        if not len(stored) == len(labels) == len(file["chain"]):
            raise ValueError(f"{path}: its configurations, parameters and chains differ in number")
        require_memory(64 * len(stored), f"{path}: the labels of {len(stored):,} samples", "split the file")
        labels, row_bytes = labels[()].reshape(len(stored), -1), subject.configuration_bytes
        rows = _choose_rows(path, names[0], labels, between, n_samples, seed)
        require_memory(
            len(rows) * row_bytes,
            f"{path}: its data",
            "load a part with between or n_samples",
        )
        spins = np.empty((len(rows), *stored.shape[1:]), stored.dtype)
        starts = np.flatnonzero(np.r_[True, np.diff(rows) != 1])
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            for batch in row_batches(int(stop - start), row_bytes, 2**26):
                spins_part = spins[start:stop][batch]
                first = rows[start] + batch.start
                stored.read_direct(spins_part, np.s_[first : first + len(spins_part)])
        chain = file["chain"][()][rows]
        try:
            if isinstance(subject, Model):
                data: Snapshots = Dataset(subject, spins, labels[rows, 0], chain)
            else:
                parameters = dict(zip(names, labels[rows].T, strict=True))
                data = Snapshots.wrapping(subject, subject.validate(spins), parameters, chain, {})
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        data.settings, data.reading = header["settings"], header["reading"]
        return data


def _choose_rows(
    path: PathLike, name: str, labels: Reals, between: ArrayLike | None, most: int | None, seed: int | None
) -> Array:
    rows, first = np.arange(len(labels)), labels[:, 0]
    if between is not None:
        bounds = finite_array("between", between)
        if bounds.shape != (2,):
            raise ValueError(f"between must be a lowest and a highest value of {name}, not {between}")
        rows = rows[within(first, *bounds)]
        if len(rows) == 0:
            raise ValueError(
                f"{path}: no value of {name} lies between {bounds[0]:g} and {bounds[1]:g}; "
                f"it holds {first.min():g} to {first.max():g}"
            )
    if most is not None:
        rows = np.random.default_rng(resolve_seed(seed)).permutation(rows)
        places = [distinct_values(column, far_from_zero=True)[1] for column in labels[rows].T]
        index = places[0] * len(rows) + places[-1]
        rows, index = rows[np.argsort(index, kind="stable")], np.sort(index)
        rows = np.sort(
            rows[np.arange(len(rows)) - np.searchsorted(index, index) < whole_number("n_samples", most)]
        )
    return rows
