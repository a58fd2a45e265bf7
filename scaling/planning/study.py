"""One simulated study, batch by batch, with the sampler and the fit that a real one would use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from scaling.arrays import Floats
from scaling.sampling import PairRules, choose_pairs
from scaling.scores.jod import scale
from scaling.scores.result import Scale
from scaling.simulate import simulate_comparisons


@dataclass(frozen=True)
class SimulatedProtocol:
    """How a simulated study chooses and scales its pairs.

    `sampler`, `rules`, `repeats` and `easy_share` go to `choose_pairs`, and `model` and `observer_model` to
    `scale`. A batch has `batch_size` pairs, or `growth` times the pairs asked so far if that is more, so a
    long study needs few fits. People give `trials_per_session` answers each, and the share `careless` of them
    guess or keep to one side.
    """

    sampler: str = "information"
    model: str = "independent"
    rules: PairRules = field(default_factory=PairRules)
    repeats: int = 1
    batch_size: int = 100
    growth: float = 0.25
    easy_share: float = 0.0
    observer_model: str = "attention"
    careless: float = 0.0
    trials_per_session: int = 120


def simulate_study(
    conditions: pd.DataFrame,
    truth: Floats,
    protocol: SimulatedProtocol,
    budget: int,
    seed: int,
    comparisons: Sequence[pd.DataFrame] = (),
    ratings: Sequence[pd.DataFrame] = (),
) -> Iterator[tuple[int, Scale]]:
    """Run a study on simulated observers, and yield after each batch the judgments made so far and their fit.

    `conditions` is a table as `read_conditions` returns it, and `truth` the true JOD of each of its rows.
    `comparisons` and `ratings` are in hand before the study starts. It ends after `budget` judgments, or
    earlier if the rules allow no more pairs.
    """
    rng, made = np.random.default_rng(seed), 0
    fit = partial(
        scale,
        ratings=list(ratings),
        conditions=conditions,
        model=protocol.model,
        observer_model=protocol.observer_model,
    )
    result = fit(list(comparisons))
    known = result.fit.observations
    earlier = pd.DataFrame({"a": known.pairs.first, "b": known.pairs.second, "count": known.pairs.count})
    asked = answers = None
    while made < budget:
        count = max(protocol.batch_size, round(protocol.growth * made / protocol.repeats))
        pairs = choose_pairs(
            conditions,
            sampler=protocol.sampler,
            count=min(count, math.ceil((budget - made) / protocol.repeats)),
            fit=result,
            guess=result.provisional,
            taken=None if asked is None else _with_weight(asked, result),
            earlier=earlier,
            rated=known.rating_counts > 0,
            rules=protocol.rules,
            repeats=protocol.repeats,
            easy_share=protocol.easy_share,
            seed=int(rng.integers(2**32)),
        )
        if pairs.empty:
            return
        a, b = (np.repeat(pairs[side].to_numpy(), protocol.repeats)[: budget - made] for side in "ab")
        new = simulate_comparisons(conditions, truth, a, b, rng)
        if protocol.careless:
            new = _by_a_crowd(new, made, protocol, rng)
        answers = pd.concat([answers, new], ignore_index=True)
        asked = pd.concat([asked, new[["observer", "count"]].assign(a=a, b=b)])
        made += len(a)
        result = fit([*comparisons, answers], start=result)
        yield made, result


def _by_a_crowd(
    answers: pd.DataFrame, earlier: int, protocol: SimulatedProtocol, rng: np.random.Generator
) -> pd.DataFrame:
    """Share answers out among people, after so many `earlier` ones, and spoil those of the careless.

    The careless come at even intervals. In turn they guess, and always choose side a.
    """
    person = rng.permutation(earlier + np.arange(len(answers))) // protocol.trials_per_session
    before, including = (np.floor((person + own) * protocol.careless + 0.5) for own in (0, 1))
    blind = np.where((before % 2 == 1) | (rng.random(len(answers)) < 0.5), "a", "b")
    return answers.assign(
        observer=[f"simulated {number}" for number in person.tolist()],
        choice=answers["choice"].mask(including > before, blind),
    )


def _with_weight(asked: pd.DataFrame, result: Scale) -> pd.DataFrame:
    return asked[~asked["observer"].isin(result.attention.weightless["observer"])]
