"""MATLAB's arrays, cells, structs and sparse matrices. Other objects are passed over."""

import math
from typing import IO, Any

import h5py
import numpy as np
from scipy import sparse
from scipy.io import matlab

from .._base.checks import require_memory
from .hdf5 import open_hdf5
from .narrowing import compact
from .sources import Source

#: An array with no more numbers than this, such as one cell of many, is not worth narrowing.
_SMALL = 2**12


def read_matlab(source: Source, stream: IO[bytes]) -> None:
    source.column_major = True
    try:
        is_hdf5 = matlab.matfile_version(stream)[0] == 2
        contents = {} if is_hdf5 else matlab.loadmat(stream, spmatrix=False)
    except (matlab.MatReadError, ValueError, TypeError, IndexError) as error:
        raise EOFError(error) from error
    if is_hdf5:
        with open_hdf5(source, stream) as file:
            contents = _from_hdf5(file)
    source.add((), {name: _plain(value) for name, value in contents.items() if not name.startswith("__")})


def _plain(value: Any) -> Any:
    """With sparse matrices filled in, spins in bytes, and a struct as a dict."""
    if sparse.issparse(value):
        require_memory(math.prod(value.shape) * value.dtype.itemsize, "its sparse matrix", "split the file")
        return value.toarray()
    if isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction):
        return None
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: _plain(value[name]) for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.frompyfunc(_plain, 1, 1)(value)
    is_large = isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > _SMALL
    return compact(value.T).T if is_large else value


def _from_hdf5(item: Any) -> Any:
    """Version 7.3 is HDF5 with the axes in reverse, and with references in place of cells."""
    if "MATLAB_sparse" in item.attrs:
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        entries = (item["data"][()], item["ir"][()], item["jc"][()]) if "data" in item else shape
        return _plain(sparse.csc_array(entries, shape=shape))
    if isinstance(item, h5py.Group):
        return {name: _from_hdf5(child) for name, child in item.items() if not name.startswith("#")}
    is_text = item.attrs.get("MATLAB_class") == b"char"
    if is_text or "MATLAB_empty" in item.attrs or "MATLAB_object_decode" in item.attrs:
        return None
    if item.dtype.kind in "iuf" and item.ndim and item.size:
        return compact(item).T
    require_memory(item.nbytes, f"its array {item.name}", "split the file")
    values = item[()].T
    if h5py.check_ref_dtype(item.dtype):
        return np.frompyfunc(lambda reference: _from_hdf5(item.file[reference]), 1, 1)(values)
    return values["real"] + 1j * values["imag"] if values.dtype.names == ("real", "imag") else values
