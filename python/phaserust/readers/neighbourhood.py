"""Sets the labels, the boundary and the lattice against the spins, once their layout is known."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from .._base.checks import Array
from .evidence import CLEAR, FAINT, Fit, Probe, fit
from .layouts import Shape

#: Labels never fit exactly where spins are not Ising, so another order must also gain this share of the loss.
_CLEAR_SHARE = 0.02


class Neighbourhood:
    """Fits of each spin to its neighbours along the axes and, in a plane, the diagonals."""

    def __init__(self, configurations: Array, cells: Shape) -> None:
        grid = configurations.reshape(len(configurations), *cells, -1)
        self.probe = Probe.half_on_the_boundary(grid)
        self.sides = {math.prod(grid.shape[axis + 2 :]): side for axis, side in enumerate(cells)}
        (self.rows, self.sites), self.spins = np.divmod(self.probe.places, grid[0].size), self.probe.spins
        self.fields, self.order = self.probe.fields(self.sides), self.probe.order(self.sides)
        self.weights: Array = np.ones(1)

    def _fit(self, fields: Iterable[Array], start: Fit | None = None) -> Fit:
        weighted = [self.order, *(self.weights * field for field in fields)]
        return fit(self.spins, weighted, start.couplings if start else None)

    def _betas(self, temperatures: Array) -> Array:
        """In units of the usual one. Far below that, spins are frozen anyway."""
        own = temperatures[self.rows]
        return np.asarray(1 / np.maximum(own / (np.median(own) or 1), 0.1))

    def _label_loss(self, labels: Array, is_temperature: bool) -> float:
        if is_temperature:
            return fit(self.spins, [self._betas(labels) * field for field in self.fields]).loss
        places = np.unique(labels, return_inverse=True)[1][self.rows]
        slope = places / max(places.max(), 1) - 0.5
        return fit(self.spins, [*self.fields, slope, *(slope * field for field in self.fields)]).loss

    def best_match(self, matches: dict[str, Array], is_temperature: bool) -> str:
        """The first way to match labels to samples, unless the couplings follow another clearly better."""
        first = next(iter(matches))
        others = [way for way, labels in matches.items() if not np.array_equal(labels, matches[first])]
        if not others:
            return first
        losses = {way: self._label_loss(matches[way], is_temperature) for way in (first, *others)}
        # Blocks are far more usual than labels in turn, but of two equally long axes either is as likely.
        is_even = not first.startswith("in ")
        best, second = sorted(losses, key=losses.__getitem__)[:2]
        if is_even and losses[best] > losses[second] - FAINT:
            raise ValueError(f"its labels may run {best}, or {second}; give one for each sample")
        return best if is_even or losses[best] < losses[first] - CLEAR else first

    def _by_order(self, temperatures: Array) -> Array:
        """The same temperatures, with the lowest given to the most ordered samples."""
        values, places = np.unique(temperatures, return_inverse=True)
        own = places[self.rows]
        sums = [np.bincount(own, self.spins * field, len(values)) for field in self.fields]
        order = np.abs(sums).sum(axis=0) / np.maximum(np.bincount(own, minlength=len(values)), 1)
        return np.asarray(values[np.argsort(np.argsort(-order, kind="stable"))][places])

    def misplaced(self, temperatures: Array, usual: Array) -> tuple[int, float] | None:
        """If the labels fit clearly better in another order: a sample, and its better value."""
        loss = self._label_loss(temperatures, True)
        # An order that is chosen to fit gains up to a nat for each value by chance.
        margin = max(CLEAR + len(np.unique(usual)), _CLEAR_SHARE * loss)
        for labels in [usual] if temperatures is usual else [usual, temperatures]:
            other = self._by_order(labels)
            if self._label_loss(other, True) < loss - margin:
                worst = int(np.abs(other - usual).argmax())
                return worst, float(other[worst])
        return None

    def weigh(self, temperatures: Array) -> None:
        self.weights = self._betas(temperatures)

    def boundary(self) -> tuple[str, str]:
        """The boundary that fits best, and the evidence."""
        axes, fields = range(len(self.sides)), partial(self.probe.fields, self.sides)
        periodic = self._fit(self.fields)
        opened = self._fit(fields(axes), periodic)
        forms = {
            "helical": [fields(helix=axis) for axis in axes if len(axes) == 2],
            "open along one axis only": [fields([axis]) for axis in axes if len(axes) > 1],
        }
        odd = [(name, self._fit(way, periodic)) for name, ways in forms.items() for way in ways]
        name, best = min(odd, key=lambda named: named[1].loss, default=("open", opened))
        if opened.loss < best.loss + CLEAR:
            name, best = "open", opened
        rim = 2 * math.prod(self.sides.values()) / max(self.sides.values())
        # In a glass, couplings cancel, and those across the boundary may differ by chance.
        is_coupled = best.loss < (1 - _CLEAR_SHARE) * math.log(2) * len(self.spins)
        if is_coupled and (gain := best.lead(periodic, self.sites, rim)) > CLEAR:
            return name, f"it fits better than a periodic one, by {gain:.0f} nats"
        if (gain := periodic.lead(opened, self.sites, rim)) > CLEAR:
            return "periodic", f"it fits better than an open one, by {gain:.0f} nats"
        return "periodic", "assumed, since the spins do not tell"

    def diagonal(self) -> int:
        """1 or −1 if only the diagonal (1, 1) or (1, −1) is coupled like the axes, and otherwise 0."""
        square, rising, falling = self.fields[0] + self.fields[1], *self.fields[2:]
        # The remaining diagonal is free, since three sublattices couple it more strongly than any neighbour.
        fits = {
            0: self._fit([square, rising + falling]),
            1: self._fit([square + rising, falling]),
            -1: self._fit([square + falling, rising]),
        }
        best, second, _ = sorted(fits, key=lambda way: fits[way].loss)
        if best == 0 or fits[best].lead(fits[second], self.sites) > CLEAR / 2:
            return best
        # On a tiny lattice, only a single coupling for all neighbours is sharp enough.
        triangular = self._fit([square + (rising if best > 0 else falling)])
        rivals = self._fit([square]), self._fit([square + rising + falling])
        return best if all(triangular.lead(rival, self.sites) > CLEAR for rival in rivals) else 0
