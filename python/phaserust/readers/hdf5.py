"""Every array and attribute of an HDF5 file, through links too."""

import io
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from ..data.storage import is_own, opened
from .narrowing import compact, is_worth_mapping
from .sources import Key, Source

_UNWRITTEN = "some or all of it was never written, as when a job is killed; delete or finish it"


def open_hdf5(source: Source, stream: IO[bytes]) -> Any:
    """By name where there is one, since links to other files and locks need it."""
    return opened(source.path) if isinstance(stream, io.BufferedReader) else h5py.File(stream, "r")


def read_hdf5(source: Source, stream: IO[bytes]) -> None:
    with open_hdf5(source, stream) as file:
        source.saved_by_phaserust = is_own(file)
        if source.saved_by_phaserust:
            return
        waiting: list[tuple[Key, Any]] = [((), file)]
        seen = set()
        while waiting:
            key, item = waiting.pop()
            # A second name for the same samples must not double them. Labels may be shared.
            if item.id in seen and (isinstance(item, h5py.Group) or item.ndim > 1):
                continue
            seen.add(item.id)
            source.add(key, {name: value for name, value in item.attrs.items() if name != "DIMENSION_LIST"})
            if isinstance(item, h5py.Dataset):
                _add_dataset(source, key, item)
            for name in item if isinstance(item, h5py.Group) else ():
                link, child = item.get(name, getlink=True), item.get(name)
                if child is None:
                    target = getattr(link, "filename", link.path)
                    raise ValueError(
                        f"its link {'/'.join((*key, name))} leads to {target}, which is missing; restore it"
                    )
                # Soft links wait until last, so that an array keeps its own name.
                waiting.insert(0 if isinstance(link, h5py.SoftLink) else len(waiting), ((*key, name), child))


def _add_dataset(source: Source, key: Key, item: Any) -> None:
    if not item.size:
        return
    if fault := _fault(item):
        source.faults[key] = fault
    elif item.dtype.kind in "biuf" and item.ndim:
        source.add(key, compact(_mapped(item)))
    elif h5py.check_string_dtype(item.dtype):
        source.add(key, np.array(item[()], bytes))
    else:
        source.add(key, item[()])


def _mapped(item: Any) -> Any:
    """A map of an array that lies on disk just as NumPy would hold it, or else the array itself."""
    if not is_worth_mapping(item.dtype, item.size) or item.file.driver == "fileobj":
        return item
    start = item.id.get_offset()
    if start is None or item.id.get_type() != h5py.h5t.py_create(item.dtype):
        return item
    return np.asarray(np.memmap(item.file.filename, item.dtype, "r", start, item.shape))


def _fault(item: Any) -> str | None:
    """HDF5 hands out zeros in place of what is not there."""
    if item.is_virtual:
        pieces, folder = item.virtual_sources(), Path(item.file.filename).parent
        for piece in pieces:
            path = Path(item.file.filename) if piece.file_name == "." else folder / piece.file_name
            if not path.is_file():
                return f"it is a view of {piece.file_name}, which is missing; restore that file"
            with opened(path) as file:
                if piece.dset_name not in file or _fault(file[piece.dset_name]):
                    return f"it is a view of {piece.dset_name} in {path}, which was never written; redo it"
        complete = sum(piece.vspace.get_select_npoints() for piece in pieces) >= item.size
    elif item.chunks:
        complete = item.id.get_num_chunks() >= np.prod(np.ceil(np.divide(item.shape, item.chunks)))
    else:
        complete = item.id.get_storage_size() > 0
    return None if complete else _UNWRITTEN
