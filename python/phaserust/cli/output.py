"""Where a command writes. Nothing that is there already is replaced unless the user says so."""

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path


def require_free(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists already; choose another --out, or add --overwrite")
        if blocker := next((parent for parent in path.parents if parent.is_file()), None):
            raise NotADirectoryError(f"cannot write {path}: {blocker} is a file")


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
            names = (
                Path("results", self.stem + f"-{number}" * (number > 1)) for number in itertools.count(1)
            )
            self.folder = (
                Path(self.chosen)
                if self.chosen is not None
                else next(name for name in names if not name.exists())
            )
            self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder

    def announce(self, *names: str) -> None:
        print(f"Wrote {', '.join(str(self.create() / name) for name in names)}", file=sys.stderr)
