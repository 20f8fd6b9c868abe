"""How results show themselves in a notebook."""


class Displayed:
    """A result that Jupyter shows as a table and a figure."""

    def _repr_html_(self) -> str:
        from ..report import summary_html

        return summary_html(self)
