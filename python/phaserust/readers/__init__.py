"""Other people's files, read in three steps.

1. `formats`, with `hdf5`, `matlab` and `text`, turns files into named arrays. It knows no physics.
2. `parts`, `columns`, `labels`, `matching`, `layouts` and `spins` say what each of those may mean.
3. `checks` and `neighbourhood` set those against the spins. `arranging` and `assembly` take or name the best.
"""

from .reading import read, read_sizes

__all__ = ["read", "read_sizes"]
