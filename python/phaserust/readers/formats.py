"""Opens a file by its first bytes, and reads the formats that need little code."""

import io
import json
import math
import re
import tarfile
import zipfile
from collections.abc import Callable
from compression import bz2, gzip, lzma, zlib
from functools import lru_cache
from typing import IO, Any

import numpy as np

from .._base.checks import Array, require_memory, row_batches
from .files import HDF5, IMAGES, PICKLES, data_files, natural_key, suffix_of
from .hdf5 import read_hdf5
from .narrowing import compact, is_worth_mapping, narrowed
from .sources import Source, about
from .text import read_text

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGE = (json.JSONDecodeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
#: The peak memory of parsing a file of spins, over its size.
_TEXT_COPIES, _JSON_COPIES = 2, 8
# PyTorch's older files are a pickle that starts with this number.
_TORCH_MAGIC = b"\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"


def open_file(path: str, content: bytes | None = None) -> list[Source]:
    """One source, or one for each member of an archive. Such a member comes as its `content`."""
    with open(path, "rb") if content is None else io.BytesIO(content) as stream, about(path):  # noqa: PTH123
        try:
            return _by_first_bytes(path, stream)
        except PermissionError:
            raise
        except (OSError, EOFError, *_DAMAGE) as error:
            kind = suffix_of(path) or "data"
            raise ValueError(
                f"it is truncated, damaged or not a {kind} file ({error}); copy it again"
            ) from error


def _by_first_bytes(path: str, stream: IO[bytes]) -> list[Source]:
    start, suffix, source = stream.read(262), suffix_of(path), Source(path)
    stream.seek(0)
    for magic, module in _COMPRESSED.items():
        if start.startswith(magic):
            with module.open(stream) as inner:
                return _by_first_bytes(path, inner)
    if start.startswith(b"(\xb5/\xfd"):
        return _zstandard(path, stream)
    if start.startswith(b"PK\x03\x04"):
        return _zip(source, stream)
    if start.endswith(b"ustar"):
        return _tar(path, stream)
    if start.startswith(b"\x93NUMPY"):
        _npy(source, "data", stream)
    elif re.match(rb"\x80[\x02-\x05]", start) or suffix in PICKLES:
        raise ValueError(_conversion(path, "torch" if _TORCH_MAGIC in start else "pickle"))
    elif start.startswith(b"MATLAB") or suffix == ".mat":
        from .matlab import read_matlab

        read_matlab(source, stream)
    elif start.startswith(b"\x89HDF") or suffix in HDF5:
        read_hdf5(source, stream)
    elif suffix in (".npy", ".npz", ".zip"):
        raise EOFError("its first bytes are not those of one")
    elif suffix in IMAGES:
        _image(source, stream)
    elif suffix == ".json":
        _require_room(stream, _JSON_COPIES)
        source.add((), json.load(stream))
    else:
        _require_room(stream, _TEXT_COPIES)
        read_text(source, stream)
    return [source]


def _zstandard(path: str, stream: IO[bytes]) -> list[Source]:
    # Python is often built without this module, which must not stop other files from being read.
    from compression import zstd

    inner: Any = zstd.open(stream)
    try:
        with inner:
            return _by_first_bytes(path, inner)
    except zstd.ZstdError as error:
        raise EOFError(error) from error


def _require_room(stream: IO[bytes], copies: int) -> None:
    require_memory(copies * stream.seek(0, io.SEEK_END), "parsing it", "split the file")
    stream.seek(0)


def _conversion(path: str, kind: str) -> str:
    loader = {
        "torch": f"import torch; data = torch.load({path!r}, map_location='cpu')",
        "pickle": f"import joblib; data = joblib.load({path!r})",
        "npy": f"data = np.load({path!r}, allow_pickle=True).tolist()",
        "npz": f"data = {{k: v.tolist() for k, v in np.load({path!r}, allow_pickle=True).items()}}",
    }[kind]
    return (
        "it holds a pickle, which can run any code and is never loaded. If you trust it, convert it with\n"
        f"    import json, numpy as np; {loader}\n"
        "    with open('converted.json', 'w') as file: json.dump(data, file, default=lambda a: a.tolist())"
    )


def _npy(source: Source, name: str, stream: IO[bytes]) -> None:
    """Repeated calls of `numpy.save` on one open file leave several arrays in it."""
    arrays = []
    # A header is one line, after ten bytes that may be anything.
    while start := stream.read(10):
        shape, fortran, dtype = _npy_header(start + stream.readline())
        if dtype.hasobject:
            kind = "npz" if suffix_of(source.path) == ".npz" else "npy"
            source.faults[name,] = _conversion(source.path, kind)
            return
        array = _npy_values(stream, shape[::-1] if fortran else shape, dtype)
        arrays.append(array.T if fortran else array)
    if len(arrays) == 1:
        source.add((name,), arrays[0])
    else:
        source.add((), {f"{name}[{index}]": array for index, array in enumerate(arrays)})


@lru_cache
def _npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Cached, since parsing it takes longer than reading a small file."""
    npy, stream = np.lib.format, io.BytesIO(header)
    try:
        parse = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        return parse(stream)
    except (ValueError, SyntaxError) as error:
        raise EOFError(error) from error


def _npy_values(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape)
    if is_worth_mapping(dtype, size) and isinstance(stream, io.BufferedReader):
        start = stream.tell()
        if stream.seek(0, io.SEEK_END) < start + 8 * size:
            raise EOFError("it ends inside an array")
        mapped = np.asarray(np.memmap(stream, dtype, "r", start, shape))
        stream.seek(start + mapped.nbytes)
        return compact(mapped)
    if dtype.itemsize == 1 and isinstance(stream, io.BufferedReader):
        require_memory(size, f"its array of shape {shape}", "split the file")
        if stream.readinto(values := np.empty(size, dtype)) < size:
            raise EOFError("it ends inside an array")
        return values.reshape(shape)
    counts = (batch.stop - batch.start for batch in row_batches(size, dtype.itemsize))
    return narrowed((_values(stream, count, dtype) for count in counts), shape, dtype)


def _values(stream: IO[bytes], count: int, dtype: np.dtype[Any]) -> Array:
    content = stream.read(count * dtype.itemsize)
    if len(content) < count * dtype.itemsize:
        raise EOFError("it ends inside an array")
    return np.frombuffer(content, dtype)


def _zip(source: Source, stream: IO[bytes]) -> list[Source]:
    with zipfile.ZipFile(stream) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
        if any(name.endswith("/data.pkl") for name in sizes):
            raise ValueError(_conversion(source.path, "torch"))
        if suffix_of(source.path) == ".npz":
            for name in filter(lambda name: name.endswith(".npy"), sizes):
                with archive.open(name) as member:
                    _npy(source, name.removesuffix(".npy"), member)
            return [source]
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise ValueError("it needs a password; unpack it, and read the folder")
        return _members(source.path, sizes, archive.read)


def _tar(path: str, stream: IO[bytes]) -> list[Source]:
    with tarfile.open(fileobj=stream) as archive:
        members: dict[str, Any] = {}
        for member in archive:
            require_memory(member.offset_data + member.size, "its contents", "unpack it, and read a part")
            if member.isfile() or member.islnk():
                members[member.name] = archive.extractfile(member)
            elif member.issym() and data_files([member.name]):
                raise ValueError(f"its member {member.name} is only a link; pack it with tar --dereference")
        return _members(path, dict.fromkeys(members, 0), lambda name: members[name].read())


def _members(path: str, sizes: dict[str, int], content: Callable[[str], bytes]) -> list[Source]:
    names = set(data_files(sizes))
    if not names:
        raise ValueError("this archive holds no data files")
    require_memory(sum(sizes[name] for name in names), "its contents", "unpack it, and read a part")
    # A compressed archive is quick to read only from front to back.
    found = [open_file(f"{path}/{name}", content(name)) for name in sizes if name in names]
    return sorted((source for some in found for source in some), key=lambda source: natural_key(source.path))


def _image(source: Source, stream: IO[bytes]) -> None:
    from PIL import Image, ImageSequence

    with Image.open(stream) as image:
        frames = [
            np.asarray(frame.convert("RGB") if frame.mode in ("1", "P", "LA", "RGBA") else frame)
            for frame in ImageSequence.Iterator(image)
        ]
    if frames[0].ndim == 3:
        if any((frame != frame[..., :1]).any() for frame in frames):
            raise ValueError("it is in colour, which hides the values; save one grey pixel for each site")
        frames = [frame[..., 0] for frame in frames]
    source.add(("image",), frames)
