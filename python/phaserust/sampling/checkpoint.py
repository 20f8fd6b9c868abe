"""A checkpoint is a folder with a run's settings and the results of its finished pieces."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._base.checks import resolve_seed
from .._base.files import PathLike, atomic, write_text
from ..models import Model
from .blocks import Block, Piece


class Checkpoint:
    """Opens or creates the folder. Without a seed, a run that is resumed keeps the one it drew."""

    def __init__(self, path: PathLike, model: Model, settings: dict[str, Any], seed: int | None) -> None:
        self.folder = Path(path)
        bonds = hashlib.sha256(
            model.lattice.edges.tobytes() + np.asarray([*np.ravel(model.J), model.h]).tobytes()
        )
        # Another version may draw other numbers, and half of each run is no run.
        wanted = {"version": _core.__version__, "model": f"{model!r} {bonds.hexdigest()[:16]}", **settings}
        wanted = json.loads(json.dumps(wanted))
        record = self.folder / "settings.json"
        if record.is_file():
            stored = json.loads(record.read_text(encoding="utf-8"))
            wanted["seed"] = stored.get("seed") if seed is None else resolve_seed(seed)
            if changed := [name for name in wanted if stored.get(name) != wanted[name]]:
                raise ValueError(
                    f"checkpoint {path} belongs to a run with different settings: {changed[0]} was "
                    f"{stored.get(changed[0])}, and is now {wanted[changed[0]]}; use another checkpoint, "
                    "or delete it"
                )
        else:
            if self.folder.exists() and (self.folder.is_file() or any(self.folder.glob("[!.]*"))):
                raise ValueError(f"checkpoint must be a new or empty folder, but {path} holds something else")
            wanted["seed"] = resolve_seed(seed)
            self.folder.mkdir(parents=True, exist_ok=True)
            write_text(record, json.dumps(wanted, indent=1))
        self.seed: int = wanted["seed"]

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """The stored result of `compute`, which must survive a trip through JSON."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            write_text(path, json.dumps(compute()))
        return json.loads(path.read_text(encoding="utf-8"))

    def load(self, block: Block) -> Piece | None:
        if not self._path(block).exists():
            return None
        with np.load(self._path(block)) as arrays:
            return Piece(**arrays)

    def store(self, block: Block, piece: Piece) -> None:
        with atomic(self._path(block)) as partial, partial.open("wb") as file:
            np.savez(file, **piece._asdict())

    def _path(self, block: Block) -> Path:
        return self.folder / f"piece-{'-'.join(map(str, block.stream[1:]))}.npz"
