"""Observations without some people's answers, as if their rows had never been in the tables."""

from dataclasses import replace
from itertools import compress

import numpy as np

from scaling.arrays import Bools, places_among, sum_by
from scaling.model.observations import ANONYMOUS, Comparisons, Observations, Ratings


def without_comparisons(data: Observations, dropped: Bools) -> Observations:
    """Drop the marked rows of the comparisons. Every condition and observer keeps its number."""
    kept = np.flatnonzero(~dropped)
    rows = Comparisons(*(column[kept] for column in vars(data.comparisons).values()))
    wins, count = (sum_by(rows.pair, part, len(data.pairs.count)) for part in (rows.wins, rows.count))
    pairs = replace(data.pairs, wins=wins, count=count).take(count > 0)
    return replace(data, pairs=pairs, comparisons=replace(rows, pair=places_among(count > 0)[rows.pair]))


def without_ratings(data: Observations, dropped: Bools) -> Observations:
    """Drop the marked single ratings. Every condition, rating scale and observer keeps its number."""
    old, summary = data.summaries, data.ratings.summary[dropped]
    away, size = data.ratings.value[dropped] - old.mean[summary], len(old.n)
    lost = np.bincount(summary, minlength=size)
    n = old.n - lost
    shift = -sum_by(summary, away, size) / np.maximum(n, 1)
    squares = np.maximum(old.squares - sum_by(summary, away**2, size) - n * shift**2, 0)
    summaries = replace(old, n=n, mean=old.mean + shift, squares=squares, freedom=old.freedom - lost)
    rows = Ratings(*(column[~dropped] for column in vars(data.ratings).values()))
    return replace(
        data,
        summaries=summaries.take(n > 0),
        ratings=replace(rows, summary=places_among(n > 0)[rows.summary]),
    )


def without_absent_observers(data: Observations) -> Observations:
    """Number the observers afresh, without those who have no answer left."""
    present = np.zeros(len(data.observers) + 1, bool)
    present[data.comparisons.observer] = present[data.ratings.observer] = True
    stays = present[:-1]
    number = np.append(places_among(stays), ANONYMOUS)
    return replace(
        data,
        comparisons=replace(data.comparisons, observer=number[data.comparisons.observer]),
        ratings=replace(data.ratings, observer=number[data.ratings.observer]),
        observers=list(compress(data.observers, stays)),
        records=data.records.take(stays),
    )
