"""Find phase transitions with neural networks, and see what the networks really learned.

Names are imported when they are first used, so that sampling never loads scikit-learn or matplotlib.
`__init__.pyi` lists them.
"""

import os

import lazy_loader

from . import _core

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "PHASERUST_BACKEND" in os.environ:
    _core.use_backend(os.environ["PHASERUST_BACKEND"])
