"""The Hamiltonian behind thermal snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from .._base.checks import Reals, resolve_seed, whole_number
from .._base.display import Displayed
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..models import XY, Clock, Hamiltonian, Heisenberg, Lattice, Model, Potts, Space
from ..models.spins import Angles, Directions, Labels, Numbers, RealValues, UnitVectors
from ..models.terms import Product
from ..stats.estimates import Estimate
from ..stats.findings import Finding
from .conditionals import Conditionals, Fit
from .correlators import analysed_as, library
from .equilibrium import (
    SEARCH_WORK,
    joined,
    no_term_is_missing,
    stays_put,
    temperatures_fit,
    thermal_selection,
)
from .formula import sum_of_orbits
from .samples import FEWEST_GROUPS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The chance that noise gets some term selected, and that it then also confirms one.
_FALSE_SELECTION, _FALSE_CONFIRMATION = 0.05, 0.001
#: Spins times alternatives in the fit. They fix a coupling to about a thousandth.
_MOST_FITTED = 2**22
#: Candidates that join at a time, and the rounds of joining.
_JOINING, _MOST_ROUNDS = 3, 8
#: Spins that each coupling needs at the least.
_SPINS_PER_TERM = 100
_PAIR_MODELS: dict[type, Any] = {Labels: Potts, Directions: Clock, Angles: XY, UnitVectors: Heisenberg}


@dataclass(frozen=True, repr=False)
class Inference(Displayed):
    """What `infer_model` found.

    Attributes
    ----------
    couplings : dict
        From the offsets of each term, as for `Hamiltonian`, to its J, an `Estimate`.
    fits : bool or None
        Whether the data are in equilibrium with the result. None is undecided.
    evidence : str
        Why, or what would decide it.
    model : Model or None
        A `Hamiltonian`; for labels, angles and vectors, the model of that kind with those bonds. Two
        states count as −1 and +1. None if no term was found.
    """

    space: Space = field(compare=False)
    orbits: list[list[Product]]
    fit: Fit = field(compare=False)
    fits: bool | None
    evidence: str

    @property
    def coefficients(self) -> list[Estimate[float]]:
        return list(map(Estimate, self.fit.couplings.tolist(), self.fit.errors.tolist(), strict=True))

    @property
    def couplings(self) -> dict[Product, Estimate[float]]:
        pairs = zip(self.orbits, self.coefficients, strict=True)
        return {self.space.offsets_of(product): coupling for orbit, coupling in pairs for product in orbit}

    @property
    def model(self) -> Model | None:
        return model_with(self.space, self.orbits, self.fit.couplings)

    @property
    def hamiltonian(self) -> str:
        """The energy as a formula."""
        return (
            f"H = −Σ [{sum_of_orbits(self.space, self.orbits, self.coefficients, '[{}]')}]"
            if self.orbits
            else "no term"
        )

    def __str__(self) -> str:
        answer = {True: "The data are in equilibrium with it", False: "It does not fit", None: "Undecided"}[
            self.fits
        ]
        return f"{self.hamiltonian}\n{answer}: {self.evidence}."

    def __repr__(self) -> str:
        return f"<Inference: {self.hamiltonian}; fits: {self.fits}>"

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        couplings = [
            {"offsets": offsets, **coupling.to_dict()} for offsets, coupling in self.couplings.items()
        ]
        return {"couplings": couplings, "fits": self.fits, "evidence": self.evidence}

    def plot(self) -> "Figure":
        """Each set of terms, drawn on the lattice."""
        from ..plots import formula_figure

        return formula_figure(self)


def model_with(space: Space, orbits: Sequence[Sequence[Product]], couplings: Reals) -> Model | None:
    terms = {product: J for orbit, J in zip(orbits, couplings.tolist(), strict=True) for product in orbit}
    kind, own = analysed_as(space), space.lattice
    if terms and isinstance(kind, Numbers):
        return Hamiltonian(
            own, {space.offsets_of(product): J for product, J in terms.items()}, kind.states, space.channels
        )
    kinds = [own.kind, "triangular"] if own.is_square else [own.kind]
    for shells, lattice_kind in ((shells, name) for shells in (1, 2, 3) for name in kinds):
        if terms and space.channels is None and min(own.cells) > shells:
            lattice = Lattice(own.cells, lattice_kind, own.boundary, shells)
            if set(terms) <= set(lattice.bonds):
                by_type = np.array([terms.get(bond, 0.0) for bond in lattice.bonds])
                J = by_type[0] if np.ptp(by_type) == 0 else by_type[lattice.bond_types]
                model: Model = _PAIR_MODELS[type(kind)](
                    lattice, *([len(kind.states)] if kind.states else []), J=J
                )
                return model
    return None


@one_blas_thread
def infer_model(
    data: Snapshots,
    *,
    window: int | None = None,
    max_sites: int = 4,
    max_terms: int = 12,
    seed: int | None = 0,
) -> Inference:
    """Learn the terms of a Hamiltonian and their couplings from thermal snapshots, by pseudo-likelihood.

    Terms are selected on half of the chains, confirmed on the other half, and then fitted to all. The
    data are then tested for equilibrium with the result.

    Parameters
    ----------
    data : Snapshots
        With the one parameter "T", which may have a single value. Any model that they have is ignored.
    window, max_sites, max_terms, seed
        As for `find_formula`.

    Examples
    --------
    >>> import phaserust as pr
    >>> found = infer_model(pr.sample(pr.J1J2(10, J2=-0.3), [2.0, 3.0], 2000, seed=0))
    >>> found.fits, [round(coupling.value, 1) for coupling in found.couplings.values()]
    (True, [1.0, 1.0, -0.3, -0.3])
    """
    data, seed = _thermal(data), resolve_seed(seed)
    space, orbits = data.space, library(data.space, window, max_sites)
    if whole_number("max_terms", max_terms) > 12 and max_terms * _SPINS_PER_TERM > len(data) * space.n_sites:
        raise ValueError(
            f"max_terms = {max_terms} needs {max_terms * _SPINS_PER_TERM:,} spins, "
            f"but there are {len(data) * space.n_sites:,}"
        )
    products = [product for orbit in orbits for product in orbit]
    selection, betas = thermal_selection(data, _MOST_FITTED, seed)

    def conditionals(places: Any) -> Conditionals:
        return Conditionals(
            space,
            data.configurations[selection.rows[places]],
            betas[places],
            selection.groups[places],
            products,
        )

    if len(np.unique(selection.groups)) < 2 * FEWEST_GROUPS:
        needs = f"selecting and confirming terms needs {2 * FEWEST_GROUPS} independent chains or samples"
        return Inference(space, [], Fit(np.empty(0), np.empty((0, 0)), 0.0), None, needs)
    # The search tries every product, so it looks at fewer samples than a fit does.
    searched = max(len(betas) // 16, SEARCH_WORK // (len(products) * space.n_sites))
    halves = [selection.half(confirming) for confirming in (False, True)]
    chosen, fit = _select(conditionals(halves[0][:: 1 + len(halves[0]) // searched]), orbits, max_terms)
    confirming = conditionals(halves[1])
    while chosen:
        again = confirming.fit(chosen, fit.couplings)
        strengths = again.couplings * np.sign(fit.couplings) / again.errors
        if strengths.min() >= -ndtri(_FALSE_CONFIRMATION):
            break
        chosen.pop(int(strengths.argmin()))
        fit = fit._replace(couplings=np.delete(fit.couplings, strengths.argmin()))
    everything = conditionals(slice(None))
    fit, tested = (
        everything.fit(chosen, fit.couplings),
        conditionals(halves[1][:: 1 + len(halves[1]) // searched]),
    )
    return Inference(space, chosen, fit, *_fits(everything, tested, chosen, fit, orbits, seed))


def _thermal(data: Snapshots) -> Snapshots:
    if not isinstance(data, Snapshots):
        raise TypeError(f"data must be Snapshots or a Dataset, not {type(data).__name__}")
    if list(data.parameters) != ["T"] or data.axes["T"][0] < 0:
        raise ValueError(
            'data must have the one parameter "T", a temperature that is not negative, '
            f"but have {data.extent}; "
            "at a single temperature, T = 1 gives the couplings in units of it"
        )
    if data.lattice.kind == "graph" or isinstance(data.geometry.spins, RealValues):
        raise ValueError(
            "data must hold discrete spins, "
            "angles or unit vectors on a regular lattice; on a graph, use IsingMachine"
        )
    return data.without_model() if data.model else data


def _select(samples: Conditionals, orbits: list[list[Product]], most: int) -> tuple[list[list[Product]], Fit]:
    """Adds the terms that the samples ask for, and drops those that later ones have made needless."""
    needed, chosen = -ndtri(_FALSE_SELECTION / (2 * len(orbits))), list[list[Product]]()
    fit, seen = samples.fit(chosen), set[frozenset[Product]]()
    for _ in range(_MOST_ROUNDS):
        scores = np.abs(samples.scores(samples.total_gains(chosen, fit.couplings), orbits))
        asked = [index for index in np.flatnonzero(scores > needed) if orbits[index] not in chosen]
        # In an ordered phase all terms move together, so the simplest get their chance beside the strongest.
        joining = dict.fromkeys(
            [*asked[:_JOINING], *sorted(asked, key=lambda index: -scores[index])[:_JOINING]]
        )
        if not joining:
            break
        chosen = chosen + [orbits[index] for index in joining]
        fit = samples.fit(chosen, np.r_[fit.couplings, np.zeros(len(joining))])
        while chosen and (
            (strengths := np.abs(fit.couplings) / fit.errors).min() < needed or len(chosen) > most
        ):
            chosen.pop(int(strengths.argmin()))
            fit = samples.fit(chosen, np.delete(fit.couplings, strengths.argmin()))
        if (state := frozenset(orbit[0] for orbit in chosen)) in seen:
            break
        seen.add(state)
    order = sorted(range(len(chosen)), key=lambda index: orbits.index(chosen[index]))
    return [chosen[index] for index in order], fit._replace(couplings=fit.couplings[order])


def _fits(
    everything: Conditionals,
    some: Conditionals,
    chosen: list[list[Product]],
    fit: Fit,
    orbits: list[list[Product]],
    seed: int,
) -> Finding:
    if not chosen:
        return Finding(
            None,
            "no term was confirmed: the samples are frozen, too few or uncorrelated; "
            "more of them, near a transition, would show terms",
        )
    findings = [
        temperatures_fit(everything, everything.total_gains(chosen, fit.couplings)),
        no_term_is_missing(
            some, some.total_gains(chosen, fit.couplings), [orbit for orbit in orbits if orbit not in chosen]
        ),
    ]
    model = model_with(everything.space, chosen, fit.couplings)
    if model is not None and all(finding.answer for finding in findings):
        findings.append(
            stays_put(model, some, float(np.linalg.norm(fit.errors) / np.abs(fit.couplings).max()), seed)
        )
    return joined(findings)
