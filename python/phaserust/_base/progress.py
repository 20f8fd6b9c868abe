"""Progress bars on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def progress_bar(label: str, total: float, show: bool | None) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the amount done. `show=None` draws only on a terminal.

    The bar appears at the first report, so quick calls neither draw it nor import its library.
    """
    if show is None:
        show = sys.stderr is not None and sys.stderr.isatty()
    with ExitStack() as stack:
        started: list[tuple[Any, Any]] = []

        def report(done: float) -> None:
            if not show:
                return
            if not started:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                started.append((stack.enter_context(bar), bar.add_task(label, total=total)))
            bar, task = started[0]
            bar.update(task, completed=done)

        yield report
