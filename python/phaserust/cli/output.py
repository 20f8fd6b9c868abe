"""Where a command writes. Nothing that is there already is replaced unless the user says so."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def require_free(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists already; choose another --out, or add --overwrite")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise NotADirectoryError(f"cannot write {path}: {blocker} is a file")


@contextmanager
def then_print(text: str) -> Iterator[None]:
    """Prints after the block that saves, so a closed pipe costs no file, and a full disk no result."""
    try:
        yield
    finally:
        print(text, flush=True)


class Output:
    """Checks at once that the files may be written, before any work is done."""

    def __init__(self, folder: str | None, stem: str, patterns: Iterable[str], overwrite: bool) -> None:
        self.chosen, self.stem = folder, stem
        self.folder: Path | None = None
        if folder is not None:
            require_free(
                [path for pattern in patterns for path in Path(folder).glob(pattern)] + [Path(folder, "*")],
                overwrite,
            )

    def create(self) -> Path:
        if self.folder is None:
            self.folder = Path(self.chosen) if self.chosen is not None else self._new_folder()
            self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder

    def _new_folder(self) -> Path:
        """Making the folder claims it, so two jobs never share one."""
        Path("results").mkdir(exist_ok=True)
        folder, number = Path("results", self.stem), 1
        while True:
            try:
                folder.mkdir()
            except FileExistsError:
                number += 1
                folder = Path("results", f"{self.stem}-{number}")
            else:
                return folder

    def announce(self, *names: str) -> None:
        print(f"Wrote {', '.join(str(self.create() / name) for name in names)}", file=sys.stderr)
