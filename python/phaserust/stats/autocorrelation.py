"""The integrated autocorrelation time of a series."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import Reals, finite_array, row_batches
from .estimates import Estimate, jackknife

_PIECES = 16
_LONG = 40_000
_HIGHEST_ORDER = 400


def autocorrelation_time(series: ArrayLike) -> Estimate[float]:
    """Estimate τ = 1/2 + Σ ρ(t), in units of the spacing of the series.

    Independent draws have τ = 1/2, and n draws are worth n/(2τ) independent ones. The sum runs as
    far as the envelope of ρ stands out from the noise, so oscillating correlations come out right.
    Where an autoregressive fit agrees with that sum, the fit's smaller error is used.

    Parameters
    ----------
    series : array of shape (times,) or (times, chains)
        A stationary series, or independent ones side by side. Further axes count as more chains.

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
    if values.ndim == 0 or len(values) < 8 or values.size < 50:
        raise ValueError(f"series is too short: it needs 50 values and 8 times, but has shape {values.shape}")
    values = values.reshape(len(values), -1)
    if (values == values[0]).all():
        raise ValueError("series is constant, so it has no autocorrelation time")
    values -= values.mean()
    values /= np.abs(values).max()
    if (pieces := len(values) // _LONG) >= _PIECES:
        # Transforms of short pieces stay in the cache, and serve unless the correlation outlasts them.
        length = len(values) // pieces
        with suppress(ValueError):
            return _estimate(np.hstack(np.split(values[: pieces * length], pieces)))
    return _estimate(values)


def _estimate(values: Reals) -> Estimate[float]:
    correlation = _covariances(values, len(values) // 2).mean(axis=0)
    correlation /= correlation[0]
    reach = _reach(correlation, values.size)
    summed = _tapered_sum(correlation, reach) if reach else 0.0
    if not reach or values.size < 50 * max(summed, reach / 3):
        raise ValueError(
            f"series is too short: its correlation does not die out well within its {len(values):,} times; "
            "run longer, and leave out the burn-in"
        )
    error = abs(summed) * np.sqrt(16 * reach / 3 / values.size)
    fitted = _autoregression(values, correlation[: min(2 * reach, _HIGHEST_ORDER) + 1])
    if summed <= 0 or abs(fitted.value - summed) <= 3 * error * max(1.0, fitted.value / summed) ** 0.5:
        return fitted
    return Estimate(summed, float(error))


def rough_time(series: Reals) -> float:
    """A τ that never fails and errs on the long side, for sizing blocks."""
    if len(series) < 4 or np.ptp(series) == 0:
        return 0.5
    covariance = _covariances((series - series.mean())[:, None], len(series) // 2)[0]
    return 0.5 + float(covariance[1:][np.logical_and.accumulate(covariance[1:] > 0)].sum() / covariance[0])


def _covariances(values: Reals, lags: int) -> Reals:
    """``[piece, lag]`` for centred ``[time, chain]`` values. A piece pools a share of the chains."""
    times, chains = values.shape
    length, pieces = 1 << (times + lags).bit_length(), min(chains, _PIECES)
    power = np.zeros((pieces, length // 2 + 1))
    for piece in range(pieces):
        share = values[:, piece::pieces]
        for batch in row_batches(share.shape[1], length):
            spectrum = np.fft.rfft(share[:, batch].T, length)
            power[piece] += (spectrum.real**2 + spectrum.imag**2).sum(axis=0) / share.shape[1]
    return np.asarray(np.fft.irfft(power)[:, : lags + 1] / (times - np.arange(lags + 1)))


def _reach(correlation: Reals, size: int) -> int:
    """The first lag after which ρ stays in the noise for as long again (Politis, 2003), or zero."""
    lags = np.arange(1, (len(correlation) + 1) // 2)
    noise = np.sqrt((2 * np.cumsum(correlation**2) - 1) / size)
    squares = np.cumsum(correlation**2)
    ends = np.minimum(np.maximum(2 * lags, lags + 4), len(correlation) - 1)
    quiet = np.sqrt((squares[ends] - squares[lags]) / (ends - lags)) < 1.5 * noise[lags]
    return int(lags[quiet][0]) if quiet.any() else 0


def _tapered_sum(correlation: Reals, reach: int) -> float:
    window = np.minimum(1, 2 - np.arange(2 * reach) / reach)
    return float(window @ correlation[: 2 * reach] - 0.5)


def _levinson(covariance: Reals) -> tuple[Reals, Reals]:
    """For each row and order of autoregression: the unexplained share of the variance, and τ."""
    rows, orders = covariance.shape
    correlation, coefficients = covariance / covariance[:, :1], np.zeros((rows, orders))
    unexplained, times = np.ones((rows, orders)), np.full((rows, orders), 0.5)
    for order in range(1, orders):
        earlier = coefficients[:, 1:order]
        residual = correlation[:, order] - (earlier * correlation[:, order - 1 : 0 : -1]).sum(axis=1)
        partial = np.clip(residual / unexplained[:, order - 1], -1 + 1e-12, 1 - 1e-12)
        earlier -= partial[:, None] * earlier[:, ::-1]
        coefficients[:, order] = partial
        unexplained[:, order] = np.maximum(unexplained[:, order - 1] * (1 - partial**2), 1e-30)
        times[:, order] = np.minimum(times[:, order - 1] * (1 + partial) / (1 - partial), 1e30)
    return unexplained, times


def _autoregression(values: Reals, correlation: Reals) -> Estimate[float]:
    """τ of an autoregression, whose order comes from an information criterion, with a jackknife error."""
    unexplained, times = _levinson(correlation[None])
    chosen = int(np.argmin(values.size * np.log(unexplained[0]) + 2.5 * np.arange(len(correlation))))
    # Terms that are each too small to be chosen still add up in τ, so the fit takes three times as many.
    order = int(np.clip(3 * chosen, 1, len(correlation) - 1))
    # Products at each time, summed over pieces of the series, so that no piece has loose ends.
    pieces = np.linspace(0, len(values) - order, min(_PIECES, len(values) - order) + 1).astype(int)
    if values.shape[1] >= _PIECES // 2:
        sums = _covariances(values, order)
    else:
        sums = np.array([_symmetric_products(values[a : b + order], order) for a, b in pairwise(pieces)])
    spread = jackknife(sums, np.ones(len(sums)), lambda means: np.log(_levinson(means)[1][:, order]))
    return Estimate(float(times[0, order]), float(times[0, order] * spread.error))


def _symmetric_products(values: Reals, order: int) -> Reals:
    """Covariances from mean squared differences, which the ends of a short piece do not disturb."""
    squares = (values**2).mean(axis=1)
    lags = np.arange(order + 1)
    head, tail = np.cumsum(squares)[::-1][lags], np.cumsum(squares[::-1])[::-1][lags]
    variogram = (head + tail) / (2 * (len(values) - lags)) - _covariances(values, order).mean(axis=0)
    return np.asarray(squares.mean() - variogram)
