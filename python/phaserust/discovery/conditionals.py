"""Each spin of thermal snapshots, given all the others, under a sum of local terms."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._base.checks import Array, Reals
from ..models import Model, PairModel, Space
from ..models.spins import Discrete
from ..models.terms import Product
from ..stats.estimates import group_sums
from ..stats.pseudo_likelihood import Columns, loss_and_chances, maximise
from .correlators import Patchwork, components, is_scalar

#: A continuous spin is set against its rotations by multiples of this share of a turn. That is a
#: conditional distribution too, so the fit stays exact.
_ROTATIONS = 8
#: In nats, for a coupling as large as the temperature. It only keeps frozen samples from diverging.
_RIDGE = 1e-2


def alternative_count(space: Space) -> int:
    return (len(space.spins.states) or _ROTATIONS) - 1


class Fit(NamedTuple):
    couplings: Reals
    covariance: Reals
    #: Minus the log-pseudo-likelihood.
    loss: float

    @property
    def errors(self) -> Reals:
        return np.sqrt(np.diag(self.covariance))


class Conditionals:
    """Samples with their inverse temperatures and independent groups.

    A variable is one spin of one sample.
    """

    def __init__(
        self, space: Space, spins: Array, betas: Reals, groups: Array, products: Iterable[Product]
    ) -> None:
        self.space, self.betas, self.groups = space, betas, groups
        self.patchwork = Patchwork(space, spins, products)
        self._changes: dict[int, Array] = {}
        self._columns: dict[tuple[Product, ...], Array] = {}

    def changes(self, power: int) -> Array:
        """``[alternative, component, site of the cell, *cells, sample]``: 1/T times the change of the spin's
        power.
        """
        if power not in self._changes:
            kind, spins = self.patchwork.kind, self.patchwork.spins
            own = components(kind, spins)
            if isinstance(kind, Discrete):
                table, places = components(kind, kind.values).astype(np.float32) ** power, kind.indices(spins)
                steps = [np.roll(table, -shift, axis=0) - table for shift in range(1, len(table))]
                changes = [step.take(places, axis=0) for step in steps]
            else:
                angles = 2 * np.pi * np.arange(1, _ROTATIONS) / _ROTATIONS
                changes = [
                    own @ (_rotation(angle, own.shape[-1]) - np.eye(own.shape[-1], dtype=np.float32))
                    for angle in angles
                ]
            joined = np.stack(changes).reshape(
                len(changes), len(spins), *self.space.cells, self.space.per_cell, -1
            )
            self._changes[power] = np.multiply(
                np.moveaxis(joined, (-1, -2, 1), (1, 2, -1)), self.betas.astype(np.float32), order="C"
            )
        return self._changes[power]

    def _gains(self, fields: dict[tuple[int, int], Array]) -> Array:
        gains = np.zeros(
            (alternative_count(self.space), self.space.per_cell, *self.space.cells, len(self.betas)),
            np.float32,
        )
        for (site, power), field in fields.items():
            gains[:, site] += np.einsum(
                "ac...,c...->a...", self.changes(power)[:, :, site], field.astype(np.float32)
            )
        return gains.reshape(len(gains), -1)

    def column(self, orbit: Sequence[Product]) -> Array:
        """``[alternative, variable]``: the gains under these terms with unit coupling."""
        if tuple(orbit) not in self._columns:
            self._columns[tuple(orbit)] = self._gains(self.patchwork.fields(orbit))
        return self._columns[tuple(orbit)]

    def model_gains(self, model: Model) -> Array:
        """The same under a whole model, whose products the samples must have been laid out for."""
        if not isinstance(model, PairModel):
            terms = (model.products or {}).items()
            return np.asarray(
                sum(np.float32(J) * self._gains(self.patchwork.fields([product])) for product, J in terms)
            )
        edges, sites, kind = model.lattice.edges, model.n_sites, self.patchwork.kind
        bonds = sparse.csr_array(
            (np.broadcast_to(model.J, len(edges)).astype(np.float32), edges.T), (sites, sites)
        )
        values = components(kind, self.patchwork.spins).reshape(len(self.betas), sites, -1)
        fields = (bonds + bonds.T) @ np.moveaxis(values, 0, -1).reshape(sites, -1).astype(
            np.float32
        ) + np.float32(model.h)
        by_site = np.moveaxis(
            fields.reshape(*self.space.cells, self.space.per_cell, -1, len(self.betas)), (-3, -2), (0, 1)
        )
        return self._gains({(site, 1): field for site, field in enumerate(by_site)})

    def by_sample(self, values: Array) -> Reals:
        """``[..., variable]`` summed into ``[..., sample]``."""
        return np.asarray(
            values.reshape(*values.shape[:-1], -1, len(self.betas)).sum(axis=-2, dtype=np.float64)
        )

    def fit(self, orbits: Sequence[Sequence[Product]], start: Reals | None = None) -> Fit:
        """With sandwich errors over the groups."""
        if not orbits:
            return Fit(
                np.empty(0),
                np.empty((0, 0)),
                self.space.n_sites * len(self.betas) * np.log(1 + alternative_count(self.space)),
            )
        design, unit = Columns(np.stack([self.column(orbit) for orbit in orbits])), self.betas.mean()
        design.columns /= np.float32(unit)
        found, loss = maximise(design, np.zeros(len(orbits)) if start is None else start * unit, _RIDGE)
        chances = loss_and_chances(design.gains(found))[1]
        inverse = np.linalg.inv(design.information(chances) + _RIDGE * np.eye(len(orbits)))
        sums = group_sums(self.by_sample(design.expected(chances)).T, self.groups)[0]
        sandwich = inverse @ (sums.T @ sums) @ inverse * len(sums) / max(1, len(sums) - len(orbits))
        # Samples in which nothing happens have no scatter, and yet they fix nothing.
        covariance = sandwich + np.diag(np.maximum(np.diag(inverse) / 2 - np.diag(sandwich), 0))
        return Fit(found / unit, covariance / unit**2, loss)

    def total_gains(self, orbits: Sequence[Sequence[Product]], couplings: Reals) -> Array:
        gains = np.zeros((alternative_count(self.space), self.space.n_sites * len(self.betas)), np.float32)
        for orbit, coupling in zip(orbits, couplings, strict=True):
            gains += np.float32(coupling) * self.column(orbit)
        return gains

    def scores(self, gains: Array, orbits: Sequence[Sequence[Product]]) -> Reals:
        """For each orbit, the standard deviations by which the samples ask for it, beyond these gains."""
        chances = loss_and_chances(gains.copy())[1].reshape(
            len(gains), self.space.per_cell, *self.space.cells, -1
        )
        residuals: dict[int, Array] = {}
        sums = np.zeros((len(self.betas), len(orbits)))
        for index, orbit in enumerate(orbits):
            for (site, power), field in self.patchwork.fields(orbit).items():
                if power not in residuals:
                    residuals[power] = np.einsum("ac...,a...->c...", self.changes(power), chances)
                flat = (
                    array.reshape(-1, len(self.betas))
                    for array in (residuals[power][:, site], field.astype(np.float32))
                )
                sums[:, index] -= np.einsum("vn,vn->n", *flat)
        totals = group_sums(sums, self.groups)[0]
        # One spin that went the other way changes a score by about this much.
        floor = (2 * self.betas.mean()) ** 2 * 4 if is_scalar(self.patchwork.kind) else self.betas.mean() ** 2
        return np.asarray(totals.sum(axis=0) / np.sqrt(len(totals) * totals.var(axis=0) + floor))


def _rotation(angle: float, size: int) -> Array:
    matrix = np.eye(size, dtype=np.float32)
    matrix[:2, :2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return matrix
