"""Parts of the observations, and what a fit to one part says of other pairs."""

from dataclasses import replace

import numpy as np

from scaling.arrays import Bools, Floats, Ints, sum_by
from scaling.model.fitting import Fit
from scaling.model.observations import Observations, Pairs, Ratings
from scaling.observers.leaving_out import without_comparisons


def with_pairs(observations: Observations, kept: Bools) -> Observations:
    """Return the observations with only the `kept` pairs, and with all conditions and ratings."""
    return without_comparisons(observations, ~kept[observations.comparisons.pair])


def without_ratings(observations: Observations) -> Observations:
    """Return the observations with their comparisons alone."""
    summaries = observations.summaries.take(np.zeros(len(observations.summaries.n), bool))
    ratings = Ratings(*(column[:0] for column in vars(observations.ratings).values()))
    return replace(observations, summaries=summaries, ratings=ratings, rating_scales=[])


def across_datasets(observations: Observations, pairs: Pairs) -> Bools:
    """Mark the pairs whose two conditions belong to different datasets."""
    return np.asarray(observations.dataset[pairs.first] != observations.dataset[pairs.second])


def informative(observations: Observations, pairs: Pairs) -> Bools:
    """Mark every pair but those of two references, which are equal by definition and so test nothing."""
    return ~(observations.is_reference[pairs.first] & observations.is_reference[pairs.second])


def components(fitted: Fit) -> Ints:
    """Return each condition's component, with every reference anchored even if the fit had no use for it."""
    observations = fitted.observations
    return np.where(observations.is_reference, 0, fitted.component[: observations.size])


def scores(fitted: Fit) -> Floats:
    """Return each condition's JOD or NaN, with every reference at 0 even if the fit had no use for it."""
    return np.where(fitted.observations.is_reference, 0.0, fitted.jod)


def differences(fitted: Fit, pairs: Pairs) -> Floats:
    """Return each pair's first score minus its second, in JOD; NaN where nothing in the fit connects them."""
    jod, component = scores(fitted), components(fitted)
    connected = component[pairs.first] == component[pairs.second]
    return np.where(connected, jod[pairs.first] - jod[pairs.second], np.nan)


def mean_ratings(observations: Observations, scale: int) -> Floats:
    """Return each condition's mean rating on one rating scale; NaN where it has none."""
    summaries = observations.summaries.take(observations.summaries.scale == scale)
    n = sum_by(summaries.condition, summaries.n, observations.size)
    total = sum_by(summaries.condition, summaries.n * summaries.mean, observations.size)
    return total / np.where(n > 0, n, np.nan)


def dataset_names(observations: Observations) -> list[str]:
    """List the names of the datasets, in the order of their numbers in `Observations.dataset`."""
    firsts = np.unique(observations.dataset, return_index=True)[1]
    return [observations.keys[row][0] for row in firsts]
