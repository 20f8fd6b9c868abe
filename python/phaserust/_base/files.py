"""Writing a file so that no kill or full disk leaves half of it."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

type PathLike = str | os.PathLike[str]

_TOKEN_BYTES = 4


@contextmanager
def atomic(path: PathLike, *, tidy: bool = False) -> Iterator[Path]:
    """Yields a path to write to. Only a finished file takes the place of `path`, with its permissions.

    With `tidy`, for large files, what killed writers of `path` left behind is deleted first.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    partial = target.with_name(f".{target.name}.{secrets.token_hex(_TOKEN_BYTES)}.partial")
    with _only_live_writers(target, partial) if tidy else nullcontext():
        try:
            # The new contents of a private file are private from the first byte.
            partial.touch(0o600 if target.exists() else 0o666)
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        _copy_permissions(target, partial)
        try:
            partial.replace(target)
        except OSError as error:
            raise type(error)(
                f"cannot replace {path} ({error.strerror or error}); the finished file is kept as {partial}"
            ) from error


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _copy_permissions(target: Path, partial: Path) -> None:
    # There may be no earlier file, and some disks have no permissions. Neither must cost the new file.
    with suppress(OSError):
        shutil.copymode(target, partial)
        if (group := target.stat().st_gid) != partial.stat().st_gid:
            shutil.chown(partial, group=group)


@contextmanager
def _only_live_writers(target: Path, partial: Path) -> Iterator[None]:
    """Each writer holds a lock beside its partial file, so a lock that nobody holds marks a killed one."""
    from filelock import FileLock

    for lock in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 2 * _TOKEN_BYTES}.lock"):
        # The lock may be held, or be another user's.
        with suppress(OSError):
            with FileLock(lock, blocking=False):
                lock.with_suffix(".partial").unlink(missing_ok=True)
            lock.unlink(missing_ok=True)
    own = partial.with_suffix(".lock")
    try:
        with FileLock(own):
            yield
    finally:
        own.unlink(missing_ok=True)
