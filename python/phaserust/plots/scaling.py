"""Finite-size scaling."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._base.checks import Reals
from ..scaling.data_collapse import Collapse, Table
from ..scaling.helicity import JUMP, LOGARITHM
from ..scaling.transition import Transition
from ..stats.estimates import Estimate
from .style import label, panels, series

_NAMES = {
    "binder": "Binder cumulant $U$",
    "helicity_modulus": r"helicity modulus $\Upsilon$",
    "moment_ratio": r"$\langle m^2 \rangle^2 / \langle m^4 \rangle$",
    "network_output": "mean output of the network",
    "fisher_information": "Fisher information per site",
}
_PANEL = (3.9, 3.2)

#: For each size, where its points lie and what they are.
_Points = Mapping[Any, tuple[Reals, Estimate[Reals]]]


def transition_figure(transition: Transition, figure: Figure | None = None) -> Figure:
    """The fitted quantity for each size, and how it scales.

    The second panel is the collapse where there is a ν, and P(e) at a first-order transition. For the
    helicity modulus it is the constant C of the logarithmic correction, which at the transition is the
    same for every size. For a peak, it is the height.
    """
    figure, (raw, scaled) = panels(figure, 2, 2, _PANEL)
    points = _points(transition, transition.quantity)
    symbol, name = _symbol(transition.parameter), _NAMES.get(transition.quantity, label(transition.quantity))
    shown = (
        "network_output"
        if "network_output" in transition.curves[transition.sizes[0]].quantities
        else transition.quantity
    )
    _draw(raw, _points(transition, shown), reweighted=bool(transition.statistics))
    _mark(raw, transition, symbol)
    raw.set(xlabel=f"${symbol}$", ylabel=_NAMES.get(shown, name))
    if transition.statistics:
        # The small sizes reach much further, and would squeeze the crossing.
        x = list(points.values())[len(points) // 2][0]
        _zoom(raw, points, min(x[0], transition.value), max(x[-1], transition.value))
    if transition.nu:
        _draw_collapse(scaled, points, transition, transition.nu, symbol, name)
    elif transition.histograms:
        _draw_histograms(scaled, transition)
    elif transition.quantity == "helicity_modulus":
        _draw_constants(scaled, points, transition)
    else:
        tops = [y[int(y.value.argmax())] for _, y in points.values()]
        scaled.errorbar(
            transition.sizes, [top.value for top in tops], [top.error for top in tops], **series(0)
        )
        scaled.set(xscale="log", xlabel="$L$", ylabel=f"peak of the {name}")
        scaled.set_xticks(transition.sizes, map(str, transition.sizes))
        scaled.set_xticks([], minor=True)
    return _finished(figure, raw, scaled)


def collapse_figure(fit: Collapse, figure: Figure | None = None) -> Figure:
    """The curves of each size, and the collapse of the points that were fitted."""
    figure, (raw, scaled) = panels(figure, 2, 2, _PANEL)
    table = Table(fit.sizes, fit.x, fit.y)
    everything, used = (
        {size: own.curve(size)[1:] for size in np.unique(fit.sizes)} for own in (table, table.rows(fit.used))
    )
    _draw(raw, everything)
    _mark(raw, fit.critical, "x")
    raw.set(xlabel="$x$", ylabel="$y$")
    _draw_collapse(scaled, used, fit.critical, fit.nu, "x", "$y$")
    return _finished(figure, raw, scaled)


def _points(found: Transition, name: str) -> _Points:
    return {size: (curve.x, curve.quantities[name]) for size, curve in found.curves.items()}


def _symbol(parameter: str) -> str:
    """A name as Matplotlib's mathematics."""
    plain = "".join(letter if letter.isalnum() else r"\ " for letter in parameter)
    return plain if len(plain) == 1 else rf"\mathrm{{{plain}}}"


def _draw(ax: Axes, points: _Points, reweighted: bool = False, line: str = "-") -> None:
    """Reweighted points are no separate measurements, so they get a band instead of error bars."""
    for index, (size, (x, y)) in enumerate(points.items()):
        style = {"label": f"$L = {size:g}$", "linewidth": 1, **series(index)}
        if reweighted:
            ax.plot(x, y.value, markevery=8, **style)
            ax.fill_between(
                x, y.value - y.error, y.value + y.error, color=style["color"], alpha=0.25, linewidth=0
            )
        else:
            ax.errorbar(x, y.value, y.error, linestyle=line, **style)


def _zoom(ax: Axes, points: _Points, low: float, high: float) -> None:
    shown = np.concatenate(
        [np.interp([low, *x[(x > low) & (x < high)], high], x, y.value) for x, y in points.values()]
    )
    margin = np.ptp(shown) / 20
    ax.set(xlim=(low, high), ylim=(shown.min() - margin, shown.max() + margin))


def _mark(ax: Axes, critical: Estimate[float], symbol: str) -> None:
    ax.axvline(critical.value, color="0.35", linestyle="--", linewidth=0.8)
    ax.axvspan(
        critical.value - critical.error, critical.value + critical.error, color="0.88", linewidth=0, zorder=0
    )
    ax.set_title(f"${{{symbol}}}_c$ = {critical}", fontsize="medium")


def _draw_collapse(
    ax: Axes, points: _Points, critical: Estimate[float], nu: Estimate[float], symbol: str, name: str
) -> None:
    scaled = {size: ((x - critical.value) * size ** (1 / nu.value), y) for size, (x, y) in points.items()}
    _draw(ax, scaled, line="none")
    ax.set(xlabel=rf"$({symbol} - {{{symbol}}}_c)\,L^{{1/\nu}}$", ylabel=name)
    ax.set_title(rf"$\nu$ = {nu}", fontsize="medium")


def _draw_histograms(ax: Axes, found: Transition) -> None:
    for index, (levels, density) in enumerate(found.histograms.values()):
        ax.plot(levels, density, linewidth=1, markevery=6, **series(index))
    name, symbol = ("energy per site", "e") if found.quantity == "energy" else ("magnetisation", "|m|")
    ax.set(yscale="log", xlabel=f"{name} ${symbol}$", ylabel=f"$P({symbol})$ at equal weights")
    ax.set_title(f"latent heat {found.latent_heat}", fontsize="medium")


def _draw_constants(ax: Axes, points: _Points, found: Transition) -> None:
    constants = {}
    for size, (x, modulus) in points.items():
        excess = modulus.value / x - JUMP
        # C diverges where a curve reaches the jump.
        excess[excess < 0.02] = np.nan
        error = LOGARITHM / excess**2 * modulus.error / x
        constants[size] = x, Estimate(LOGARITHM / excess - np.log(size), error)
    _draw(ax, constants, reweighted=True)
    ax.axvline(found.value, color="0.35", linestyle="--", linewidth=0.8)
    ax.set(xlabel="$T$", ylabel="$C$", xlim=points[found.sizes[-1]][0][[0, -1]])
    middle = np.nanmean([np.interp(found.value, x, own.value) for x, own in constants.values()] + [0])
    ax.set_ylim(middle - 2, middle + 3)
    ax.set_title(rf"$\Upsilon/T = {JUMP:.4f} + {LOGARITHM:.4f}/(\ln L + C)$", fontsize="medium")


def _finished(figure: Figure, raw: Axes, scaled: Axes) -> Figure:
    raw.legend(fontsize="small", frameon=False)
    for ax in (raw, scaled):
        ax.tick_params(which="both", direction="in", top=True, right=True)
        if ax.get_xscale() == "linear":
            ax.locator_params(axis="x", nbins=5)
    return figure
