"""What a reader of the scores has to know, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from scaling.arrays import Bools, Ints
from scaling.inference.bootstrap import FEWEST_OBSERVERS, Resamples
from scaling.inference.intervals import Uncertainty
from scaling.keys import name, some
from scaling.model.fitting import ANCHORED, UNSCALED, Fit, strong_components
from scaling.model.observations import ANONYMOUS

NOT_CONVERGED = (
    "The fit did not converge, so its scores are not to be used. "
    "Use the default prior, or collect more comparisons."
)
NOT_JUDGED = "Not judged, or only by observers without weight, so without a score: {}."
_NOT_JUDGED = "not judged yet, or only by observers without weight"
_RATED_ONLY = "only rated, and no comparisons give its ratings a JOD unit"
_INFINITE = "won or lost every comparison, which this prior takes for an infinite distance"


@dataclass(frozen=True)
class Diagnostic:
    """A warning about a result: `code` is stable, for programs, and `message` is for people."""

    code: str
    message: str


def unscaled_reasons(fit: Fit) -> NDArray[np.str_]:
    """Say in words why each condition has no JOD; "" where it has one."""
    data = fit.observations
    has_jod = fit.component[: data.size] != UNSCALED
    cases = [has_jod, data.comparison_counts > 0, data.rating_counts > 0]
    return np.select(cases, ["", _INFINITE, _RATED_ONLY], _NOT_JUDGED)


def diagnose(fit: Fit, uncertainty: Uncertainty, resamples: Resamples | None) -> list[Diagnostic]:
    """List the warnings that a fit deserves: of convergence, links, references, ratings and observers."""
    return [
        *_of_the_run(fit, resamples),
        *_of_components(fit),
        *_of_references(fit, uncertainty),
        *_of_one_sided_results(fit),
        *(_of_unlinked_ratings(fit, scale) for scale in np.flatnonzero(~fit.linked).tolist()),
        *_of_linked_ratings(fit, uncertainty),
        *_of_observers(fit, uncertainty),
    ]


def _estimated(fit: Fit) -> Bools:
    """Mark the conditions that have a score and are not references."""
    return np.isfinite(fit.jod) & ~fit.observations.is_reference


def _of_the_run(fit: Fit, resamples: Resamples | None) -> Iterator[Diagnostic]:
    """Warn of no convergence, of conditions that are unjudged or unlisted, and of an unused bootstrap."""
    data = fit.observations
    if not fit.solution.converged:
        yield Diagnostic("not-converged", NOT_CONVERGED)
    unjudged = (data.comparison_counts + data.rating_counts == 0) & ~data.is_reference
    if not len(data.pairs.count) and not len(data.summaries.n):
        yield Diagnostic("no-data", "There are no judgments of two different conditions, and no ratings.")
    elif unjudged.any():
        yield Diagnostic("not-judged", NOT_JUDGED.format(some(data.names(unjudged))))
    if data.unlisted:
        missing = some(data.names(np.arange(data.size - data.unlisted, data.size)))
        yield Diagnostic(
            "unlisted", f"Judged, but not in the conditions table: {missing}. Check the spelling in both."
        )
    if resamples and (kept := _estimated(fit) & ~resamples.trusted[: data.size]).any():
        names = some(data.names(kept))
        yield Diagnostic(
            "not-resampled",
            f"The bootstrap needs {FEWEST_OBSERVERS} observers or more for a content, and links that rest "
            f"on more than a few or unanimous answers. These keep their usual intervals: {names}.",
        )


def _of_components(fit: Fit) -> Iterator[Diagnostic]:
    """Warn of scores that nothing connects to a reference, or to each other."""
    data = fit.observations
    component = fit.component[: data.size]
    unanchored = int(component.max(initial=ANCHORED))
    anchored = bool((component == ANCHORED).any())
    if unanchored and not data.is_reference.any():
        yield Diagnostic(
            "no-reference",
            "No condition is marked as a reference, so scores are centred on 0. "
            "Name the reference to measure from it.",
        )
    elif unanchored:
        yield Diagnostic(
            "not-anchored",
            f"No chain of comparisons leads from a reference to {some(data.names(component > ANCHORED))}. "
            "Their scores are centred on 0 and say nothing about their distance from a reference. "
            "Compare some of them with the reference, or with conditions that were.",
        )
    if unanchored + anchored > 1:
        labels, firsts, sizes = np.unique(component, return_index=True, return_counts=True)
        parts = [
            f"{label} ({size:,} with {name(data.keys[first])})"
            for label, first, size in zip(labels, firsts, sizes, strict=True)
            if label != UNSCALED
        ]
        yield Diagnostic(
            "components",
            f"The conditions fall into {len(parts):,} components that nothing links: {some(parts, 3)}. "
            "Differences between components are unknown; compare scores only within one.",
        )


def _of_references(fit: Fit, uncertainty: Uncertainty) -> Iterator[Diagnostic]:
    """Warn of signs that the choices were read the wrong way round, or that a reference is not one."""
    data, pairs = fit.observations, fit.observations.pairs
    anchored = _estimated(fit) & (fit.component[: data.size] == ANCHORED)
    half_width = uncertainty.unknowns.half_width()[: data.size]
    above, below = (anchored & (sign * fit.jod > half_width) for sign in (1, -1))
    if above.sum() > max(below.sum(), anchored.sum() / 4):
        yield Diagnostic(
            "above-reference",
            f"{above.sum():,} of {anchored.sum():,} conditions score clearly above the reference. Unless "
            "they are improvements on it, check the reference, and whether the choices name the worse side.",
        )
    both = pairs.take(data.is_reference[pairs.first] & data.is_reference[pairs.second])
    fewer = np.minimum(both.wins, both.count - both.wins)
    p = 2 * betainc(both.count - fewer, fewer + 1, 0.5)  # The binomial test, which here takes half votes.
    unlike = both.take((p * len(p) < 0.01) & (fewer < both.count / 4))
    if len(unlike.count):
        names = [" and ".join(data.names(pair)) for pair in np.column_stack([unlike.first, unlike.second])]
        yield Diagnostic(
            "references-differ",
            f"References are all fixed at 0, but observers put these over 1 JOD apart: {some(names, 3)}. "
            "Check that each is a reference.",
        )


def _of_one_sided_results(fit: Fit) -> Iterator[Diagnostic]:
    """Name the smaller side of each cut across which every judgment went the same way."""
    data, pairs = fit.observations, fit.observations.pairs
    label = strong_components(data, fit.linked)
    one_way = label[pairs.first] != label[pairs.second]
    cut = pairs.take(one_way)
    winners, losers = np.where(cut.wins > 0, [cut.first, cut.second], [cut.second, cut.first])
    size = np.bincount(label)[label]
    named_winners = size[winners] <= size[losers]
    won, lost = np.isin(label, label[winners]), np.isin(label, label[losers])
    unbeaten = np.isin(label, label[winners[named_winners]]) & ~lost
    winless = np.isin(label, label[losers[size[losers] <= size[winners]]]) & ~won
    rest = np.isin(label, label[np.where(named_winners, winners, losers)]) & ~unbeaten & ~winless
    consequence = (
        f"With the prior '{fit.prior}' such a distance can be infinite, and is then left unknown. "
        "The default prior gives a finite score."
        if not fit.used_pairs[one_way].all()
        else "The data give only a least distance: the score rests on the prior, and the far end of its "
        "interval is no real limit. Compare with conditions of closer quality."
    )
    for code, chosen, what in (
        ("unbeaten", unbeaten, "Never lost to the other conditions"),
        ("winless", winless, "Never won against the other conditions"),
        ("one-sided", rest, "Linked to the other conditions only by unanimous results"),
    ):
        if chosen.any():
            yield Diagnostic(code, f"{what}: {some(data.names(chosen))}. {consequence}")


def _scale_name(fit: Fit, scale: int) -> str:
    label = fit.observations.rating_scales[scale]
    return f"The ratings of '{label}'" if label else "The ratings"


def _of_unlinked_ratings(fit: Fit, scale: int) -> Diagnostic:
    """Say why a rating scale was left out of the fit, and which comparisons would bring it in."""
    data = fit.observations
    summaries = data.summaries.take(data.summaries.scale == scale)
    if not fit.standardisation.varies[scale]:
        return Diagnostic(
            "unlinked-ratings", f"{_scale_name(fit, scale)} do not vary, so they were not used."
        )
    cause = "no comparisons involve their conditions"
    if data.comparison_counts.any():
        cause += f" (compared ones have names such as {name(data.keys[data.comparison_counts.argmax()])})"
    if data.comparison_counts[summaries.condition].any():
        cause = "the comparisons so far do not show how far apart their conditions are"
    pairs = "; ".join(
        " with ".join(data.names(pair))
        for pair in _pairs_to_collect(fit, summaries.condition[np.argsort(summaries.mean)])
    )
    return Diagnostic(
        "unlinked-ratings",
        f"{_scale_name(fit, scale)} have no JOD unit and were not used: {cause}. "
        f"Collect comparisons over their whole range, such as {pairs}.",
    )


def _pairs_to_collect(fit: Fit, ranked: Ints) -> list[Ints]:
    """Suggest pairs that would link a rating scale, given its conditions in the order of their ratings.

    Steps along the range give the JOD unit, and a pair with a reference gives the zero.
    """
    data = fit.observations
    stops = ranked[np.unique(np.linspace(0, len(ranked) - 1, 4).round().astype(int))]
    pairs = list(np.column_stack([stops[:-1], stops[1:]]))
    references = np.flatnonzero(data.is_reference)
    for end in stops[[0, -1]]:
        if len(references) and not data.is_reference[end]:
            pairs.append(
                np.array([end, references[np.argmax(data.content[references] == data.content[end])]])
            )
    return pairs


def _of_linked_ratings(fit: Fit, uncertainty: Uncertainty) -> Iterator[Diagnostic]:
    """Warn of ratings whose noise is not measured, or that disagree with the comparisons."""
    summaries = fit.observations.summaries
    for scale in np.flatnonzero(fit.linked).tolist():
        if not summaries.freedom[summaries.scale == scale].any():
            yield Diagnostic(
                "bare-means",
                f"{_scale_name(fit, scale)} have one value for each condition, so their noise was estimated "
                "from how well they agree with the comparisons. Single ratings, or sd and n, are surer.",
            )
        if (excess := uncertainty.rating_excess[scale]) > 1.5:
            yield Diagnostic(
                "ratings-disagree",
                f"{_scale_name(fit, scale)} stray from a straight line through the comparisons "
                f"{np.sqrt(excess):.1f} times as far as their noise explains. The two kinds of judgment may "
                "measure different things; the standard errors were widened for it.",
            )


def _of_observers(fit: Fit, uncertainty: Uncertainty) -> Iterator[Diagnostic]:
    """Warn if the intervals could not allow for differences between observers, or were widened for them."""
    data = fit.observations
    estimated = _estimated(fit)
    if not estimated.any():
        return
    widening = np.sqrt(np.median(uncertainty.ratio[: data.size][estimated]))
    if len(data.observers) < 2:
        yield Diagnostic(
            "no-observers",
            "There is one observer, so the intervals speak of that person alone."
            if data.observers and (data.comparisons.observer != ANONYMOUS).all()
            else "The tables do not tell observers apart, so the intervals take all judgments as "
            "independent.",
        )
    elif widening > 1.15:
        yield Diagnostic(
            "observers-differ",
            "Observers disagree more than chance explains; "
            f"standard errors are about {widening - 1:.0%} larger for it.",
        )
