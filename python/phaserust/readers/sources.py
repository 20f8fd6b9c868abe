"""What a file holds, before anything is made of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .._base.checks import Array
from ..models import Model


@dataclass
class Source:
    """A file, or one group of an HDF5 file."""

    path: Path
    arrays: dict[str, Array]
    group: str = ""
    #: The model, if the file states it.
    model: Model | None = None
    #: The columns of a text table that may be labels, in full precision, and the table's header.
    columns: dict[int, Array] = field(default_factory=dict)
    header: list[str] = field(default_factory=list)
    #: For each HDF5 data set, its own.
    attributes: dict[str, dict[str, Array]] = field(default_factory=dict)
    #: Whether arrays of Python objects were passed over.
    has_pickles: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}, group {self.group}" if self.group else str(self.path)


@contextmanager
def about(place: object) -> Iterator[None]:
    """Puts the file's name before the message of an error in its contents."""
    try:
        yield
    except (ValueError, MemoryError) as error:
        raise (MemoryError if isinstance(error, MemoryError) else ValueError)(f"{place}: {error}") from error


def pickle_refusal(path: Path) -> ValueError:
    loader = f"np.load({str(path)!r}, allow_pickle=True)"
    content = f"dict({loader})" if path.suffix == ".npz" else loader
    return ValueError(
        "it holds a pickle, which can run any code and is never loaded. If you trust it, convert it with\n"
        f"    import numpy as np; data = {content}\n"
        '    np.save("converted.npy", '
        "np.array(list(data)))  # or that part of data which holds the configurations"
    )
