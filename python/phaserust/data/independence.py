"""Which samples are independent of which, for error bars and for held-out tests."""

import numpy as np

from .._base.checks import Array, Reals

#: With fewer chains at one value of the parameters, a fifth of them cannot be held out.
FEWEST_CHAINS = 5
#: A chain is cut into blocks of this many correlation times, which leaves errors some 5% too small.
_BLOCK_TIMES = 20
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 64
#: Between training and test samples lie this many correlation times, or at most this share of a chain.
_GAP_TIMES, _WIDEST_GAP = 3, 0.1
_JUST_UNDER_ONE = 1 - 1e-9


def independent_groups(chain: Array, rows_by_point: list[Array], times: list[float | None]) -> Array:
    """Chains, except at the points that have a correlation time: those are cut into long blocks."""
    labels = np.unique(chain, return_inverse=True)[1]
    for rows, time in zip(rows_by_point, times, strict=True):
        if time is not None:
            length = 1 + _BLOCK_TIMES * max(0.0, time - 0.5)
            blocks = int(np.clip(len(rows) / length, min(len(rows), _FEWEST_BLOCKS), _MOST_BLOCKS))
            labels[rows] = len(chain) + rows.min() * _MOST_BLOCKS + np.arange(len(rows)) * blocks // len(rows)
    return labels


def held_out(
    chain: Array,
    point: Array,
    rows_by_point: list[Array],
    times: list[float | None],
    span: tuple[float, float],
    seed: int,
) -> tuple[Array, Array]:
    """Gives each sample a place in [0, 1), and returns masks of those well outside `span` and of those
    inside.
    """
    rng, (start, stop) = np.random.default_rng(seed), span
    chain = np.unique(chain, return_inverse=True)[1]
    # A chain that visits several points is dealt with the others that start where it does.
    lowest = np.full(chain.max() + 1, len(rows_by_point))
    np.minimum.at(lowest, chain, point)
    places = np.empty(len(lowest))
    for stratum in np.split(np.argsort(lowest, kind="stable"), np.flatnonzero(np.diff(np.sort(lowest))) + 1):
        places[rng.permutation(stratum)] = _evenly(len(stratum), rng)
    place, gap = places[chain], np.zeros(len(chain))
    for rows, time in zip(rows_by_point, times, strict=True):
        if time is not None or np.ptp(place[rows]) < 0.99:
            place[rows[:: rng.choice([1, -1])]] = _evenly(len(rows), rng)
            gap[rows] = min(_WIDEST_GAP, np.ceil(_GAP_TIMES * (time or 0.5)) / len(rows))
    beyond = np.minimum(stop + gap, max(stop, _JUST_UNDER_ONE**2))
    return (place < start - gap) | (place >= beyond), (start <= place) & (place < stop)


def _evenly(count: int, rng: np.random.Generator) -> Reals:
    """Places from 0 to just under 1, so that the first is always held out first and the last, last."""
    return np.linspace(0, _JUST_UNDER_ONE, count) if count > 1 else rng.random(1)
