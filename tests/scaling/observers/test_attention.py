"""The attention model, on crowds whose careless members are known, and on a real one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scaling
from harness import experiments
from harness.experiments import RealDesign, grid_of_conditions
from harness.guessers import (
    against_published_jpeg_ai,
    agreement,
    planted,
    simulated_crowd,
    spoiled_ratings,
    weightless,
)
from scaling.model.fitting import fit
from scaling.model.reading import read_observations
from scaling.model.thurstone import SD_DIFFERENCE_JOD
from scaling.observers.leaving_out import without_comparisons
from scaling.observers.votes import Votes
from scaling.screening import screen_comparisons, screen_ratings
from scaling.simulate import simulate_ratings
from scaling.validation import validate

NUMBERS = ["jod", "se", "jod_low", "jod_high", "comparisons", "ratings"]
CONDITIONS = grid_of_conditions(3, 5)


def design(depth_jod=4.0):
    """Three contents, each falling evenly to this depth, with all pairs within a content."""
    first, second = (np.add.outer(6 * np.arange(3), side).ravel() for side in np.triu_indices(6, 1))
    return RealDesign(CONDITIONS, np.tile(np.linspace(0, -depth_jod, 6), 3), first, second)


def crowd(people=20, trials=100, careless=0.3, depth_jod=4.0, seed=0):
    table = simulated_crowd(design(depth_jod), np.random.default_rng(seed), people, trials, careless)
    return table.astype({"observer": str, "condition_a": str, "condition_b": str})


def raters():
    """o0 to o2 guess, and o3 and o4 answer backwards."""
    rng, conditions = np.random.default_rng(0), grid_of_conditions(3, 15)
    jod = np.where(conditions["is_reference"], 0, -rng.uniform(0, 6, len(conditions)))
    return spoiled_ratings(simulate_ratings(conditions, jod, 16, rng), 3, 2, rng)


def first(count):
    return {f"o{number}" for number in range(count)}


def scale(table, ratings=None, **options):
    return scaling.scale(table, ratings, CONDITIONS, **options)


def codes(result):
    return {diagnostic.code for diagnostic in result.diagnostics}


@pytest.mark.parametrize("options", [{}, {"model": "pooled"}, {"bootstrap": 40}, {"prior": "pwcmp"}])
def test_the_result_is_that_of_the_attentive_alone(options):
    table = crowd()
    found = scale(table, observer_model="attention", **options)
    expected = scale(table[~table["observer"].isin(first(6))], observer_model="equal", **options)
    assert weightless(found) == first(6)
    pd.testing.assert_frame_equal(found.scores[NUMBERS], expected.scores[NUMBERS], atol=0.02)
    assert agreement(found.fit.jod, design().jod).slope == pytest.approx(1, abs=0.1)


def test_it_says_how_many_lost_their_weight_and_how_far_that_moved_the_unit():
    table = crowd()
    result, equal = scale(table), scale(table, observer_model="equal")
    shortened = agreement(equal.fit.jod, result.fit.jod).slope
    assert shortened < 0.7
    (message,) = (one.message for one in result.diagnostics if one.code == "guessers")
    for words in ("6 of 20 observers", "600 of 2,000 answers", f"{shortened:.2f} times as long"):
        assert words in message
    assert "guessers" not in codes(equal)
    assert not weightless(equal)
    assert (
        f"would make distances on the scale {1 / shortened:.2f} times"
        in equal.attention.guessing.sentences()[0]
    )


@pytest.mark.parametrize("prior", ["pwcmp", "none"])
def test_another_tools_prior_weighs_everyone_the_same(prior):
    assert scale(crowd(), prior=prior).observer_model == "equal"


def test_an_unknown_model_or_observer_is_refused():
    with pytest.raises(scaling.ScalingError, match="no observer model 'equals'"):
        scale(crowd(), observer_model="equals")
    with pytest.raises(scaling.ScalingError, match="no observer 'o99' to keep"):
        scale(crowd(), keep="o99")


def test_a_decision_by_hand_overrides_it():
    table = crowd()
    by_name, by_column = scale(table, keep="o0"), scale(table.assign(observer_kept=table["observer"] == "o0"))
    for result in (by_name, by_column):
        assert weightless(result) == first(6) - {"o0"}
        assert result.attention.weights.set_index("observer").loc["o0", "weight_reason"] == "kept by hand"
        assert result.attention.guessing.kept_people == 1
        assert result.scores["comparisons"].sum() == 2 * 1500


def test_each_way_of_not_looking_is_named():
    table = crowd(careless=0)
    flipped = table["choice"].map({"a": "b", "b": "a"})
    coin = np.random.default_rng(0).choice(["a", "b"], len(table))
    for name, choice in {"o0": "b", "o1": "tie", "o2": flipped, "o3": coin}.items():
        table["choice"] = table["choice"].mask(table["observer"] == name, choice)
    weights = scale(table).attention.weights.query("weight == 0")
    assert dict(zip(weights["observer"], weights["weight_reason"], strict=True)) == {
        "o0": "chose the right side 100% of the time",
        "o1": "was not sure 100% of the time, even of easy pairs",
        "o2": "tends to choose the image that the others find worse",
        "o3": "agrees with the others little or no better than chance",
    }


@pytest.mark.parametrize(
    "options",
    [
        {"people": 200, "trials": 12},
        {"people": 60, "depth_jod": 0.3},
        {"people": 10, "trials": 2000, "depth_jod": 0},
        {"people": 2, "trials": 500, "careless": 0.5},
        {"careless": 1},
    ],
    ids=["few answers", "no easy pairs", "no differences", "two people", "everyone guesses"],
)
def test_where_the_data_cannot_tell_nobody_is_weighed_down_and_it_says_so(options):
    result = scale(crowd(**options))
    assert not weightless(result)
    assert "guessing-unchecked" in codes(result)


def test_traps_tell_where_the_pairs_cannot_unless_they_are_too_hard():
    table = crowd(people=40, depth_jod=0.3)
    guesses = table["observer"].isin(first(12))
    told = scale(table.assign(observer_traps=12, observer_failed_traps=np.where(guesses, 6, 0)))
    assert weightless(told) == first(12)
    assert "failed 6 of 12 traps" in told.attention.weights["weight_reason"][0]
    failures = np.random.default_rng(0).binomial(12, 0.48, 40)[table["observer"].str[1:].astype(int)]
    assert not weightless(scale(table.assign(observer_traps=12, observer_failed_traps=failures)))


@pytest.mark.parametrize("listed_first", ["winner", "better", "winner in half of the tables"])
def test_the_way_that_a_table_lists_its_sides_makes_nobody_one_sided(listed_first):
    table = crowd()
    a, b = table["condition_a"], table["condition_b"]
    swap = a > b if listed_first == "better" else table["choice"] == "b"
    if "half" in listed_first:
        swap &= table["observer"].str[1:].astype(int) >= 12
    other = table["choice"].map({"a": "b", "b": "a"})
    listed = table.assign(
        condition_a=a.mask(swap, b), condition_b=b.mask(swap, a), choice=table["choice"].mask(swap, other)
    )
    assert weightless(scale(listed)) == first(6)


def test_one_sided_people_are_found_beside_a_table_that_lists_the_winner_first():
    lower = np.flatnonzero(~CONDITIONS["is_reference"])
    neighbours = RealDesign(CONDITIONS, design().jod, lower - 1, lower)
    table, sided = crowd(careless=0), simulated_crowd(neighbours, np.random.default_rng(0), 10, 60)
    a, b, a_won = table["condition_a"], table["condition_b"], table["choice"] == "a"
    winners = table.assign(condition_a=a.where(a_won, b), condition_b=b.where(a_won, a), choice="a")
    sided["choice"] = sided["choice"].mask(sided["observer"].isin(first(3)), "a")
    assert weightless(scale([winners, sided.assign(observer="s" + sided["observer"].astype(str))])) == {
        "so0",
        "so1",
        "so2",
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_minority_of_another_taste_keeps_its_weight_beside_guessers(seed):
    """Most mind t1 to t3 and hardly notice t4 to t6. For a third it is the other way round."""
    rng, conditions = np.random.default_rng(seed), grid_of_conditions(3, 6)
    pairs = [np.add.outer(7 * np.arange(3), side).ravel() for side in np.triu_indices(7, 1)]
    tastes = np.tile([[0, -2, -3.5, -5, -0.2, -0.3, -0.5], [0, -0.2, -0.3, -0.5, -2, -3.5, -5]], 3)
    most = simulated_crowd(RealDesign(conditions, tastes[0], *pairs), rng, 25, 100, careless=0.2)
    few = simulated_crowd(RealDesign(conditions, tastes[1], *pairs), rng, 8, 100)
    rated = [
        simulate_ratings(conditions, jod, count, rng) for jod, count in zip(tastes, (20, 8), strict=True)
    ]
    for result, careless in (
        (
            scaling.scale([most, few.assign(observer="x" + few["observer"].astype(str))], None, conditions),
            first(5),
        ),
        (
            scaling.mean_opinion_scores(
                pd.concat([rated[0], rated[1].assign(observer="x" + rated[1]["observer"].astype(str))]),
                conditions,
            ),
            set(),
        ),
    ):
        assert weightless(result) == careless
        assert "two-camps" in codes(result)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_camp_that_answers_backwards_does_not_cancel_the_scale(seed):
    table = crowd(trials=60, careless=0, seed=seed)
    backwards = table["observer"].isin(first(9))
    table["choice"] = table["choice"].mask(backwards, table["choice"].map({"a": "b", "b": "a"}))
    assert weightless(scale(table)) == first(9)
    rng = np.random.default_rng(seed)
    ratings = spoiled_ratings(
        simulate_ratings(grid_of_conditions(1, 29), -rng.uniform(0, 5, 30), 20, rng), 0, 9, rng
    )
    assert weightless(scaling.mean_opinion_scores(ratings)) == first(9)


def test_unnamed_answers_get_no_all_clear():
    table = crowd(careless=0.1)
    result = scale(table.assign(observer=table["observer"].mask(table["observer"].isin(first(2)), "")))
    assert "guessing-unchecked" in codes(result)
    assert "with 90% of the answers" in result.attention.guessing.all_clear()


def test_tallies_are_weighed_as_their_rows():
    table = crowd()
    tallies = table.groupby([name for name in table if name != "count"], observed=True).sum().reset_index()
    assert len(tallies) < 0.8 * len(table)
    pd.testing.assert_frame_equal(scale(tallies).attention.weights, scale(table).attention.weights)


@settings(max_examples=8)
@given(st.integers(0, 999))
def test_a_start_changes_no_verdict(seed):
    table = crowd(people=30, trials=30, seed=seed)
    started = scale(table, start=scale(crowd(depth_jod=9, seed=seed)))
    pd.testing.assert_frame_equal(started.attention.weights, scale(table).attention.weights, atol=1e-3)


def test_a_vote_is_predicted_as_by_a_fit_without_it():
    data = read_observations(crowd(people=5, trials=60, careless=0), conditions=CONDITIONS)
    whole = fit(data)
    votes = Votes(whole)
    found, expected = votes.leads_jod(whole.solution, np.zeros(5, bool))[:40], []
    for row, pair in enumerate(data.comparisons.pair[:40]):
        solution = fit(without_comparisons(data, np.arange(300) == row)).solution
        contrast = np.zeros(data.size)
        contrast[[data.pairs.first[pair], data.pairs.second[pair]]] = votes.sign[row] * np.array([1, -1])
        variance = contrast @ solution.factors.solve(contrast)
        expected.append(contrast @ solution.point.theta / np.sqrt(1 + variance / SD_DIFFERENCE_JOD**2))
    assert found == pytest.approx(expected, abs=0.1)


def test_raters_who_guess_or_answer_backwards_get_no_weight():
    table = raters()
    table.loc[table["observer"] == "o15", "rating"] = 3.0
    table.loc[table["observer"] == "o14", "rating"] = table["rating"] / 5 + 40  # Narrow and biased, but fine.
    found = scaling.mean_opinion_scores(table)
    attentive = table[~table["observer"].isin(first(5) | {"o15"})]
    assert weightless(found) == first(5) | {"o15"}
    pd.testing.assert_frame_equal(
        found.scores, scaling.mean_opinion_scores(attentive, observer_model="equal").scores
    )
    reasons = found.attention.weights.set_index("observer")["weight_reason"]
    assert set(reasons.index[reasons.str.startswith("rates backwards")]) == {"o3", "o4"}
    assert len(found.observers) == 16
    assert found.attention.guessing.unit_ratio == pytest.approx(0.5, abs=0.1)


def test_ratings_of_images_that_look_alike_weigh_nobody_down():
    for seed in range(5):
        table = simulate_ratings(grid_of_conditions(10, 19), np.zeros(200), 30, np.random.default_rng(seed))
        result = scaling.mean_opinion_scores(table)
        assert not weightless(result)
        assert "guessing-unchecked" in codes(result)


def test_repeated_ratings_of_few_conditions_are_enough():
    rng, conditions = np.random.default_rng(0), grid_of_conditions(1, 11)
    table = pd.concat(
        [simulate_ratings(conditions, np.linspace(0, -6, 12), 12, rng) for _ in range(3)], ignore_index=True
    )
    assert weightless(scaling.mean_opinion_scores(spoiled_ratings(table, 2, 0, rng))) == first(2)


def test_raters_who_saw_only_images_that_look_alike_keep_their_weight():
    conditions = grid_of_conditions(10, 19)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        jod = np.append(-rng.uniform(0, 6, 100), np.zeros(100))
        wide, narrow = (
            simulate_ratings(conditions[rows], jod[rows], count, rng)
            for rows, count in ((slice(100), 20), (slice(100, 200), 6))
        )
        table = pd.concat([wide, narrow.assign(observer="x" + narrow["observer"].astype(str))])
        assert not weightless(scaling.mean_opinion_scores(table))


def test_merging_and_validation_use_only_answers_with_weight():
    table, conditions = crowd(), grid_of_conditions(3, 15)
    jod = np.tile(np.append(np.linspace(0, -4, 6), np.linspace(-1, -6, 10)), 3)
    rng = np.random.default_rng(0)
    ratings = spoiled_ratings(simulate_ratings(conditions, jod, 16, rng), 3, 2, rng)
    clean = table[~table["observer"].isin(first(6))], ratings[~ratings["observer"].isin(first(5))]
    merged = scaling.scale(table, ratings, conditions)
    expected = scaling.scale(*clean, conditions, observer_model="equal")
    pd.testing.assert_frame_equal(merged.scores[NUMBERS], expected.scores[NUMBERS], atol=2e-3)
    assert agreement(merged.fit.jod, jod).slope == pytest.approx(1, abs=0.1)
    checked = validate(table, ratings, conditions)
    assert "6 of 20 observers" in checked.notes[0]
    alone = validate(*clean, conditions, observer_model="equal")
    pd.testing.assert_frame_equal(checked.cross_validation.summary, alone.cross_validation.summary, atol=1e-3)


def test_screening_gives_the_weights_of_the_fit_and_flags_whoever_has_none():
    table, ratings = crowd(trials=40), raters()
    for screened, result in (
        (screen_comparisons(table, CONDITIONS), scale(table)),
        (screen_ratings(ratings), scaling.mean_opinion_scores(ratings)),
    ):
        lost = screened[screened["weight"] == 0]
        assert set(lost["observer"]) == weightless(result) != set()
        assert lost["flagged"].all()


@pytest.mark.parametrize("model", ["independent", "pooled"])
def test_the_jpeg_ai_crowd_gives_the_published_unit(reference_data, model):
    found, _ = against_published_jpeg_ai(
        scaling.scale(experiments.jpeg_ai(), reference="*0ref*", model=model)
    )
    assert 0.88 < found.slope < 1.12
    assert found.rmse_jod < 0.3


def test_real_observers_keep_their_weight_beside_as_many_planted_ones(reference_data):
    table = experiments.light_fields()
    assert not weightless(scaling.scale(table))
    mixed = planted(table, 0.5, np.random.default_rng(0))
    assert weightless(scaling.scale(mixed)) == {f"planted{number}" for number in range(29)}


def test_the_raters_planted_in_netflixs_data_get_no_weight(reference_data):
    path = reference_data / "ratings/netflix/NFLX_dataset_public_raw_last4outliers.csv"
    assert weightless(scaling.mean_opinion_scores(path)) == {"26", "27", "28", "29"}
