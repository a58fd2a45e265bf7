"""The pairs whose answers are expected to lower the error of the scale most.

A large study is taken a working set at a time: the conditions that matter most now, with partners for each.
"""

from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from scaling.arrays import Bools, Floats, Ints
from scaling.errors import ScalingError
from scaling.keys import keys_of, name
from scaling.model.factorisation import Factorisation
from scaling.sampling.batch import BatchBuilder
from scaling.sampling.information_greedy import best_pairs
from scaling.sampling.information_posterior import ScorePosterior
from scaling.scores.result import Scale

# Up to this many conditions are taken at once. A larger study's working set has a size in this range.
_WHOLE_STUDY = 600
_WORKING_SET = (300, 1000)
_MOST_VALUES = 25_000_000
_SKETCHES = 32
# The factor on the gain of a pair of two contents of one dataset. People find such pairs harder, and long
# chains of them stretch an independent scale.
_ACROSS_CONTENTS = {"independent": 0.2, "pooled": 0.9}
# The same for a link between datasets, of similar and of unlike quality. A link of similar quality that
# places a rated dataset counts in full.
_LINK, _UNLIKE_LINK = 0.9, 0.2
_SIMILAR_JOD = 1.0


def information(batch: BatchBuilder, conditions: pd.DataFrame, fit: Scale, pending: sparse.csr_array) -> None:
    """Fill the batch by greedy A-optimal design, which minimises a weighted sum of posterior variances.

    `pending` counts, for each pair of rows, the judgments that were asked for and are not in `fit` yet.
    """
    posterior, unknown = ScorePosterior(fit), rows_in_fit(conditions, fit)
    size, jod, asked = batch.allowed.size, posterior.jod[unknown], sparse.triu(pending).tocoo()
    while not batch.is_full:
        chosen = np.array(batch.pairs, np.int64).reshape(-1, 2)
        covariance = posterior.covariance(
            unknown[np.append(asked.row, chosen[:, 0])],
            unknown[np.append(asked.col, chosen[:, 1])],
            np.append(asked.data, np.full(len(chosen), batch.repeats)),
        )
        wanted = batch.count - len(chosen)
        if size <= _WHOLE_STUDY:
            rows = np.arange(size)
        else:
            room = int(min(np.clip(2 * wanted, *_WORKING_SET), max(_MOST_VALUES // size, _WORKING_SET[0])))
            rows = _working_set(
                batch, _importance(covariance, posterior.error_weight, batch.rng)[unknown], jod, room
            )
            # The last few pairs are not worth another factorisation.
            wanted = wanted if wanted < 0.6 * room else room // 2
        matrices = _restricted(covariance, posterior.error_weight, unknown[rows])
        preference = _preference(batch, rows, jod[rows], posterior.is_rated[unknown[rows]], fit.model)
        found = best_pairs(*matrices, jod[rows], preference, batch.repeats, batch.rng)
        for a, b in islice(found, wanted):
            batch.add(int(rows[a]), int(rows[b]))
        if len(batch.pairs) == len(chosen) or size <= _WHOLE_STUDY:
            return


def rows_in_fit(conditions: pd.DataFrame, fit: Scale) -> Ints:
    """Find the fit's number for each row of `conditions`."""
    rows = {key: row for row, key in enumerate(fit.fit.observations.keys)}
    try:
        return np.array([rows[key] for key in keys_of(conditions)], np.int64)
    except KeyError as error:
        raise ScalingError(
            f"The fit does not know '{name(error.args[0])}'. Scale with the same conditions table."
        ) from None


def _importance(covariance: Factorisation, error_weight: Floats, rng: np.random.Generator) -> Floats:
    """Estimate how much of the scale's error hangs on each unknown.

    That is the diagonal of V A V, with A the error weights, from products with random vectors.
    """
    probes = np.sqrt(error_weight)[:, None] * rng.choice([-1.0, 1.0], (len(error_weight), _SKETCHES))
    return np.asarray(np.mean(covariance.solve(probes) ** 2, axis=1))


def _working_set(batch: BatchBuilder, importance: Floats, jod: Floats, room: int) -> Ints:
    """Pick about `room` rows to choose pairs among.

    They are the most important conditions, each with its reference, a good partner in its content and one
    elsewhere. Where datasets are merged, up to half are drawn at random instead, since a dataset's place is
    best measured from many of its conditions.
    """
    allowed, members = batch.allowed, set[int]()
    if allowed.rules.across_datasets and len(allowed.in_dataset) > 1:
        for rows in allowed.in_dataset:
            members.update(batch.rng.permutation(rows)[: room // 2 // len(allowed.in_dataset)].tolist())
    importance = importance * np.exp(0.3 * batch.rng.gumbel(size=len(importance)))
    for row in np.argsort(-importance, kind="stable").tolist():
        partners = batch.partners(row, allowed.candidates(row))[0]
        value = (importance[row] + importance[partners]) * np.exp(-0.2 * (jod[partners] - jod[row]) ** 2)
        same_content = allowed.content[partners] == allowed.content[row]
        other_dataset = allowed.dataset[partners] != allowed.dataset[row]
        elsewhere = other_dataset if other_dataset.any() else ~same_content
        for pool in (same_content & allowed.is_reference[partners], same_content, elsewhere):
            if pool.any():
                members |= {row, int(partners[pool][value[pool].argmax()])}
        if len(members) >= room:
            break
    return np.array(sorted(members), np.int64)


def _restricted(covariance: Factorisation, error_weight: Floats, unknowns: Ints) -> tuple[Floats, Floats]:
    """Return the rows and columns of V, and those of V A V, that belong to these unknowns."""
    picks = np.zeros((len(error_weight), len(unknowns)))
    picks[unknowns, np.arange(len(unknowns))] = 1
    columns = covariance.solve(picks)
    own = columns[unknowns]
    columns *= np.sqrt(error_weight)[:, None]
    return (own + own.T) / 2, columns.T @ columns


def _preference(batch: BatchBuilder, rows: Ints, jod: Floats, is_rated: Bools, model: str) -> Floats:
    """Return the factor on the gain of each pair of `rows`: 0 if it is not open, and 1 within a content."""
    preference = np.zeros((len(rows),) * 2)
    content, dataset = batch.allowed.content[rows], batch.allowed.dataset[rows]
    for place, row in enumerate(rows.tolist()):
        preference[place, np.searchsorted(rows, batch.partners(row, rows)[0])] = 1
    cases = [
        (content[:, None] == content, 1.0),
        (dataset[:, None] == dataset, _ACROSS_CONTENTS[model]),
        (np.abs(jod[:, None] - jod) > _SIMILAR_JOD, _UNLIKE_LINK),
        (is_rated[:, None] | is_rated, 1.0),
    ]
    return np.asarray(
        preference * np.select([case for case, _ in cases], [share for _, share in cases], _LINK)
    )
