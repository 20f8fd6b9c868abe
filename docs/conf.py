"""Settings for Sphinx, which `make docs` runs."""

import phaserust

project, release = "phaserust", phaserust.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 3
# The docstrings give the types in words.
autodoc_typehints = "none"
napoleon_use_ivar = True
