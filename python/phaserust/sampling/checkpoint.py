"""A checkpoint is a folder with a run's settings and the results of its finished pieces."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.checks import resolve_seed
from .._base.files import PathLike, atomic, write_text
from ..models import Model
from .blocks import Block, Piece

_SETTINGS = "settings.json"
_STAMP_BYTES = hashlib.sha256().digest_size


class Checkpoint:
    """Within ``with``, the folder is this run's alone, and `seed` is set.

    Without a seed, a run that is resumed keeps the one it drew. Each file ends in a stamp, a hash of
    the run, its name and its contents. One that is damaged or from another run counts as missing.
    """

    seed: int

    def __init__(
        self, path: PathLike, models: Iterable[Model], settings: dict[str, Any], seed: int | None
    ) -> None:
        self.folder, self._given_seed = Path(path), None if seed is None else resolve_seed(seed)
        digest, first = hashlib.sha256(), None
        for model in models:
            first = first or repr(model)
            digest.update(model.fingerprint)
        # Another version may draw other numbers, and half of each run is no run.
        run = {**settings, "version": _core.__version__, "model": f"{first} {digest.hexdigest()[:16]}"}
        self._run: dict[str, Any] = json.loads(json.dumps(run))

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        self._require_own_folder()
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / ".lock", blocking=False))
            except Timeout:
                raise ValueError(
                    f"checkpoint {self.folder} is locked by a job that is still running; "
                    "wait until it ends, or use another checkpoint"
                ) from None
            self.seed = self._run["seed"] = self._settle_seed()
            self._identity = json.dumps(self._run, sort_keys=True).encode()
            if self._stored_settings() is None:
                write_text(self.folder / _SETTINGS, json.dumps(self._run, indent=1))
            for pattern in (".piece-*.partial", ".*.record.*.partial", f".{_SETTINGS}.*.partial"):
                for leftover in self.folder.glob(pattern):
                    leftover.unlink()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """The stored result of `compute`, which must survive a trip through JSON."""
        content = self._read(f"{name}.record")
        if content is None:
            content = json.dumps(compute()).encode()
            self._write(f"{name}.record", content)
        return json.loads(content)

    def load(self, block: Block) -> Piece | None:
        content = self._read(_piece_name(block))
        if content is None:
            return None
        with np.load(io.BytesIO(content)) as arrays:
            return Piece(**arrays)

    def store(self, block: Block, piece: Piece) -> None:
        content = io.BytesIO()
        np.savez(content, **piece._asdict())
        self._write(_piece_name(block), content.getvalue())

    def _require_own_folder(self) -> None:
        # The names are listed first: a job that starts meanwhile writes its settings before all else.
        names = [path.name for path in self.folder.glob("[!.]*")]
        # Stamped files show whose folder it is even if the settings are damaged.
        stamped = any(name.startswith("piece-") or name.endswith(".record") for name in names)
        if self.folder.is_file() or (names and not stamped and self._stored_settings() is None):
            raise ValueError(
                f"checkpoint must be a new or empty folder, but {self.folder} holds something else"
            )

    def _stored_settings(self) -> dict[str, Any] | None:
        """None if they are missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads((self.folder / _SETTINGS).read_text(encoding="utf-8"))
            if isinstance(stored, dict):
                return stored
        return None

    def _settle_seed(self) -> int:
        """Raises if the folder is that of another run."""
        stored = self._stored_settings()
        if stored is None:
            return resolve_seed(self._given_seed)
        seed = stored.get("seed") if self._given_seed is None else self._given_seed
        for name, value in {**self._run, "seed": seed}.items():
            if stored.get(name) != value:
                raise ValueError(
                    f"checkpoint {self.folder} belongs to a run with different settings: {name} was "
                    f"{stored.get(name)}, and is now {value}; use another checkpoint, or delete it"
                )
        return resolve_seed(seed)

    def _stamp(self, name: str, content: bytes) -> bytes:
        digest = hashlib.sha256(self._identity + name.encode())
        digest.update(content)
        return digest.digest()

    def _read(self, name: str) -> bytes | None:
        if not (self.folder / name).exists():
            return None
        stored = (self.folder / name).read_bytes()
        content, stamp = stored[:-_STAMP_BYTES], stored[-_STAMP_BYTES:]
        return content if stamp == self._stamp(name, content) else None

    def _write(self, name: str, content: bytes) -> None:
        with atomic(self.folder / name) as partial, partial.open("wb") as file:
            file.writelines([content, self._stamp(name, content)])


def _piece_name(block: Block) -> str:
    return f"piece-{'-'.join(map(str, block.stream[1:]))}.npz"
