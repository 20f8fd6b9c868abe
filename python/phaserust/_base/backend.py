"""The vector instructions in use. Every back end gives the same numbers for a seed."""

from .. import _core


def backends() -> list[str]:
    """Those of "avx512", "avx2", "neon" and "portable" that this processor can run, widest first."""
    return _core.backends()


def current_backend() -> str:
    """The back end in use: the widest, unless `use_backend` or ``PHASERUST_BACKEND`` chose another."""
    return _core.current_backend()


def use_backend(name: str) -> None:
    """Make the whole process use one of `backends`."""
    _core.use_backend(name)
