"""Each rater's bias and inconsistency.

The model is `rating = quality + bias + Normal(0, inconsistency)`, solved by alternating projection, as in
Netflix's sureal.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, Ints, sum_by
from scaling.model.observations import ANONYMOUS, Observations

# With few ratings or few fellow raters, someone seems the most consistent by luck. Their weight then draws
# the scores to their ratings, which raises their weight again.
_FEWEST_RATINGS_FOR_OWN_WEIGHT = 20
_FEWEST_RATERS_FOR_OWN_WEIGHT = 10
_LEAST_RELATIVE_VARIANCE = 0.1
_MOST_ROUNDS = 1000


class Raters(NamedTuple):
    """The ratings that name their observer. A rater is one observer on one rating scale.

    The first four arrays have an element for each rater and condition rated: the place in `RatingSummaries`,
    the rater's number, and the mean `value` of that rater's `repeats` ratings of it. `labels` (observer,
    rating_scale, ratings), `scale` and `observer` have a row for each rater, and raters are in the order of
    their scales. `of_row` is the rater of each row of the `Ratings`, or `ANONYMOUS`.
    """

    summary: Ints
    rater: Ints
    value: Floats
    repeats: Ints
    labels: pd.DataFrame
    scale: Ints
    observer: Ints
    of_row: Ints

    @staticmethod
    def of(data: Observations) -> "Raters":
        """Collect the raters of these observations, leaving out anonymous ratings and means."""
        named, count = data.ratings.observer != ANONYMOUS, max(len(data.observers), 1)
        summary = data.ratings.summary[named]
        codes, rater = np.unique(
            data.summaries.scale[summary] * count + data.ratings.observer[named], return_inverse=True
        )
        scale, observer = np.divmod(codes, count)
        labels = {
            "observer": pd.Series([data.observers[code] for code in observer], dtype=str),
            "rating_scale": pd.Series([data.rating_scales[code] for code in scale], dtype=str),
            "ratings": np.bincount(rater),
        }
        _, first, row, repeats = np.unique(
            summary * len(codes) + rater, return_index=True, return_inverse=True, return_counts=True
        )
        value = sum_by(row, data.ratings.value[named], 0) / repeats
        of_row = np.full(len(named), ANONYMOUS)
        of_row[named] = rater
        return Raters(
            summary[first], rater[first], value, repeats, pd.DataFrame(labels), scale, observer, of_row
        )

    def mean(self, values: Floats) -> Floats:
        """Average, for each rater, an array that has an element for each `value`."""
        return sum_by(self.rater, values, 0) / np.bincount(self.rater)


class Recovery(NamedTuple):
    """The estimates of the rater model, in the units of the ratings.

    For each rating summary: the recovered `quality`, and the `precision`, the total weight behind it. For
    each rater: `bias`, which averages 0 on each rating scale; `inconsistency`, a standard deviation; and
    `weight`, an inverse variance. That variance is the rater's own where `has_own_weight`, and else the one
    pooled over the rating scale.
    """

    quality: Floats
    precision: Floats
    bias: Floats
    inconsistency: Floats
    weight: Floats
    has_own_weight: Bools


def recover(raters: Raters, means: Floats) -> Recovery:
    """Estimate qualities, biases and inconsistencies in turn, starting from each summary's mean rating.

    A summary with no named rater keeps its mean.
    """
    summary, rater, value = raters.summary, raters.rater, raters.value
    quality, count = means, np.bincount(rater)
    has_own_weight = (count >= _FEWEST_RATINGS_FOR_OWN_WEIGHT) & (
        raters.mean(np.bincount(summary)[summary].astype(float)) >= _FEWEST_RATERS_FOR_OWN_WEIGHT
    )
    unit = value.std() if len(value) and value.std() > 0 else 1.0
    for _ in range(_MOST_ROUNDS):
        bias = raters.mean(value - quality[summary])
        variance = raters.mean((value - quality[summary] - bias[rater]) ** 2)
        by_scale = sum_by(raters.scale, count * variance, 0) / np.maximum(sum_by(raters.scale, count, 0), 1)
        pooled = by_scale[raters.scale]
        own = np.where(has_own_weight, np.maximum(variance, _LEAST_RELATIVE_VARIANCE * pooled), pooled)
        weight = 1 / (own + (1e-6 * unit) ** 2)
        precision = sum_by(summary, weight[rater], len(means))
        total = sum_by(summary, weight[rater] * (value - bias[rater]), len(means))
        previous, quality = quality, np.divide(total, precision, out=means.copy(), where=precision > 0)
        if np.abs(quality - previous).max(initial=0) < 1e-7 * unit:
            break
    shift = (sum_by(raters.scale, bias, 0) / np.maximum(np.bincount(raters.scale), 1))[raters.scale]
    quality[summary] += shift[rater]
    return Recovery(quality, precision, bias - shift, np.sqrt(variance), weight, has_own_weight)
