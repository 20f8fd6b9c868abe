"""Finds files and opens each by its suffix."""

import bz2
import glob
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from .._base.checks import require_memory
from .._base.files import PathLike
from .sources import Source, pickle_refusal
from .text import read_text

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TEXT = (".txt", ".csv", ".tsv", ".dat", ".data", ".out", ".conf", ".cfg")
_PICKLES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")
HDF5 = (".h5", ".hdf5", ".hdf", ".he5", ".jld", ".jld2")


def suffix_of(path: Path) -> str:
    """Of the file inside any compression."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def find_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Named files keep their order. Those of a folder or a pattern come with their numbers in order."""
    found: list[Path] = []
    for path in map(Path, paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]):
        path = path.expanduser()
        if path.is_file():
            matches = [path]
        elif path.is_dir():
            matches = _data_files(path.iterdir()) or _data_files(path.glob("[!.]*/*"))
        else:
            names = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            matches = [
                file for name in names for file in (_data_files(name.iterdir()) if name.is_dir() else [name])
            ]
        if not matches:
            raise FileNotFoundError(
                f"{path}: {'this folder holds no data files' if path.is_dir() else 'there is no such file'}"
            )
        found += sorted(
            matches, key=lambda match: re.sub(r"\d+(\.\d+)?", lambda n: f"{float(n[0]):040.15f}", str(match))
        )
    if not found:
        raise ValueError("paths must name at least one file")
    # A file that is named twice would put the same samples on both sides of a split.
    return list({path.absolute(): path for path in found}.values())


def _data_files(paths: Iterable[Path]) -> list[Path]:
    def holds_data(path: Path) -> bool:
        known = suffix_of(path) in (*_READERS, *_TEXT, *_PICKLES) or not re.fullmatch(
            r"\.[a-z].*", suffix_of(path)
        )
        return (
            known
            and path.is_file()
            and not path.name.lower().startswith((".", "~", "readme", "licen", "makefile"))
        )

    return list(filter(holds_data, paths))


def open_sources(path: Path, single_column: bool = False, wanted: Iterable[str] = ()) -> list[Source]:
    """Text that should be a `single_column` reads "1,5" as one number. Columns named `wanted` stay exact."""
    suffix = suffix_of(path)
    if suffix in _PICKLES:
        raise pickle_refusal(path)
    try:
        with _COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as stream:
            return (
                _READERS[suffix](path, stream)
                if suffix in _READERS
                else [read_text(path, stream, single_column, wanted)]
            )
    except PermissionError:
        raise
    except (
        OSError,
        EOFError,
        KeyError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        raise _damaged(suffix, error) from error


def _damaged(suffix: str, error: Exception) -> ValueError:
    return ValueError(f"it is truncated, damaged or not a {suffix or 'text'} file ({error})")


def _numpy(path: Path, stream: IO[bytes]) -> list[Source]:
    source = Source(path, {})
    start = stream.read(2)
    stream.seek(0)
    if start[:1] == b"\x80":
        raise pickle_refusal(path)
    if start == b"PK":
        with zipfile.ZipFile(stream) as archive:
            for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
                with archive.open(member) as inner:
                    _add_array(source, member.removesuffix(".npy"), inner)
    else:
        _add_array(source, "data", stream)
    return [source]


def _add_array(source: Source, name: str, stream: IO[bytes]) -> None:
    npy = np.lib.format
    try:
        shape, _, dtype = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )(stream)
        source.has_pickles |= dtype.hasobject
        if not dtype.hasobject:
            require_memory(
                np.prod(shape, dtype=float) * dtype.itemsize, f"its array of shape {shape}", "split the file"
            )
            stream.seek(0)
            array = npy.read_array(stream, allow_pickle=False)
            source.arrays |= {field: array[field] for field in dtype.names} if dtype.names else {name: array}
    except (ValueError, SyntaxError) as error:
        raise _damaged("NumPy", error) from error


def _hdf5(path: Path, stream: IO[bytes]) -> list[Source]:
    import h5py

    from .mcising import stated_model

    groups: dict[str, dict[str, Any]] = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "biufc" and item.shape is not None:
            group, _, own = name.rpartition("/")
            groups.setdefault(group, {})[own] = item

    def attributes(*owners: Any) -> dict[str, Any]:
        return {key: np.asarray(value) for owner in owners for key, value in owner.attrs.items()}

    with h5py.File(stream if path.suffix.lower() in _COMPRESSED else path, "r") as file:
        file.visititems(visit)
        size = sum(
            np.prod(item.shape, dtype=float) * item.dtype.itemsize
            for group in groups.values()
            for item in group.values()
        )
        require_memory(size, "its data", "split the file")
        model, sources = stated_model(file), []
        for group, items in groups.items():
            # A group's attributes count for all that lies below it, and the nearest win.
            above = [file[str(name)] for name in [*reversed(PurePosixPath("/", group).parents), f"/{group}"]]
            arrays = attributes(*above) | {name: np.asarray(item[()]) for name, item in items.items()}
            sources.append(
                Source(
                    path,
                    arrays,
                    group,
                    model,
                    attributes={name: attributes(item) for name, item in items.items()},
                )
            )
        return sources


def _matlab(path: Path, stream: IO[bytes]) -> list[Source]:
    from scipy.io import matlab

    try:
        if matlab.matfile_version(stream)[0] == 2:
            # Version 7.3 is HDF5, with the axes in reverse.
            sources = _hdf5(path, stream)
            for source in sources:
                source.arrays = {name: array.T for name, array in source.arrays.items()}
            return sources
        require_memory(
            sum(np.prod(shape, dtype=float) for _, shape, _ in matlab.whosmat(stream)),
            "its data",
            "split the file",
        )
        contents = matlab.loadmat(stream)
    except (matlab.MatReadError, ValueError, TypeError, IndexError) as error:
        raise _damaged("MATLAB", error) from error
    arrays = {name: value for name, value in contents.items() if isinstance(value, np.ndarray)}
    for struct in [value for value in arrays.values() if value.dtype.names and value.size == 1]:
        arrays = {name: struct[name].item() for name in struct.dtype.names or ()} | arrays
    for name, cells in arrays.items():
        if cells.dtype == object and len({np.shape(cell) for cell in cells.flat}) == 1:
            # A cell's contents come first, since MATLAB's samples run along the last axes.
            stack = np.stack(list(cells.flat))
            arrays[name] = (
                np.moveaxis(stack, 0, -1)
                if stack.ndim > 2 and stack.shape[1] == stack.shape[2] > 1
                else stack
            )
    return [Source(path, {name: np.squeeze(value) for name, value in arrays.items()})]


_READERS = {".npy": _numpy, ".npz": _numpy, ".mat": _matlab, **dict.fromkeys(HDF5, _hdf5)}
