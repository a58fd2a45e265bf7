"""Array types, and the few array operations that the rest of `scaling` shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def sum_by(index: Ints, values: ArrayLike, size: int) -> Floats:
    """Sum values by group: element k of the result is the sum of the values whose index is k.

    The result has at least `size` elements; with 0 it ends at the largest index.
    """
    return np.bincount(index, values, size).astype(float, copy=False)


def centred_by(index: Ints, values: Floats, used: Bools) -> Floats:
    """Subtract from each `used` value the mean of those in its group, and set the other values to 0."""
    mean = sum_by(index, values * used, 0) / np.maximum(sum_by(index, used, 0), 1)
    return np.asarray((values - mean[index]) * used)


def places_among(chosen: Bools) -> Ints:
    """Return the place, from 0, that each chosen element has once the others are dropped."""
    return np.cumsum(chosen) - 1


def graph_components(size: int, tails: Ints, heads: Ints, connection: str = "weak") -> Ints:
    """Label the connected components of a graph of `size` nodes, with an edge from each tail to its head.

    With `connection="strong"`, nodes share a label only if directed paths lead both ways between them.
    """
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
    return np.asarray(connected_components(graph, connection=connection)[1], dtype=np.int64)


def dense_ranks(values: Floats | Ints) -> Ints:
    """Rank values from 0 upwards without gaps, so that equal values get the same rank."""
    return np.asarray(np.unique(values, return_inverse=True)[1], np.int64)


def mean_ranks(ranks: Ints) -> Floats:
    """Turn dense ranks into the mid-ranks of Spearman's correlation, counted from 0.5.

    Equal values share the mean of their ranks. Any subset of the dense ranks will do, so a subset is ranked
    without being sorted again.
    """
    counts = np.bincount(ranks)
    return np.asarray((np.cumsum(counts) - counts / 2)[ranks])
