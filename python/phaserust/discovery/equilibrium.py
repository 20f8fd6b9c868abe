"""Whether snapshots are in equilibrium with a model, at the temperatures that they are labelled with."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr

from .._base.checks import Array, Reals, child_seed
from .._base.threads import one_blas_thread
from ..data.snapshots import Snapshots
from ..models import Model
from ..models.terms import Product
from ..sampling import Chains
from ..stats.estimates import group_sums
from ..stats.findings import Finding
from ..stats.pseudo_likelihood import Columns, loss_and_chances
from .conditionals import Conditionals, alternative_count
from .correlators import library
from .samples import FEWEST_GROUPS, Selection, select

#: For each of the three tests, the chance that it rejects samples that are in equilibrium.
FALSE_ALARM = 5e-4
#: Temperatures are often written with three digits, so a misfit of this share counts as none.
_ROUNDING = 0.005
_MOST_TEMPERATURES = 24
#: Spins times alternatives that the check of a stated model looks at, and the fewest samples.
_MOST_CHECKED, _FEWEST_SAMPLES = 2**20, 400
#: Spins times products that the search for a missing term looks at.
SEARCH_WORK = 2**27
#: Steps of the model's own dynamics, under which samples must not drift. A few clusters remove a wall.
_STEPS = 20
#: With less information than this on 1/T, in units of its square, the samples cannot show a factor of two.
_LEAST_INFORMATION = 100.0


def thermal_selection(data: Snapshots, work: int, seed: int) -> tuple[Selection, Reals]:
    """Some samples at positive temperatures, and their inverse temperatures."""
    rows, groups, confirms = select(data, work // alternative_count(data.space), _FEWEST_SAMPLES, seed)
    warm = data.parameters["T"][rows] > 0
    return Selection(rows[warm], groups[warm], confirms[warm]), 1 / data.parameters["T"][rows[warm]]


def _stretches(betas: Reals) -> Array:
    places = np.unique(betas, return_inverse=True)[1]
    counts, most = np.bincount(places), int(np.clip(len(betas) // FEWEST_GROUPS, 1, _MOST_TEMPERATURES))
    return np.asarray(
        np.unique((np.cumsum(counts) - counts) * most // len(betas), return_inverse=True)[1][places]
    )


def _misfits(values: Array, groups: Array, stretches: Array, least_variance: Array, slack: Array) -> Reals:
    """For each stretch, how far the sum of its values is from zero, as a standard normal number."""
    scores = np.zeros(stretches.max() + 1)
    for stretch in range(len(scores)):
        sums = group_sums(values[stretches == stretch], groups[stretches == stretch])[0]
        scatter = len(sums) * sums.var(ddof=1) if len(sums) > 1 else np.inf
        variance = max(scatter, least_variance[stretch]) + slack[stretch] ** 2
        if variance > 0:
            ratio = sums.sum() / np.sqrt(variance)
            scores[stretch] = -np.sign(ratio) * ndtri(max(stdtr(max(len(sums) - 1, 1), -abs(ratio)), 1e-300))
    return scores


def _passes(scores: Reals) -> bool:
    """Against a misfit that is spread over many stretches, and against one of one sign in all."""
    spread, shared = chdtrc(len(scores), scores @ scores), chdtrc(1, scores.sum() ** 2 / len(scores))
    return bool(min(spread, shared) > FALSE_ALARM / 2)


def temperatures_fit(samples: Conditionals, gains: Array) -> Finding:
    """Whether the 1/T that the spins show follows the labels."""
    design, chances = Columns(gains[None]), loss_and_chances(gains.copy())[1]
    expected, stretches = design.expected(chances)[0], _stretches(samples.betas)
    information = np.bincount(stretches, samples.by_sample((chances * gains**2).sum(axis=0) - expected**2))
    scores = _misfits(
        -samples.by_sample(expected), samples.groups, stretches, 2 * information, _ROUNDING * information
    )
    if not _passes(scores):
        worst = int(np.abs(scores).argmax())
        temperature = 1 / samples.betas[stretches == worst].mean()
        kind = "colder" if scores[worst] > 0 else "hotter"
        return Finding(
            False,
            f"at T = {temperature:.3g} the spins look {kind} than that, "
            f"by {abs(scores[worst]):.0f} standard deviations",
        )
    if information.sum() < _LEAST_INFORMATION:
        return Finding(
            None,
            "the samples are too few or too nearly frozen to show a temperature; "
            "that needs more of them, or hotter ones",
        )
    return Finding(
        True,
        "the temperatures that the spins show follow the labels "
        f"to {1 / np.sqrt(information.sum() / 2) + _ROUNDING:.1%}",
    )


def no_term_is_missing(samples: Conditionals, gains: Array, orbits: Sequence[Sequence[Product]]) -> Finding:
    scores, groups = samples.scores(gains, orbits), len(np.unique(samples.groups))
    if not orbits or 2 * len(orbits) * stdtr(groups - 1, -np.abs(scores).max()) > FALSE_ALARM:
        return Finding(True, f"none of {sum(map(len, orbits))} local terms is missing")
    worst = int(np.abs(scores).argmax())
    name = samples.space.name_of(orbits[worst][0]).replace("_", " ")
    return Finding(
        False,
        f"the spins ask for another coupling of the {name}, by {abs(scores[worst]):.0f} standard deviations",
    )


def stays_put(model: Model, samples: Conditionals, doubt: float, seed: int) -> Finding:
    """Whether the energy keeps its mean under the model's own dynamics. `doubt` is the relative error of the
    couplings.

    Spins can be in equilibrium with their neighbours while a domain wall is not.
    """
    order = np.argsort(samples.betas, kind="stable")
    betas, groups, stretches = samples.betas[order], samples.groups[order], _stretches(samples.betas[order])
    chains = Chains(model, 1 / betas, len(betas), samples.patchwork.spins[order], child_seed(seed, 0))
    before = chains.observable("energy") * model.n_sites * betas
    chains.advance(_STEPS, "auto")
    after = chains.observable("energy") * model.n_sites * betas
    places, counts = np.unique(betas, return_inverse=True, return_counts=True)[1:]
    deviations = after - (np.bincount(places, after) / counts)[places]
    # The variance of E/T says how far its mean moves if the couplings are a little off.
    variance = np.bincount(stretches, np.where(counts[places] > 1, deviations**2, (after - before) ** 2 / 2))
    scores = _misfits(
        before - after, groups, stretches, np.zeros_like(variance), np.hypot(doubt, _ROUNDING) * variance
    )
    if chdtrc(len(scores), scores @ scores) > FALSE_ALARM:
        return Finding(True, "the energy stays put under the model's own dynamics")
    worst = int(np.abs(scores).argmax())
    return Finding(
        False,
        f"at T = {1 / betas[stretches == worst].mean():.3g} the "
        f"energy {'falls' if scores[worst] > 0 else 'rises'} under "
        f"the model's own dynamics, by {abs(scores[worst]):.0f} standard deviations",
    )


def joined(findings: Sequence[Finding]) -> Finding:
    """The first no, or else the first undecided, or else yes with all the evidence."""
    for answer in (False, None):
        if found := next((finding for finding in findings if finding.answer is answer), None):
            return found
    return Finding(True, "; ".join(finding.evidence for finding in findings))


@one_blas_thread
def check_model(data: Snapshots, model: Model, seed: int) -> Finding:
    """Whether the data bear a stated model out."""
    orbits = library(data.space)
    products = [product for orbit in orbits for product in orbit]
    (rows, groups, _), betas = thermal_selection(
        data, min(_MOST_CHECKED, SEARCH_WORK // max(1, len(products))), seed
    )
    if len(np.unique(groups)) < FEWEST_GROUPS:
        return Finding(
            None,
            f"testing a model needs {FEWEST_GROUPS} independent chains or samples at positive temperatures",
        )
    samples = Conditionals(
        data.space, data.configurations[rows], betas, groups, [*products, *(model.products or {})]
    )
    if samples.patchwork.kind != model.spins:
        # The check takes the spins as the model has them, and not as their symmetry suggests.
        samples = Conditionals(
            model.geometry, data.configurations[rows], betas, groups, [*products, *(model.products or {})]
        )
    gains = samples.model_gains(model)
    local = joined([temperatures_fit(samples, gains), no_term_is_missing(samples, gains, orbits)])
    return local if local.answer is False else joined([local, stays_put(model, samples, 0.0, seed)])
