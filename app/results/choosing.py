"""Choose the pairs of one batch. If a fit or a sampler fails, random pairs stand in, with a note of why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from app.base.running_job import failure_message
from app.results.data import TrackData
from app.results.fitting import FitAttempt
from app.studies.spec import Sampling
from scaling.keys import KEY
from scaling.sampling import PairRules, choose_pairs


@dataclass(frozen=True)
class BatchRequest:
    """What a sampler is asked for: `count` pairs, or images to rate, under the rules of `sampling`.

    `taken` and `pending` have the columns a, b (ids of conditions) and count.
    """

    conditions: pd.DataFrame
    sampling: Sampling
    taken: pd.DataFrame  # every judgment asked for so far, less those that were given no weight
    pending: pd.DataFrame  # those that are open or leased, and so in no fit yet
    count: int
    seed: int
    easy_share: float


@dataclass(frozen=True)
class ChosenPairs:
    """The pairs of a batch, as ids of conditions in the columns `a` and `b`, and how they were chosen.

    `b` is None for images to rate. A column `easy`, if there is one, marks the easy pairs.
    `note` says why random pairs stand in, if they do.
    """

    pairs: pd.DataFrame
    sampler: str
    note: str | None = None


def pair_rules(sampling: Sampling) -> PairRules:
    """Translate a study's settings of sampling into the samplers' rules on which pairs are allowed."""
    allowed = {"across_datasets", "across_contents", "within_content", "max_repeats"}
    return PairRules(**sampling.model_dump(include=allowed), same=tuple(sampling.same))


def _positions(conditions: pd.DataFrame, keys: pd.MultiIndex) -> np.ndarray:
    return np.asarray(pd.MultiIndex.from_frame(conditions[KEY]).get_indexer(keys))


def _what_is_known(data: TrackData) -> dict[str, Any]:
    """Tell the samplers that take no fit which conditions were rated, and which pairs compared, earlier."""

    def rows(frame: pd.DataFrame, side: str = "") -> np.ndarray:
        return _positions(data.conditions, pd.MultiIndex.from_frame(frame[[part + side for part in KEY]]))

    rated = np.zeros(len(data.conditions), bool)
    for frame in data.earlier["ratings"]:
        rated[rows(frame)] = True
    earlier = [
        pd.DataFrame({"a": rows(frame, "_a"), "b": rows(frame, "_b"), "count": frame["count"]})
        for frame in data.earlier["comparisons"]
    ]
    return {"rated": rated, "earlier": pd.concat(earlier) if earlier else None}


def _least_judged(
    request: BatchRequest, candidates: pd.DataFrame, given: np.ndarray, sampler: str
) -> ChosenPairs:
    """Choose the candidates that were `given` the fewest judgments, at random among equals."""
    ranked = candidates.assign(given=given).sample(frac=1, random_state=request.seed)
    if request.sampling.max_repeats is not None:
        ranked = ranked[ranked.given + request.sampling.repeats <= request.sampling.max_repeats]
    return ChosenPairs(ranked.nsmallest(request.count, "given")[["a", "b"]], sampler)


def images_to_rate(request: BatchRequest) -> ChosenPairs:
    """Choose the images that have been given out for rating least often."""
    ids = request.conditions.index
    given = request.taken.set_index("a")["count"].reindex(ids, fill_value=0).to_numpy()
    return _least_judged(request, pd.DataFrame({"a": ids, "b": None}), given, "fewest-ratings")


def _listed_pairs(request: BatchRequest) -> ChosenPairs:
    """Choose among the pairs that the study's settings list, each with its sides drawn at random."""
    sides = (pd.MultiIndex.from_tuples(keys) for keys in zip(*request.sampling.pairs, strict=True))
    ids = np.column_stack([request.conditions.index[_positions(request.conditions, keys)] for keys in sides])
    distinct = np.unique(np.sort(ids), axis=0)
    taken = request.taken["count"].groupby(list(np.sort(request.taken[["a", "b"]].to_numpy(int)).T)).sum()
    given = taken.reindex(pd.MultiIndex.from_arrays(distinct.T), fill_value=0).to_numpy()
    sided = np.random.default_rng(request.seed).permuted(distinct, axis=1)
    return _least_judged(request, pd.DataFrame(sided, columns=["a", "b"]), given, "listed-pairs")


def pairs_to_compare(request: BatchRequest, attempt: FitAttempt | None, fault: str | None) -> ChosenPairs:
    """Choose pairs with the study's sampler, or from its own list of pairs if it has one.

    The pairs are random if there is no fit: in a preview, or after the error `fault`.
    """
    ids = request.conditions.index

    def by_position(counts: pd.DataFrame) -> pd.DataFrame:
        return counts.assign(a=ids.get_indexer(counts.a), b=ids.get_indexer(counts.b))

    def choose(sampler: str, note: str | None = None, **known: Any) -> ChosenPairs:
        chosen = choose_pairs(
            request.conditions.reset_index(drop=True),
            sampler=sampler,
            count=request.count,
            taken=by_position(request.taken),
            rules=pair_rules(request.sampling),
            repeats=request.sampling.repeats,
            easy_share=request.easy_share,
            seed=request.seed,
            **known,
        )
        return ChosenPairs(chosen.assign(a=ids[chosen.a], b=ids[chosen.b]), sampler, note)

    if request.sampling.pairs:
        return _listed_pairs(request)
    if attempt is None or attempt.scale is None:
        return choose("random", fault and f"The fit failed, so these pairs are random. {fault}")
    try:
        if request.sampling.sampler == "information":
            return choose("information", fit=attempt.scale, pending=by_position(request.pending))
        return choose(
            request.sampling.sampler, guess=attempt.scale.provisional, **_what_is_known(attempt.data)
        )
    except Exception as error:
        return choose("random", f"The sampler failed, so these pairs are random. {failure_message(error)}")
