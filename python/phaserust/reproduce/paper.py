"""The 23 figures of Suchsland and Wessel, arXiv:1802.09876."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import phaserust as pr
from phaserust import inspection, plots
from phaserust.plots.style import Blank

from .gallery import Exhibit, axes

TITLE = "Suchsland and Wessel, arXiv:1802.09876"
COUNT = 23
# The paper labels its samples with the known transitions.
T_C, T_KT = 2.269185, 0.893


def figures(seed: int, size: int = 32, samples: int = 50_000) -> Iterator[Exhibit]:
    ising, grid = pr.Ising(size), np.linspace(1, 5, 41)
    equilibrium = pr.sample(ising, grid, math.ceil(samples / 41), seed=seed, progress=False)
    quenched = pr.quench(ising, grid, math.ceil(samples / 41), seed=seed, progress=False)
    xy = pr.sample(pr.XY(size), np.linspace(0.2, 1.6, 29), math.ceil(samples / 29), seed=seed, progress=False)
    yield from _shallow(equilibrium, quenched, seed)
    yield from _convolutional(quenched, seed)
    yield from _planar(xy, seed)
    yield from _ising_confusion(equilibrium, quenched, seed)
    yield from _xy_confusion(xy, seed)


class _Trained:
    """A network that tells colder from hotter than the transition, and its held-out samples."""

    def __init__(self, network: Any, data: pr.Dataset, transition: float, seed: int) -> None:
        train, self.test = data.split(seed=seed)
        self.network = network.set_params(model=data.model, random_state=seed % 2**32)
        self.network.fit(train.configurations, train.temperature > transition)
        self.transition, self.X, self.hot = (
            transition,
            self.test.configurations,
            self.test.temperature > transition,
        )
        self.right = self.network.predict(self.X) == self.hot
        self.accuracy = f"{self.right.mean():.1%} right"

    def correctness(self) -> Axes:
        found = inspection.correctness(self.network, self.X, self.hot, self.test.temperature, "magnetization")
        ax = plots.correctness(found._replace(names=("temperature T", "magnetization")), ax=axes())
        ax.axvline(self.transition, color="0.35", linestyle="--", linewidth=1)
        return ax

    def activations(self, observable: str) -> inspection.Activations:
        return inspection.activations(self.network, self.X, observable)

    def weights(self, unit: int | None = None) -> Figure:
        return plots.weight_maps_figure(inspection.weight_maps(self.network), unit, Blank())

    def on_walls(self) -> str:
        walls = self.test.observable("winding_wall") & (self.test.temperature < 1.95)
        return (
            f"{self.right[walls].mean():.0%} on cold samples with a wall"
            if walls.any()
            else "no cold sample holds a wall"
        )

    def roles(self) -> str:
        return ", ".join(
            f"{count} {role}" for role, count in Counter(inspection.kernels(self.network).roles).most_common()
        )

    def stripes(self) -> str:
        """How much of each weight map is uniform, or varies along one axis only."""
        maps = inspection.weight_maps(self.network).maps[:, 0]
        total, uniform = (maps**2).mean(), (maps.mean(axis=(1, 2)) ** 2).mean()
        striped = sum((maps.mean(axis=axis) ** 2).mean() - uniform for axis in (1, 2))
        return (
            f"{uniform / total:.0%} of the squared weight is uniform, "
            f"and {striped / total:.0%} in stripes along the axes"
        )


def _fits(found: inspection.Activations) -> str:
    return f"R² from {found.r_squared.min():.2f} to {found.r_squared.max():.2f}"


def _shallow(equilibrium: pr.Dataset, quenched: pr.Dataset, seed: int) -> Iterator[Exhibit]:
    four = _Trained(pr.MLP(4), equilibrium, T_C, seed)
    yield Exhibit(four.correctness(), "4 hidden units in equilibrium", "98% right", four.accuracy)
    by_m = four.activations("signed_magnetization")
    yield Exhibit(
        plots.activations(by_m, ax=axes()), "Their activations against m", "Linear in m", _fits(by_m)
    )
    yield Exhibit(four.weights(), "Their weights", "Noisy maps, each with an overall sign", four.stripes())
    four = _Trained(pr.MLP(4), quenched, T_C, seed)
    yield Exhibit(four.weights(), "Weights of 4 units on quenched data", "Traces of stripes", four.stripes())
    ax, walls = four.correctness(), np.flatnonzero(four.test.observable("winding_wall"))
    if len(walls):
        plots.configuration(quenched.model, four.X[walls[0]], ax.inset_axes((0.72, 0.38, 0.24, 0.34)))
    yield Exhibit(
        ax,
        "4 units on quenched data",
        "96% right; about half on samples with a wall",
        f"{four.accuracy}; {four.on_walls()}",
    )
    sixteen = _Trained(pr.MLP(16), quenched, T_C, seed)
    yield Exhibit(
        sixteen.weights(),
        "Weights of 16 units on quenched data",
        "Crossed stripes of both signs",
        sixteen.stripes(),
    )
    yield Exhibit(
        sixteen.correctness(),
        "16 units on quenched data",
        "97% right",
        f"{sixteen.accuracy}; {sixteen.on_walls()}",
    )
    for name, words, source in (
        ("signed_magnetization", "m", "No clear relation, except at large |m|"),
        ("energy", "the energy", "Broad, with traces of a linear relation"),
    ):
        found = sixteen.activations(name)
        yield Exhibit(
            plots.activations(found, ax=axes()), f"Their activations against {words}", source, _fits(found)
        )


def _convolutional(quenched: pr.Dataset, seed: int) -> Iterator[Exhibit]:
    cnn = _Trained(pr.CNN(8, pooling=None), quenched, T_C, seed)
    yield Exhibit(
        cnn.correctness(),
        "A CNN with 8 kernels on quenched data",
        "99% right",
        f"{cnn.accuracy}; {cnn.on_walls()}",
    )
    kernels = inspection.kernels(cnn.network)
    yield Exhibit(
        plots.kernels_figure(kernels, Blank()),
        "Its kernels",
        "Some average, and others find walls",
        cnn.roles(),
    )
    shown = cnn.X[np.argmax(cnn.test.observable("winding_wall") & (cnn.test.temperature > 1.45))]
    responses = inspection.kernel_response(cnn.network, shown)
    titles = [f"{index}: {role}" for index, role in enumerate(kernels.roles, 1)]
    figure = plots.maps_figure(
        [*responses, shown * np.abs(responses).max()],
        [*titles, "the configuration"],
        "response before the ReLU",
        Blank(),
    )
    domains = (
        [abs(np.corrcoef(response.ravel(), shown.ravel())[0, 1]) > 0.5 for response in responses]
        if np.ptp(shown)
        else []
    )
    yield Exhibit(
        figure,
        "Their responses to one configuration",
        "Domains, and their walls",
        f"{sum(domains)} of {len(responses)} responses follow the domains",
    )
    by_energy = cnn.activations("energy")
    best = int(by_energy.r_squared.argmax())
    yield Exhibit(
        cnn.weights(best),
        "The weights of one hidden unit",
        "Nearly uniform, so it estimates the energy",
        f"R² = {by_energy.r_squared[best]:.2f} against the energy",
    )
    found = inspection.correctness(cnn.network, cnn.X, cnn.hot, "energy", "magnetization")
    explained = max(((found.x > level) == found.predicted).mean() for level in np.unique(found.x))
    ours = f"A threshold on the energy gives {explained:.1%} of its decisions"
    yield Exhibit(
        plots.correctness(found, ["cold", "hot"], axes()),
        "Its decisions by energy and |m|",
        "The energy decides",
        ours,
    )


def _planar(xy: pr.Dataset, seed: int) -> Iterator[Exhibit]:
    cnn = _Trained(pr.CNN(12), xy, T_KT, seed)
    figure = plots.kernels_figure(inspection.kernels(cnn.network), Blank())
    yield Exhibit(
        figure,
        "12 kernels on raw XY angles",
        "Differences, and corrections at the branch cut",
        f"{cnn.roles()}; {cnn.accuracy}",
    )
    dense = _Trained(pr.CNN(12, pooling=None), xy, T_KT, seed)
    fits = dense.activations("energy").r_squared
    ours = f"R² = {fits.max():.2f} against the energy; {dense.accuracy} without pooling"
    yield Exhibit(
        dense.weights(int(fits.argmax())),
        "The weights of one hidden unit",
        "Opposite signs for differences and corrections",
        ours,
    )
    by_energy = cnn.activations("energy")
    parts = inspection.partial_activations(cnn.network, cnn.X, int(by_energy.r_squared.argmax()))
    ours = ", ".join(
        f"{role} R² = {np.corrcoef(values, by_energy.observable)[0, 1] ** 2:.2f}"
        for role, values in parts.items()
        if np.ptp(values)
    )
    ax = plots.partial_activations(parts, by_energy.observable, ax=axes())
    yield Exhibit(ax, "One unit's activation, by role", "Only the total is linear in the energy", ours)


def _scan(result: pr.Diagnosis, features: str, transition: float) -> tuple[Axes, str]:
    curve, closest = result.curves[features], result.rankings[features][0]
    ax = axes()
    ax.axvline(transition, color="0.35", linestyle="--", linewidth=1, label="known transition")
    plots.confusion_curves(curve, result.thresholds, ax=ax)
    peak = f"Peak at {curve.peak}" if curve.peak else "No usable peak"
    return (
        ax,
        f"{peak}; closest to the threshold on {closest.name.replace('_', ' ')}, "
        f"by {100 * closest.curve_gap:.2f} points on average",
    )


def _ising_confusion(equilibrium: pr.Dataset, quenched: pr.Dataset, seed: int) -> Iterator[Exhibit]:
    ax, ours = _scan(pr.diagnose(equilibrium, seed=seed, progress=False), "spins", T_C)
    yield Exhibit(ax, "Confusion, Ising in equilibrium", "Peak at T_c; it traces the energy", ours)
    result = pr.diagnose(quenched, seed=seed, progress=False)
    ax, ours = _scan(result, "spins", T_C)
    lead = result.curves["spins"].accuracy - np.max(
        [curve.accuracy for curve in result.thresholds.values()], axis=0
    )
    cold = result.curves["spins"].guesses < 2
    best = lead[cold].max()
    yield Exhibit(
        ax,
        "Confusion, quenched Ising",
        "Better than both thresholds at low T*",
        f"{ours}; below T* = 2 it is at best {100 * abs(best):.1f} points "
        f"{'above' if best > 0 else 'below'} the best threshold",
    )


def _xy_confusion(xy: pr.Dataset, seed: int) -> Iterator[Exhibit]:
    result, stats = pr.diagnose(xy, seed=seed, progress=False), xy.statistics()
    angles, heat = result.curves["angles"], stats["specific_heat"]
    ax, ours = _scan(result, "angles", T_KT)
    cold = angles.guesses < 0.7
    gaps = {
        name: np.abs(angles.accuracy - result.thresholds[name].accuracy)[cold].mean()
        for name in ("energy", "magnetization")
    }
    ours += (
        f"; below T* = 0.7 it is {100 * gaps['magnetization']:.2f} points from the threshold on |m|, "
        f"and {100 * gaps['energy']:.2f} from that on the energy"
    )
    yield Exhibit(ax, "Confusion, raw XY angles", "No clear peak; it follows |m| at low T*", ours)

    def beside_heat(ax: Axes) -> Axes:
        ax.errorbar(
            stats.temperatures,
            heat.value / heat.value.max(),
            heat.error / heat.value.max(),
            fmt="k^:",
            markersize=3.5,
            label="specific heat",
        )
        ax.axvline(T_KT, color="0.35", linestyle="--", linewidth=1, label="known transition")
        ax.legend(fontsize="small")
        return ax

    slope, heat_peak = (
        angles.log_ratio_slope,
        f"the specific heat is highest at {stats.temperatures[heat.value.argmax()]:.2f}",
    )
    background = slope.value[slope.temperatures < 0.5].mean() / slope.value.max()
    ours = (
        f"{f'Peak at {slope.peak}' if slope.peak else 'No peak'}, "
        f"with a background of {background:.0%} at low T; {heat_peak}"
    )
    ax = beside_heat(plots.signals({"∂ln R/∂T": slope}, normalise=True, ax=axes()))
    yield Exhibit(ax, "∂ln R/∂T beside the specific heat", "Both peak together, above T_KT", ours)
    ax, ours = _scan(result, "vorticity", T_KT)
    yield Exhibit(ax, "Confusion, XY vorticities", "Peak above T_KT; it traces the vortex density", ours)
    density, ax = stats["vortex_density"].value, axes()
    growth = np.gradient(density, stats.temperatures)
    for values, style, name in ((density, "o-", "vortex density"), (growth, "s-", "its derivative")):
        ax.plot(
            stats.temperatures,
            values / (values.max() or 1),
            style,
            markersize=3.5,
            color=plots.COLOURS[values is growth],
            label=name,
        )
    ax.set(xlabel="temperature T", ylabel="relative to its maximum")
    ours = f"The derivative is highest at {stats.temperatures[growth.argmax()]:.2f}; {heat_peak}"
    yield Exhibit(
        beside_heat(ax),
        "Vortex density and specific heat",
        "The density grows fastest near the specific-heat peak",
        ours,
    )
