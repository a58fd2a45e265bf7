"""Comparisons and ratings as arrays of numbers, which every fit, test and sampler starts from.

Each kind is held twice: summed (`Pairs`, `RatingSummaries`), which is all that the likelihood needs, and row
by row (`Comparisons`, `Ratings`), for whatever must know who answered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from scaling.arrays import Bools, Floats, Ints, sum_by
from scaling.keys import KEY, Key, complete_keys, keys_of, match_pattern, name
from scaling.numbering import list_conditions, number_keys
from scaling.tables.exports import OBSERVER_COLUMNS

# The observer of a row that names none.
ANONYMOUS = -1


@dataclass(frozen=True)
class Pairs:
    """The comparisons, summed for each pair of conditions.

    `first` and `second` number the two conditions, with `first < second`. The first won `wins` of `count`
    judgments; a tie is half a win.
    """

    first: Ints
    second: Ints
    wins: Floats
    count: Floats

    def take(self, chosen: Bools | Ints) -> "Pairs":
        """Return the chosen pairs, given as a mask or as numbers."""
        return Pairs(self.first[chosen], self.second[chosen], self.wins[chosen], self.count[chosen])


@dataclass(frozen=True)
class Comparisons:
    """The rows of the comparison tables, before they are summed into `Pairs`.

    `pair` is the row's place in `Pairs`, and `observer` a number or `ANONYMOUS`. The pair's first condition
    won `wins` of the row's `count` judgments; `first_is_a` says whether the table listed it as side a.
    `has_sides` is false for the rows of a table that always chooses one side, as by listing the winner first.
    """

    pair: Ints
    observer: Ints
    wins: Floats
    count: Floats
    first_is_a: Bools
    has_sides: Bools


@dataclass(frozen=True)
class RatingSummaries:
    """The sufficient statistics of the ratings: one summary for each condition on each rating scale.

    A summary has `n` ratings with this `mean`. `squares` is their sum of squared deviations from it, with
    `freedom` degrees of freedom. A bare mean, of an unstated number of ratings, is not `counted`: it stands
    for n = 1, and is summarised apart from any counted ratings of its condition.
    """

    condition: Ints
    scale: Ints
    counted: Bools
    n: Floats
    mean: Floats
    squares: Floats
    freedom: Floats

    def take(self, chosen: Bools) -> "RatingSummaries":
        """Return the summaries where `chosen` is true."""
        return RatingSummaries(*(column[chosen] for column in vars(self).values()))


@dataclass(frozen=True)
class Ratings:
    """The rows of the rating tables, before they are summed into `RatingSummaries`.

    `summary` is the row's place in those. `value` is a single rating, or the mean of `n`; the `observer` of a
    mean is `ANONYMOUS`.
    """

    summary: Ints
    observer: Ints
    value: Floats
    n: Floats


@dataclass(frozen=True)
class ObserverRecords:
    """What the tables say of each observer, besides their answers.

    They were set this many `traps`, and got `failed_traps` wrong. Someone who is `kept` has full weight by an
    experimenter's decision.
    """

    traps: Floats
    failed_traps: Floats
    kept: Bools

    def take(self, chosen: Bools | Ints) -> "ObserverRecords":
        """Return the records of the chosen observers, given as a mask or as numbers."""
        return ObserverRecords(*(column[chosen] for column in vars(self).values()))

    def only(self, chosen: Bools) -> "ObserverRecords":
        """Return the records with no traps for anyone who is not chosen."""
        return ObserverRecords(self.traps * chosen, self.failed_traps * chosen, self.kept)


@dataclass(frozen=True)
class Observations:
    """All conditions, comparisons and ratings of one fit.

    A condition's number is its row in `conditions`. Observers and rating scales are numbered by their place
    in `observers` and `rating_scales`. The last `unlisted` conditions were judged, but are missing from the
    conditions table that the user gave.
    """

    conditions: pd.DataFrame
    pairs: Pairs
    comparisons: Comparisons
    summaries: RatingSummaries
    ratings: Ratings
    observers: list[str]
    records: ObserverRecords
    rating_scales: list[str]
    unlisted: int

    @property
    def size(self) -> int:
        """The number of conditions."""
        return len(self.conditions)

    @cached_property
    def keys(self) -> list[Key]:
        """The (dataset, content, condition) of each condition."""
        return keys_of(self.conditions)

    @cached_property
    def is_reference(self) -> Bools:
        """Whether each condition is a reference, whose score is fixed at 0."""
        return np.asarray(self.conditions["is_reference"], dtype=bool)

    @cached_property
    def dataset(self) -> Ints:
        """The number of each condition's dataset."""
        return number_keys(self.conditions, KEY[:1])[0]

    @cached_property
    def content(self) -> Ints:
        """The number of each condition's content. Contents of different datasets never share one."""
        return number_keys(self.conditions, KEY[:2])[0]

    @cached_property
    def comparison_counts(self) -> Floats:
        """The number of comparisons that each condition took part in."""
        pairs = self.pairs
        return sum_by(pairs.first, pairs.count, self.size) + sum_by(pairs.second, pairs.count, self.size)

    @cached_property
    def rating_counts(self) -> Floats:
        """The number of ratings of each condition, with a bare mean counted as one."""
        return sum_by(self.summaries.condition, self.summaries.n, self.size)

    def names(self, chosen: Bools | Ints) -> list[str]:
        """Name the chosen conditions, given as a mask or as numbers, for a message."""
        return [name(self.keys[row]) for row in np.arange(self.size)[chosen].tolist()]


def index_observations(
    comparisons: Sequence[pd.DataFrame] = (),
    ratings: Sequence[pd.DataFrame] = (),
    conditions: pd.DataFrame | None = None,
    reference_globs: Sequence[str] = (),
    reference_keys: Sequence[Key] = (),
) -> Observations:
    """Number the conditions, observers and rating scales of tables from `scaling.tables`, and sum their rows.

    Conditions that match one of `reference_globs` or are among `reference_keys` become references, besides
    those that `conditions` marks.
    """
    sides = [number_keys(table, [f"{part}_{side}" for part in KEY]) for table in comparisons for side in "ab"]
    rated = [number_keys(table, KEY) for table in ratings]
    stated = [keys for _, keys in sides + rated] + ([] if conditions is None else [keys_of(conditions)])
    keys = [complete_keys(found, stated, "comparisons") for _, found in sides]
    keys += [complete_keys(found, stated, "ratings") for _, found in rated]
    table, unlisted = list_conditions(conditions, (key for found in keys for key in found))
    all_keys = keys_of(table)
    for pattern in reference_globs:
        table["is_reference"] |= np.array(match_pattern(all_keys, pattern), bool)

    number = {key: row for row, key in enumerate(all_keys)}
    completed = dict(zip(chain(*(found for _, found in sides + rated)), chain(*keys), strict=True))
    table.loc[[number[completed[key]] for key in reference_keys], "is_reference"] = True
    nodes = [
        np.array([number[key] for key in found], dtype=np.int64)[codes]
        for (codes, _), found in zip(sides + rated, keys, strict=True)
    ]
    who, observers = _number_labels([*comparisons, *ratings], "observer", blank_is_a_label=False)
    scale, scales = _number_labels(ratings, "rating_scale", blank_is_a_label=True)
    left, right = _joined(nodes[: len(sides) : 2]), _joined(nodes[1 : len(sides) : 2])
    pairs, compared_rows = _sum_comparisons(comparisons, left, right, who[: len(left)], len(table))
    summaries, rated_rows = _sum_ratings(
        ratings, _joined(nodes[len(sides) :]), scale, who[len(left) :], len(scales)
    )
    records = _records([*comparisons, *ratings], who, len(observers))
    return Observations(
        table, pairs, compared_rows, summaries, rated_rows, observers, records, scales, unlisted
    )


def share_for_a(comparisons: pd.DataFrame) -> Floats:
    """Return each row's share of a win for side a: 1 if a was chosen, 0 if b was, and 0.5 for a tie."""
    choice = comparisons["choice"]
    return np.asarray((choice == "a").to_numpy() + 0.5 * (choice == "tie").to_numpy())


def _joined(parts: Sequence[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, dtype=np.int64), *parts])


def _numbers(tables: Sequence[pd.DataFrame], column: str) -> Floats:
    return np.concatenate([np.zeros(0), *(table[column].to_numpy(float) for table in tables)])


def _number_labels(
    tables: Sequence[pd.DataFrame], column: str, blank_is_a_label: bool
) -> tuple[Ints, list[str]]:
    found = [number_keys(table, [column]) for table in tables]
    labels = sorted({key[0] for _, keys in found for key in keys if key[0] or blank_is_a_label})
    number = {label: code for code, label in enumerate(labels)}
    parts = [
        np.array([number.get(key[0], ANONYMOUS) for key in keys], np.int64)[codes] for codes, keys in found
    ]
    return _joined(parts), labels


def _records(tables: Sequence[pd.DataFrame], observer: Ints, size: int) -> ObserverRecords:
    """Take the largest value that any of an observer's rows has in each of `OBSERVER_COLUMNS`."""
    largest, start = np.zeros((len(OBSERVER_COLUMNS), size + 1)), 0
    for table in tables:
        for values, column in zip(largest, OBSERVER_COLUMNS, strict=True):
            if column in table:
                np.fmax.at(values, observer[start : start + len(table)], table[column].to_numpy(float))
        start += len(table)
    traps, failed_traps, kept = largest[:, :size]
    return ObserverRecords(traps, failed_traps, kept > 0)


def _sum_comparisons(
    tables: Sequence[pd.DataFrame], left: Ints, right: Ints, observer: Ints, size: int
) -> tuple[Pairs, Comparisons]:
    shares = [share_for_a(table) for table in tables]
    count, share = _numbers(tables, "count"), np.concatenate([np.zeros(0), *shares])
    has_sides = np.concatenate(
        [np.zeros(0, bool), *(np.full(len(one), 0 in one and 1 in one) for one in shares)]
    )
    # A condition shown against itself says nothing about the scale.
    useful = (left != right) & (count > 0)
    left, right, count, share = left[useful], right[useful], count[useful], share[useful]
    wins = count * np.where(left < right, share, 1 - share)
    pair, codes = pd.factorize(np.minimum(left, right) * size + np.maximum(left, right), sort=True)
    first, second = np.divmod(codes, max(size, 1))
    pairs = Pairs(first, second, sum_by(pair, wins, len(codes)), sum_by(pair, count, len(codes)))
    return pairs, Comparisons(pair, observer[useful], wins, count, left < right, has_sides[useful])


def _sum_ratings(
    tables: Sequence[pd.DataFrame], condition: Ints, scale: Ints, observer: Ints, scales: int
) -> tuple[RatingSummaries, Ratings]:
    rating, mean, sd, n = (_numbers(tables, column) for column in ("rating", "mean", "sd", "n"))
    single = np.isfinite(rating)
    counted = single | np.isfinite(n)
    value, n = np.where(single, rating, mean), np.where(single | ~counted, 1.0, n)
    freedom = np.where(np.isfinite(sd), n - 1, 0.0)
    summary, codes = pd.factorize((condition * scales + scale) * 2 + counted, sort=True)
    size = len(codes)
    total = sum_by(summary, n, size)
    means = sum_by(summary, n * value, size) / total
    squares = sum_by(summary, freedom * np.nan_to_num(sd) ** 2 + n * (value - means[summary]) ** 2, size)
    rated, on_scale = np.divmod(codes // 2, max(scales, 1))
    summaries = RatingSummaries(
        rated, on_scale, codes % 2 == 1, total, means, squares, sum_by(summary, freedom + 1, size) - 1
    )
    return summaries, Ratings(summary, np.where(single, observer, ANONYMOUS), value, n)
