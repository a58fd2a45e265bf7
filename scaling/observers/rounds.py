"""Judge everyone, leave out the careless, and judge again: the same for comparisons and for ratings."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from scaling.arrays import Bools
from scaling.observers.camps import Stances
from scaling.observers.mixture import Verdicts

_MOST_ROUNDS = 8
# Another round, with better predictions, would not overturn verdicts whose chance of error is this small.
_BEYOND_DOUBT = 1e-3


class TaskAnswers(Protocol):
    """The answers of some people to one task."""

    def judge_without(self, left_out: Bools) -> Verdicts:
        """Hold each person to the answers of those who are not left out."""

    def stances(self, people: Bools) -> Stances:
        """Say how much these people favour each condition."""

    def prefer_references(self) -> Bools:
        """Mark those who clearly think more of the references than of the other conditions."""


def settle(answers: TaskAnswers, kept: Bools) -> Verdicts:
    """Judge in rounds until the verdicts are clear or repeat, and then spare any camp of another taste.

    People who are `kept` by hand are judged like the rest, but never left out.
    """
    tried = [np.zeros(len(kept), bool)]
    verdicts = answers.judge_without(tried[0])
    left_out, enough = verdicts.careless & ~kept, verdicts.has_enough
    if verdicts.checked.sum() < enough.sum() / 2:  # Perhaps two camps cancel each other.
        left_out |= answers.stances(enough).opposed(enough) & ~kept
    while not (
        _is_clear(verdicts) or len(tried) == _MOST_ROUNDS or any((left_out == one).all() for one in tried)
    ):
        tried.append(left_out)
        verdicts = answers.judge_without(left_out)
        left_out = verdicts.careless & ~kept
    return _sparing_dissenters(answers, verdicts) if verdicts.careless.sum() > 1 else verdicts


def _is_clear(verdicts: Verdicts) -> bool:
    doubt = np.minimum(verdicts.guessing, 1 - verdicts.guessing)
    return bool((verdicts.checked & (doubt < _BEYOND_DOUBT))[verdicts.has_enough].all())


def _sparing_dissenters(answers: TaskAnswers, verdicts: Verdicts) -> Verdicts:
    """Clear the careless who agree with each other, unless a side or an upturned scale explains that."""
    unexplained = verdicts.careless & ~verdicts.one_sided
    if verdicts.backwards.any():
        unexplained &= ~verdicts.backwards | answers.prefer_references()
    spared = answers.stances(unexplained).agreeing(unexplained)
    return replace(
        verdicts,
        guessing=verdicts.guessing * ~spared,
        careless=verdicts.careless & ~spared,
        backwards=verdicts.backwards & ~spared,
        dissenting=spared,
    )
