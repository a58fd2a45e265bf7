"""An order of conditions, pairs and observers that follows from the judgments alone.

Whatever deals them into groups, or gives each a random number, goes by this order. So renaming anything, or
shuffling a table's rows, changes no result. Each gets a fingerprint from a whole-number sum over its
judgments, which no rounding can disturb. Names only separate those whose judgments look alike.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from scaling.arrays import Floats, Ints
from scaling.model.observations import Observations

Hashes = NDArray[np.uint64]

# Each round lets a condition's fingerprint see its opponents one step further.
_ROUNDS = 3


class DataOrder:
    """The rank, from 0, of each of the `conditions`, `pairs`, `summaries` and `observers` of some data."""

    def __init__(self, data: Observations) -> None:
        self._data = data

    @cached_property
    def conditions(self) -> Ints:
        """The rank of each condition."""
        by_name = _ranks(np.array(sorted(range(self._data.size), key=self._data.keys.__getitem__), np.int64))
        return _ranks(np.lexsort((by_name, self._fingerprints)))

    @cached_property
    def pairs(self) -> Ints:
        """The rank of each pair, whichever of its conditions comes first."""
        return _ranks(
            np.lexsort(np.sort(self.conditions[[self._data.pairs.first, self._data.pairs.second]], 0))
        )

    @cached_property
    def outcomes(self) -> Ints:
        """The indices that put in order each pair's wins, followed by each pair's losses."""
        first, second = self.conditions[[self._data.pairs.first, self._data.pairs.second]]
        return np.asarray(np.lexsort((np.append(first, second), np.append(second, first))), np.int64)

    @cached_property
    def summaries(self) -> Ints:
        """The rank of each rating summary."""
        summaries = self._data.summaries
        own = _total(self._data.ratings.summary, self._of_ratings, len(summaries.n))
        return _ranks(np.lexsort((own, self.conditions[summaries.condition])))

    @cached_property
    def observers(self) -> Ints:
        """The rank of each observer."""
        data, size = self._data, len(self._data.observers)
        rows, rated = data.comparisons, self._fingerprints[data.summaries.condition[data.ratings.summary]]
        won, lost = self._of_outcomes(self._fingerprints)
        compared = won[rows.pair] * _halves(rows.wins) + lost[rows.pair] * _halves(rows.count - rows.wins)
        # The last element collects the anonymous rows.
        own = _total(rows.observer, compared, size + 1)
        own += _total(data.ratings.observer, hash_array(rated + self._of_ratings), size + 1)
        return _ranks(np.argsort(own[:size], kind="stable"))

    @cached_property
    def _of_ratings(self) -> Hashes:
        return np.asarray(hash_array(self._data.ratings.value + 0.0) * _halves(self._data.ratings.n))

    def _of_outcomes(self, fingerprints: Hashes) -> tuple[Hashes, Hashes]:
        """Return a hash for a win of each pair's first condition, and one for its loss."""
        pairs, of_winner = self._data.pairs, hash_array(fingerprints)
        return (
            hash_array(of_winner[pairs.first] + fingerprints[pairs.second]),
            hash_array(of_winner[pairs.second] + fingerprints[pairs.first]),
        )

    @cached_property
    def _fingerprints(self) -> Hashes:
        data, pairs = self._data, self._data.pairs
        rated = _total(data.summaries.condition[data.ratings.summary], self._of_ratings, data.size)
        found: Hashes = hash_array(rated + data.is_reference.astype(np.uint64) + np.uint64(1))
        wins, losses, three = _halves(pairs.wins), _halves(pairs.count - pairs.wins), np.uint64(3)
        for _ in range(_ROUNDS):
            won, lost = self._of_outcomes(found)
            won, lost = won * wins, lost * losses
            found = hash_array(
                found
                + _total(pairs.first, three * won + lost, data.size)
                + _total(pairs.second, won + three * lost, data.size)
            )
            if len(np.unique(found)) == data.size:
                break
        return found


def _halves(counts: Floats) -> Hashes:
    """Count in half votes, so that a tie is a whole number."""
    return np.rint(2 * counts).astype(np.uint64)


def _total(index: Ints, hashes: Hashes, size: int) -> Hashes:
    sums = np.zeros(size, np.uint64)
    np.add.at(sums, index, hashes)
    return sums


def _ranks(order: Ints) -> Ints:
    """Turn the indices that sort some things into the rank of each."""
    return np.asarray(np.argsort(order), np.int64)
