"""Cross-validation: scale without some pairs, then predict how people chose in them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, Ints, dense_ranks
from scaling.keys import KEY
from scaling.model.fitting import fit
from scaling.model.observations import Observations, Pairs
from scaling.model.thurstone import choice_probability, probit
from scaling.numbering import side_by_side
from scaling.validation.agreement import (
    accuracy,
    lead_interval,
    ranked_rightly,
    share_interval,
    srocc,
    srocc_interval,
)
from scaling.validation.subsets import dataset_names, differences, with_pairs

METHOD_NAMES = {
    "jod": "Merged scale",
    "metric": "Metric alignment",
    "naive": "Naive rescaling",
    "multi_task": "Multi-task network",
}
DISTANCE_EDGES_JOD = (0, 0.25, 0.5, 1, 1.5, 2, np.inf)
SUMMARY = ["method", "pairs", "srocc", "srocc_low", "srocc_high", "accuracy", "lead_low", "lead_high"]
BY_DISTANCE = ["method", "from_jod", "to_jod", "pairs", "accuracy", "accuracy_low", "accuracy_high"]
BY_DATASETS = ["dataset_a", "dataset_b", "pairs", "judgments", "srocc", "srocc_low", "srocc_high", "accuracy"]
_SIMULATED_ROUNDS = 20


@dataclass(frozen=True)
class CrossValidation:
    """How well the scale, and each baseline, predicts pairs that it was not fitted to.

    The methods are `jod` (the merged scale) and, where they can be had, the baselines `metric`, `multi_task`
    and `naive`.

    Attributes
    ----------
    pairs : pandas.DataFrame
        Every held-out pair with its fold, judgments, `rate` of choices for a, and each method's score of a
        minus that of b; NaN where a method has none.
    summary : pandas.DataFrame
        SROCC and accuracy of each method, all on the pairs that every method predicts. `lead_low` and
        `lead_high` bound the SROCC by which `jod` leads that method.
    by_distance : pandas.DataFrame
        Accuracy by predicted distance. A baseline has no JOD unit, so its pairs are sorted by its own
        distances into bins of the same sizes.
    by_datasets : pandas.DataFrame
        The merged scale's SROCC and accuracy for each two datasets.
    srocc_if_exact : float
        The SROCC to expect from so few judgments a pair if the scores had no error.
    log_loss : float
        The mean negative log-likelihood of a held-out judgment; guessing gives 0.693.
    """

    pairs: pd.DataFrame
    summary: pd.DataFrame
    by_distance: pd.DataFrame
    by_datasets: pd.DataFrame
    srocc_if_exact: float
    log_loss: float


def assign_folds(
    observations: Observations, pairs: Pairs, rank: Ints, folds: int, rng: np.random.Generator
) -> Ints:
    """Give each pair a random fold, from 0, so that the pairs between each two datasets are spread evenly.

    `rank` orders the pairs, as `DataOrder` does.
    """
    couple = np.sort(observations.dataset[[pairs.first, pairs.second]], axis=0)
    first_of_couple = pd.Series(rank).groupby(list(couple)).transform("min")
    fold = np.empty(len(rank), np.int64)
    fold[np.lexsort((rng.random(len(rank))[dense_ranks(rank)], first_of_couple))] = (
        np.arange(len(rank)) % folds
    )
    return fold


def predict_held_out(
    observations: Observations, tested: Bools, fold: Ints, step: Callable[[], None]
) -> Floats:
    """Predict each `tested` pair's difference in JOD from a fit without the pairs of its fold.

    `fold` and the result have an element for each tested pair; the result is NaN where nothing else connects
    the two conditions. `step` is called after each fit.
    """
    pairs, predicted = observations.pairs.take(tested), np.full(len(fold), np.nan)
    for number in np.unique(fold):
        kept = ~tested
        kept[tested] = fold != number
        # A cold start: scores from a fit that saw these pairs must have no way in.
        fitted = fit(with_pairs(observations, kept))
        predicted[fold == number] = differences(fitted, pairs.take(fold == number))
        step()
    return predicted


def score_predictions(
    observations: Observations,
    pairs: Pairs,
    rank: Ints,
    fold: Ints,
    predicted: dict[str, Floats],
    rng: np.random.Generator,
) -> CrossValidation:
    """Compare each method's `predicted` differences with the choices made in the held-out `pairs`.

    `rank` is as for `assign_folds`.
    """
    table = side_by_side(observations.conditions[KEY], pairs.first, pairs.second).assign(
        fold=fold + 1, judgments=pairs.count, rate=pairs.wins / pairs.count, **predicted
    )
    common = np.flatnonzero(np.isfinite(list(predicted.values())).all(axis=0))
    common = common[np.argsort(rank[common])]
    pairs, predicted = pairs.take(common), {method: values[common] for method, values in predicted.items()}
    jod, rate = predicted["jod"], pairs.wins / pairs.count
    log_likelihood = probit(jod).log_likelihood(pairs.wins, pairs.count - pairs.wins).sum()
    return CrossValidation(
        table,
        pd.DataFrame(
            [_summary(name, values, jod, rate) for name, values in predicted.items()], columns=SUMMARY
        ),
        pd.DataFrame(
            [row for name, values in predicted.items() for row in _by_distance(name, values, jod, rate)],
            columns=BY_DISTANCE,
        ),
        pd.DataFrame(_by_datasets(observations, pairs, jod), columns=BY_DATASETS),
        _srocc_if_exact(np.abs(jod), pairs.count, rng),
        float(-log_likelihood / pairs.count.sum()) if len(rate) else np.nan,
    )


def _agreement(difference: Floats, rate: Floats) -> tuple[float, ...]:
    value = srocc(difference, rate)
    return value, *srocc_interval(value, len(rate)), accuracy(difference, rate)


def _summary(method: str, difference: Floats, jod: Floats, rate: Floats) -> tuple[object, ...]:
    lead = (np.nan, np.nan) if method == "jod" else lead_interval(jod, difference, rate)
    return method, len(rate), *_agreement(difference, rate), *lead


def _by_distance(method: str, difference: Floats, jod: Floats, rate: Floats) -> list[tuple[object, ...]]:
    """Return a method's rows of `CrossValidation.by_distance`."""
    distance = np.sort(np.abs(jod))[np.abs(difference).argsort(kind="stable").argsort()]
    rows: list[tuple[object, ...]] = []
    for low, high in pairwise(DISTANCE_EDGES_JOD):
        inside = (distance >= low) & (distance < high)
        right = ranked_rightly(difference[inside], rate[inside])
        if len(right):
            share = float(right.mean())
            rows.append((method, low, high, len(right), share, *share_interval(share, len(right))))
    return rows


def _by_datasets(observations: Observations, pairs: Pairs, jod: Floats) -> list[tuple[object, ...]]:
    names, rate = dataset_names(observations), pairs.wins / pairs.count
    first, second = np.sort(observations.dataset[[pairs.first, pairs.second]], axis=0)
    rows: list[tuple[object, ...]] = []
    for a, b in sorted(set(zip(first.tolist(), second.tolist(), strict=True))):
        inside = (first == a) & (second == b)
        counts = int(inside.sum()), float(pairs.count[inside].sum())
        rows.append((names[a], names[b], *counts, *_agreement(jod[inside], rate[inside])))
    return rows


def _srocc_if_exact(jod: Floats, count: Floats, rng: np.random.Generator) -> float:
    """Simulate choices with the predicted differences as the truth, and return their mean SROCC with them."""
    judgments = np.ceil(count).astype(np.int64)
    rates = (rng.binomial(judgments, choice_probability(jod)) / judgments for _ in range(_SIMULATED_ROUNDS))
    return float(pd.Series([srocc(jod, rate) for rate in rates]).mean())
