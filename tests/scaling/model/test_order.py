"""No result depends on what anything is called, or on the order of any table's rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import scaling
from harness.experiments import grid_of_conditions
from harness.guessers import spoiled_ratings
from scaling.keys import KEY
from scaling.simulate import ObserverPanel, simulate_comparisons, simulate_ratings
from scaling.validation import validate


def few_examples(count):
    """One seed is as simple as another, so a failure is not shrunk."""
    return settings(max_examples=count, phases=[Phase.generate])


PEOPLE = 90  # More than the groups that intervals deal observers into.


class Experiment:
    """Two linked datasets, one of them rated, by people of unlike taste. Some guess; some have no name."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.conditions = table = pd.concat(
            [grid_of_conditions(2, 5, "pairs"), grid_of_conditions(2, 11, "rated")], ignore_index=True
        )
        jod = np.where(table["is_reference"], 0, -rng.uniform(0, 5, len(table)))
        (a, b), who = rng.integers(len(table), size=(2, 30 * PEOPLE)), np.arange(30 * PEOPLE) % PEOPLE
        votes = simulate_comparisons(
            table, jod, a, b, rng, who, ObserverPanel.draw(PEOPLE, len(jod), rng, 0.7)
        )
        choice = votes["choice"].mask(who < 15, rng.choice(["a", "b", "tie"], len(who)))
        self.comparisons = votes.assign(
            choice=choice, observer=votes["observer"].astype(str).mask(who > 85, "")
        )
        rated = (table["dataset"] == "rated").to_numpy()
        ratings = spoiled_ratings(simulate_ratings(table[rated], jod[rated], 12, rng), 1, 1, rng)
        self.ratings = ratings.assign(observer=ratings["observer"].astype(str).replace("o11", ""))
        names = sorted({*table[KEY].to_numpy().ravel(), *self.comparisons["observer"]} - {""})
        self.new_name = dict(
            zip(names, (f"n{number}" for number in rng.permutation(len(names))), strict=True)
        )

    def tables(self):
        return self.comparisons, self.ratings, self.conditions

    def disguised(self):
        """The same tables, with other names for everything and their rows shuffled."""
        return [self.renamed(table).sample(frac=1, random_state=self.rng) for table in self.tables()]

    def renamed(self, table):
        named = (*KEY, "observer", "rating_scale")
        labels = [name for name in table if name.removesuffix("_a").removesuffix("_b") in named]
        return table.assign(**{name: table[name].astype(str).replace(self.new_name) for name in labels})

    def assert_same(self, table, disguised, key):
        expected, found = (
            one.sort_values(key, ignore_index=True) for one in (self.renamed(table), disguised)
        )
        pd.testing.assert_frame_equal(found, expected, atol=1e-3, check_dtype=False, check_categorical=False)


@pytest.mark.parametrize("options", [{}, {"observer_model": "equal"}, {"bootstrap": 20}])
@few_examples(3)
@given(st.integers(0, 999))
def test_scores_intervals_and_weights(options, seed):
    world = Experiment(seed)
    result, disguised = (
        scaling.scale(*world.tables(), **options),
        scaling.scale(*world.disguised(), **options),
    )
    world.assert_same(result.scores, disguised.scores, KEY)
    world.assert_same(result.rating_scales, disguised.rating_scales, ["rating_scale"])
    world.assert_same(result.attention.weights, disguised.attention.weights, ["task", "observer"])
    pairs = [(("pairs", "c0", "t1"), ("rated", "c1", "t2")), (("rated", "c0", "t3"), ("pairs", "c1", "ref"))]
    renamed = [[tuple(map(world.new_name.get, key)) for key in pair] for pair in pairs]
    world.assert_same(result.differences(pairs), disguised.differences(renamed), ["difference"])


@few_examples(2)
@given(st.integers(0, 999))
def test_the_pooled_model_whose_conditions_keep_their_names(seed):
    world = Experiment(seed)
    world.new_name = {old: new for old, new in world.new_name.items() if old[0] in "oc"}
    result, disguised = (
        scaling.scale(*tables, model="pooled") for tables in (world.tables(), world.disguised())
    )
    world.assert_same(result.scores, disguised.scores, KEY)


@few_examples(2)
@given(st.integers(0, 999))
def test_validation_and_opinion_scores(seed):
    world = Experiment(seed)
    result, disguised = validate(*world.tables()), validate(*world.disguised())
    for table, key in (
        ("summary", ["method"]),
        ("by_distance", ["method", "from_jod"]),
        ("rating_fits", ["order"]),
    ):
        world.assert_same(result.tables()[table], disguised.tables()[table], key)
    assert disguised.cross_validation.srocc_if_exact == pytest.approx(
        result.cross_validation.srocc_if_exact, abs=1e-3
    )
    opinions = (
        scaling.mean_opinion_scores(tables[1]).scores for tables in (world.tables(), world.disguised())
    )
    world.assert_same(*opinions, KEY)
