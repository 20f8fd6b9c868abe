"""The integrated autocorrelation time of a series, from its spectrum near zero frequency.

The spectrum at zero is 2τ times the variance. A Lorentzian is fitted to ever narrower bands of low
frequencies, and the widest band that its own lowest frequencies do not contradict is kept. A weak, slow
mode can hide in those lowest frequencies, so the error also reaches as far as the data allow for one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .._base.checks import Array, Reals, finite_array, row_batches
from .estimates import Estimate

# The limits were set on the series of tests/test_autocorrelation.py, which measures their coverage.
_FEWEST_TIMES = 4
_FEWEST_VALUES = 50
_FEWEST_MODES = 8  # in a band
# By how many standard errors the lowest modes of a band may miss its fit. The limit rises with each
# halving of their number, since a false alarm there costs more precision.
_MISFIT, _MISFIT_PER_HALVING, _MOST_MISFIT = 1.5, 0.3, 3.5
# It also rises with each doubling of a long series, which has more bands to raise a false alarm.
_MANY_VALUES, _MISFIT_PER_DOUBLING = 10_000, 0.25
_LARGEST_ERROR = 0.7  # of log τ
_TIMES_IN_ALL = 50  # multiples of τ that the chains must span together, as in emcee
_TIMES_IN_A_CHAIN = 5

#: Bins of 4% in frequency, over which a Lorentzian is nearly straight.
_BIN_RATIO = 1.04
#: The logarithms that are tried for the spectrum at zero over that at the edge of a band.
_FALLS = np.sinh(np.linspace(-2.5, 3.8, 96))
#: The shares of the variance that a slow mode may have, and the part of the series that its time may span.
_SLOW_SHARES, _SLOWEST_PART, _SLOW_STEPS = np.geomspace(0.01, 0.5, 9), 0.1, 14
#: Three errors reach this quantile of the τ that such a mode allows. With even odds against one, the errors
#: of a series that has none would be several times too wide.
_COVERED, _ODDS_AGAINST = 0.99, 8
#: Where the spectrum speaks for such a mode, the odds are even and the quantile is that of three errors.
_COVERED_IF_SEEN = 0.99865


class _Spectrum(NamedTuple):
    """A periodogram in bins, in units of the variance."""

    #: sin²(ω/2), in which the inverse of a Lorentzian is linear.
    x: Reals
    power: Reals
    #: Each mode is one squared normal number.
    modes: Reals


class _Fit(NamedTuple):
    #: log 2τ, and its variance.
    level: float
    variance: float
    bins: int
    #: Whether the lowest modes agree with the fit. A slow mode or a narrow dip shows there first.
    holds: bool


def autocorrelation_time(series: ArrayLike) -> Estimate[float]:
    """Estimate τ = 1/2 + Σ ρ(t), in units of the spacing of the series.

    Independent draws have τ = 1/2, and n draws are worth n/(2τ) independent ones. τ comes from the
    spectrum near zero frequency, so negative and oscillating correlations come out right. A weak mode
    may go unseen unless the series spans some twenty of its times.

    Parameters
    ----------
    series : array of shape (times,) or (times, chains)
        A stationary series, or independent ones side by side. Further axes count as more chains.
        Chains that disagree in their means count as a long correlation.

    Raises
    ------
    ValueError
        If the series is constant, or too short for its correlations.

    Examples
    --------
    >>> draws = np.random.default_rng(0).normal(size=100_000)
    >>> round(autocorrelation_time(draws).value, 1)
    0.5
    """
    values = finite_array("series", series)
    if values.ndim == 0 or len(values) < _FEWEST_TIMES or values.size < _FEWEST_VALUES:
        raise ValueError(
            f"series is too short: it needs {_FEWEST_VALUES} values and {_FEWEST_TIMES} times, "
            f"but has shape {values.shape}"
        )
    if (values == values[0]).all():
        raise ValueError("series is constant, so it has no autocorrelation time")
    spectrum = _spectrum(values.reshape(len(values), -1))
    time, log_error, bins = _estimate(spectrum, values)
    if not _is_reliable(time, log_error, values):
        raise ValueError(
            f"series is too short: its correlation does not die out well within its {len(values):,} times; "
            "run longer, and leave out the burn-in"
        )
    # The scatter is even in log τ, so this error still holds three errors above a low estimate.
    highest = max(time * math.exp(3 * log_error), _with_a_slow_mode(spectrum, bins, len(values)))
    return Estimate(time, (highest - time) / 3)


def rough_time(series: Reals) -> float:
    """τ for sizing blocks. Where `autocorrelation_time` would refuse, it errs on the long side."""
    values = np.array(series, np.float64, ndmin=1)
    if values.size == 0 or values.min() == values.max():
        return 0.5
    # With this τ, a whole chain is worth one draw.
    longest = len(values) / 2
    if len(values) < _FEWEST_TIMES or not np.isfinite(values).all():
        return longest
    time, log_error, _ = _estimate(_spectrum(values.reshape(len(values), -1)), values)
    if not _is_reliable(time, log_error, values):
        time = min(longest, time * math.exp(2 * min(log_error, 1.0)))
    return max(0.5, time)


def _is_reliable(time: float, log_error: float, values: Reals) -> bool:
    # The length is held against a high τ, or only the series that happen to look fast would pass.
    return (
        log_error <= _LARGEST_ERROR
        and values.size >= _TIMES_IN_ALL * time * math.exp(log_error)
        and len(values) >= _TIMES_IN_A_CHAIN * time
    )


def _estimate(spectrum: _Spectrum, values: Reals) -> tuple[float, float, int]:
    """τ, the error of its logarithm, and the bins that it came from."""
    times, size = len(values), values.size
    fit = _choose([_fit(spectrum, bins) for bins in _bands(spectrum.modes)], size)
    level = math.exp(fit.level)
    # The variance about the sample's own mean lacks the mode at zero.
    time = level / (2 + 2 * (level - 1) / size)
    # The noise of the variance, less what it shares with that of the fit.
    squares = spectrum.power**2 * spectrum.modes**2 / (spectrum.modes + 2)
    variance = max(fit.variance + 2 * squares.sum() / size**2 - 8 * time / size, fit.variance / 4)
    # The two ends of a chain leak power between frequencies.
    x, power, modes = (column[fit.bins :] for column in spectrum)
    leak = max(abs(time - 0.25 / time), abs(float(modes @ ((power / level - 1) / x))) / size) / times
    return time, math.sqrt(variance + leak**2), fit.bins


def _with_a_slow_mode(spectrum: _Spectrum, bins: int, times: int) -> float:
    """The highest likely τ, if the band may hold a second, narrower Lorentzian."""
    x, power, modes = (column[:bins] for column in spectrum)
    fastest = 0.5 / math.sqrt(x[-1])
    slow_times = np.geomspace(fastest, max(fastest, _SLOWEST_PART * times), _SLOW_STEPS)[:, None]
    edge = np.average(power[bins // 2 :], weights=modes[bins // 2 :])
    # [form, bin], in units of the power at the edge. The last form has no slow mode.
    slow = np.multiply.outer(_SLOW_SHARES, 2 * slow_times / (1 + 4 * slow_times**2 * np.r_[0, x])) / edge
    slow = np.vstack([*slow, np.zeros(bins + 1)])
    falls = np.exp(_FALLS[np.abs(_FALLS) < 4][::2, None])
    shapes = slow[:, None] + falls / (1 + (falls - 1) * np.r_[0, x] / x[-1])
    scales = (1 / shapes[..., 1:]) @ (modes * power) / modes.sum()
    log_chances = -(np.log(shapes[..., 1:]) @ modes + modes.sum() * np.log(scales)) / 2
    chances = softmax(log_chances)
    chances[:-1] /= len(slow) - 1
    is_seen = chances[:-1].sum() > chances[-1].sum()
    chances[-1] *= 1 if is_seen else _ODDS_AGAINST
    levels, covered = scales * shapes[..., 0], _COVERED_IF_SEEN if is_seen else _COVERED
    rising = np.argsort(levels, axis=None)
    below = np.cumsum(chances.flat[rising])
    return float(levels.flat[rising[np.searchsorted(below, covered * below[-1])]] / 2)


def _spectrum(values: Reals) -> _Spectrum:
    """From the cosine transform, which sees no jump between the two ends of a chain."""
    times, chains = values.shape
    values = values / np.abs(values).max()
    values -= values.mean()
    power = np.zeros(times)
    turn = np.exp(-0.5j * np.pi / times * np.arange(times))
    for batch in row_batches(chains, times):
        padded = np.fft.rfft(values[:, batch].T, 2 * times)[:, :times]
        power += ((padded * turn).real ** 2).sum(axis=0)
    modes = np.full(times, float(chains))
    # The mode at zero holds the differences between the means of the chains.
    power[0], modes[0] = power[0] / 2, chains - 1
    edges = np.unique((_BIN_RATIO ** np.arange(math.log(times, _BIN_RATIO))).astype(int))
    starts = edges if chains == 1 else np.r_[0, edges]
    x = np.sin(np.pi / 2 / times * np.arange(times)) ** 2
    counts = np.add.reduceat(modes, starts)
    shares = np.add.reduceat(power, starts) / power.sum()
    # A strictly periodic series has empty bins, whose logarithm must stay finite.
    return _Spectrum(
        np.add.reduceat(x * modes, starts) / counts, np.maximum(shares * modes.sum() / counts, 1e-30), counts
    )


def _bands(modes: Reals) -> Array:
    """The number of bins in each band, from the widest. Each has half the modes of the last."""
    below = np.cumsum(modes)
    # The widest band narrows as the series grows, so that the bias of a slow mode shrinks with the noise.
    widest = 0.8 * below[-1] ** 0.8
    count = max(1, int(math.log2(widest / _FEWEST_MODES)) + 1)
    bins = np.searchsorted(below, widest / 2.0 ** np.arange(count)) + 1
    return np.unique(np.clip(bins, 2, len(modes)))[::-1]


def _fit(spectrum: _Spectrum, bins: int) -> _Fit:
    """Whittle's likelihood for 1/S = a + bx. At its maximum, S has the sum and the mean x of the power."""
    x, power, modes = (column[:bins] for column in spectrum)
    x = x / x[-1]
    shapes = 1 / (1 + np.expm1(_FALLS)[:, None] * x)
    centres = shapes @ (modes * x) / (shapes @ modes)
    fall = np.interp(-(power @ (modes * x)) / (power @ modes), -centres, _FALLS)
    shape = 1 / (1 + math.expm1(fall) * x)
    weights = modes * shape**2
    centre = weights @ x / weights.sum()
    variance = 2 / weights.sum() + 2 * centre**2 / (weights @ (x - centre) ** 2)
    level = power @ modes / (shape @ modes)
    # The cube root of a mean of squared normal numbers is nearly normal (Wilson and Hilferty).
    below = np.cumsum(modes)
    scatter = 2 / (9 * below)
    roots = np.cbrt(np.cumsum(modes * power / (level * shape)) / below)
    misfit = np.abs(roots - 1 + scatter) / np.sqrt(scatter)
    allowed = np.minimum(_MISFIT + _MISFIT_PER_HALVING * np.log2(below[-1] / below), _MOST_MISFIT)
    allowed += _MISFIT_PER_DOUBLING * math.log2(max(1.0, spectrum.modes.sum() / _MANY_VALUES))
    return _Fit(math.log(level), float(variance), bins, bool((misfit < allowed).all()))


def _choose(fits: list[_Fit], size: int) -> _Fit:
    """The widest band whose fit holds."""
    last = len(fits) - 1
    first = next((index for index, fit in enumerate(fits) if fit.holds), last)
    # Beside a band that failed, the bias is still as large as the noise, so the next band is taken.
    chosen = min(first + 1, last) if first else 0
    fit = fits[chosen]
    # What the next bands change stands for the bias that is left. One is enough for a long series
    # with no sign of a slow mode, where a second would add only its noise.
    following = 1 if first == 0 and size > _MANY_VALUES else 2
    changes = [other.level - fit.level for other in fits[chosen + 1 :][:following]]
    return fit._replace(variance=fit.variance + max([0.0, *changes]) ** 2)
