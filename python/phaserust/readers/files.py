"""Which files a path, a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from natsort import natsort_keygen, ns

from .._base.files import PathLike
from .names import LABEL_NAMES, plain

#: Sorts run2 before run10, and T1.25 before T1.5.
natural_key = natsort_keygen(alg=ns.FLOAT)

IMAGES = (".png", ".tif", ".tiff")
HDF5 = (".h5", ".hdf5", ".hdf", ".he5", ".jld", ".jld2")
PICKLES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")
ARCHIVES = (".zip", ".tar", ".tgz")
_TEXT = (".txt", ".csv", ".tsv", ".dat", ".data", ".out", ".conf", ".cfg")
_DATA = (".npy", ".npz", ".mat", ".json", "", *HDF5, *PICKLES, *_TEXT)
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst)$")
_SUFFIX = re.compile(r"\.[a-z]\w*$")
_SUFFIXES = re.compile(r"(\.[A-Za-z]\w*)+$")


def suffix_of(path: str) -> str:
    """Of the file inside any compression. The end of T_2.25 is no suffix."""
    found = _SUFFIX.search(_COMPRESSION.sub("", path[-16:].lower()))
    return found[0] if found else ""


def data_files(paths: Iterable[str]) -> list[str]:
    """Those that hold data. Images and archives beside other data are taken for plots and backups."""
    skipped = (".", "~", "readme", "licen", "makefile")
    suffixes = {
        path: suffix_of(path)
        for path in paths
        if not path.rpartition("/")[2].lower().startswith(skipped) and "__MACOSX" not in path
    }
    arrays, images, archives = (
        [path for path, suffix in suffixes.items() if suffix in kinds] for kinds in (_DATA, IMAGES, ARCHIVES)
    )
    # A few tables beside many images hold their labels.
    return images + arrays if len(images) > 2 * len(arrays) + 2 else arrays or images or archives


def stem(path: str) -> str:
    return plain(_SUFFIXES.sub("", path.rpartition("/")[2]))


def _in_folder(folder: str) -> list[str]:
    """Its files, and those of inner folders unless it holds more than labels, settings and plots itself."""
    with os.scandir(folder) as entries:
        kinds = {entry.path.replace(os.sep, "/"): entry.is_dir() for entry in entries if entry.name[0] != "."}
    files, inner = ([path for path in kinds if kinds[path] == is_folder] for is_folder in (False, True))
    own = (path for path in data_files(files if inner else []) if stem(path) not in LABEL_NAMES)
    if any(suffix_of(path) not in (".json", *IMAGES, *ARCHIVES) for path in own):
        return files
    return files + [path for folder in inner for path in _in_folder(folder)]


def find_files(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """Named files keep their order. Those of a folder or a pattern come in natural order."""
    found: list[str] = []
    for given in paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]:
        path, matches = Path(given).expanduser(), []
        for name in [str(path)] if path.exists() else glob.glob(str(path), recursive=True):  # noqa: PTH207
            is_folder = os.path.isdir(name)  # noqa: PTH112
            matches += data_files(_in_folder(name)) if is_folder else [name.replace(os.sep, "/")]
        if not matches:
            cause = "this folder holds no data files" if path.is_dir() else "there is no such file"
            raise FileNotFoundError(f"{path}: {cause}")
        # The key takes long for each letter, so the folders that all share are left out.
        shared = len(os.path.commonpath(matches))
        found += sorted(matches, key=lambda match: natural_key(match[shared:]))
    if not found:
        raise ValueError("paths must name at least one file")
    # A file that is named twice would put the same samples on both sides of a split.
    return list({os.path.abspath(path): path for path in found}.values())  # noqa: PTH100
