"""Other people's files: `formats` opens them, `labels` finds the temperatures, and `layout` the lattice."""

from .reading import read

__all__ = ["read"]
