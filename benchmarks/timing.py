"""Timing, and the rows of the table."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float

    def __str__(self):
        ratio = self.theirs / self.ours
        shown = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2f}"
        return f"| {self.work} | {duration(self.ours)} | {self.peer} | {duration(self.theirs)} | {shown} |"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)):
        if seconds >= size:
            return f"{float(f'{seconds / (size or 1e-9):.3g}'):g} {unit}"
    return "0 ns"


def elapsed(call, repeats=3):
    """The shortest of a few timings."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def per_step(advance, least=0.2, overhead=0.0):
    """Seconds for one step of `advance(steps)`, from calls that last at least so long."""
    steps = 2
    while (taken := elapsed(lambda n=steps: advance(n), 1) - overhead) < least:
        steps = int(steps * min(10, max(2, 1.2 * least / max(taken, 1e-6))))
    return (taken + elapsed(lambda: advance(steps), 1) - overhead) / (2 * steps)
