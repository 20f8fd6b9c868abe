"""Results as HTML: self-contained pages, and summaries for notebooks."""

from .notebook import summary_html
from .pages import save_report

__all__ = ["save_report", "summary_html"]
