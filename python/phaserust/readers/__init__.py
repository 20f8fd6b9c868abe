"""Other people's files, read in three steps.

1. `formats`, with `hdf5`, `matlab` and `text`, turns files into named arrays. It knows no physics.
2. `parts`, `columns`, `labels`, `layouts` and `spins` say what each array, axis and value may mean.
3. `checks` sets those meanings against the spins, and takes or names a better one.
"""

from .reading import read, read_sizes

__all__ = ["read", "read_sizes"]
