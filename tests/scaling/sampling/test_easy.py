"""Easy pairs: far apart by the present scores, within the rules, and spread over the batch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.experiments import grid_of_conditions
from scaling.sampling import PairRules, choose_pairs

CONDITIONS = grid_of_conditions(6, 8).assign(side=lambda table: table.index % 9 % 2)
JOD = np.tile(np.linspace(0, -8, 9), 6)


def batch(seed=0, count=40, guess=JOD, **options):
    return choose_pairs(
        CONDITIONS,
        sampler="similar-quality",
        count=count,
        guess=guess,
        easy_share=0.1,
        repeats=1,
        seed=seed,
        **options,
    )


def test_they_are_three_jod_apart_in_one_content_and_evenly_spread():
    pairs = batch()
    easy = pairs[pairs["easy"]]
    assert np.diff(easy.index).tolist() == [10, 10, 10]
    assert np.abs(JOD[easy["a"]] - JOD[easy["b"]]).tolist() == [3] * 4
    assert (easy["a"] // 9 == easy["b"] // 9).all()


@pytest.mark.parametrize("guess", [None, JOD / 10])
def test_without_scores_or_wide_gaps_they_hold_a_reference(guess):
    easy = batch(guess=guess).query("easy")
    assert len(easy) == 4
    assert (np.minimum(easy["a"] % 9, easy["b"] % 9) == 0).all()
    assert guess is None or (np.maximum(easy["a"] % 9, easy["b"] % 9) >= 7).all()


def test_small_batches_hold_their_share_on_average():
    assert np.mean([batch(seed, count=3)["easy"].mean() for seed in range(100)]) == pytest.approx(
        0.1, abs=0.04
    )


@given(st.booleans(), st.booleans(), st.integers(0, 99))
def test_they_keep_to_the_rules(within_content, same_side, seed):
    rules = PairRules(within_content=within_content, same=("side",) * same_side, max_repeats=1)
    taken = batch(seed, rules=rules).assign(count=1)
    pairs = batch(seed, rules=rules, taken=taken)
    assert pairs["easy"].sum() == 4
    assert len({frozenset(pair) for table in (taken, pairs) for pair in table[["a", "b"]].to_numpy()}) == 80
    assert within_content or (pairs["a"] // 9 != pairs["b"] // 9).all()
    assert not same_side or (pairs["a"] % 9 % 2 == pairs["b"] % 9 % 2).all()
    assert (np.abs(JOD[pairs["a"]] - JOD[pairs["b"]])[pairs["easy"]] >= 2.5).all()
