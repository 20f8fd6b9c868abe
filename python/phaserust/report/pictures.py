"""Figures inside HTML, and the templates that hold them."""

import base64
import io
from collections.abc import Callable
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..plots.style import Blank

SCREEN_DPI = 110


class Picture(NamedTuple):
    caption: str
    png: bytes

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def picture(caption: str, figure: Figure, dpi: int = SCREEN_DPI) -> Picture:
    stream = io.BytesIO()
    figure.set_dpi(dpi)
    # This draws once. `savefig` would draw twice, the first time only for the layout.
    FigureCanvasAgg(figure).print_png(stream)  # type: ignore[no-untyped-call]
    return Picture(caption, stream.getvalue())


def drawn(caption: str, *draws: Callable[[Axes], object]) -> Picture:
    """Panels side by side."""
    figure = Blank((5.8 * len(draws) + 0.8, 4.6), layout="constrained")
    for index, draw in enumerate(draws):
        draw(figure.add_subplot(1, len(draws), index + 1))
    return picture(caption, figure)


def render(template: str, **values: object) -> str:
    """Escaping keeps users' text from being read as markup."""
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    return templates.get_template(template).render(values)
