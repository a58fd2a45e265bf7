import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from statsmodels.stats.proportion import proportion_confint
from typer.testing import CliRunner

import scaling
from jodlab.cli.validate import commands
from scaling.errors import ScalingError
from scaling.figures import save
from scaling.simulate import choice_probability, simulate_comparisons, simulate_ratings
from scaling.tables import Layout, read_ratings, write_table
from scaling.validation import validate
from scaling.validation.agreement import lead_interval, share_interval, srocc, srocc_interval
from scaling.validation.figures import figures_of
from scaling.validation.report import report

KEY = ["dataset", "content", "condition"]
DEPTH_JOD = {"deep": 7, "dmos": 4, "$mild_": 2}


class World:
    """Three datasets of unlike depth: one compared, two rated, and pairs of similar quality between them."""

    def __init__(self, seed=0, links=300):
        self.rng = rng = np.random.default_rng(seed)
        rows = [(d, f"c{c}", f"l{k}", k == 0) for d in DEPTH_JOD for c in range(4) for k in range(11)]
        self.conditions = table = pd.DataFrame(rows, columns=[*KEY, "is_reference"])
        self.jod = jod = np.where(table.is_reference, 0, -rng.random(132) * table.dataset.map(DEPTH_JOD))
        self.dataset = table.dataset.to_numpy()
        a, b = np.triu_indices(132, 1)
        within = (b < 44) & (a // 11 == b // 11)
        near = np.flatnonzero((self.dataset[a] != self.dataset[b]) & (np.abs(jod[a] - jod[b]) < 2))
        chosen = np.append(np.flatnonzero(within), rng.choice(near, links, replace=False))
        self.comparisons = self.judge(a[chosen], b[chosen])
        self.ratings = pd.concat([self.rate("dmos", jod, -10, 12), self.rate("$mild_", jod, 0.8, 4.6)])

    def judge(self, a, b):
        return simulate_comparisons(self.conditions, self.jod, np.repeat(a, 6), np.repeat(b, 6), self.rng)

    def rate(self, dataset, seen, a=1, b=5):
        rows = (self.dataset == dataset) & ~self.conditions.is_reference.to_numpy()
        return simulate_ratings(self.conditions[rows], seen[rows], 24, self.rng, a, b)

    def random_pairs(self, first_row, count):
        a, b = np.triu_indices(44, 1)
        chosen = self.rng.choice(len(a), count, replace=False)
        return self.judge(first_row + a[chosen], first_row + b[chosen])

    def validate(self, **options):
        return validate(self.comparisons, self.ratings, self.conditions, **options)

    def true_differences(self, pairs):
        truth = pd.Series(self.jod, pd.MultiIndex.from_frame(self.conditions[KEY]))
        a, b = (truth[pd.MultiIndex.from_frame(pairs[[f"{p}_{s}" for p in KEY]])].to_numpy() for s in "ab")
        return a - b


@pytest.fixture(scope="module")
def world():
    world = World()
    world.conditions["fair"] = np.exp(-world.jod / 3)
    world.conditions["biased"] = world.jod + 2.5 * (world.dataset == "dmos")
    return world


@pytest.fixture(scope="module")
def result(world):
    return world.validate(metric="biased")


@given(st.integers(0, 999), st.integers(8, 60))
def test_srocc_is_scipys_on_both_orders_of_every_pair(seed, size):
    rng = np.random.default_rng(seed)
    difference, wins = rng.normal(size=size).round(1), rng.integers(7, size=size)
    expected = spearmanr(np.append(difference, -difference), np.append(wins, 6 - wins)).statistic
    assert srocc(difference, wins / 6) == pytest.approx(expected)


def test_srocc_sees_a_dataset_that_is_placed_too_high():
    difference = np.linspace(-2, 2, 50)
    rate = choice_probability(difference)
    assert srocc(difference, rate) > 0.99 > 0.5 > srocc(difference + 3, rate)


def test_intervals_cover():
    rng = np.random.default_rng(0)

    def draw(size):
        truth = rng.normal(size=size)
        rate = rng.binomial(6, choice_probability(truth)) / 6
        return truth + rng.normal(0, 0.4, size), truth + rng.normal(0, 0.9, size), rate

    good, poor, rate = draw(100_000)
    value, lead = srocc(good, rate), srocc(good, rate) - srocc(poor, rate)
    covered = []
    for good, poor, rate in (draw(150) for _ in range(600)):
        low, high = srocc_interval(srocc(good, rate), 150)
        lead_low, lead_high = lead_interval(good, poor, rate)
        covered.append((low < value < high, lead_low < lead < lead_high))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
    assert share_interval(0.8, 25) == pytest.approx(proportion_confint(20, 25, method="wilson"))


def test_the_merged_scale_is_near_the_truth_and_beats_both_baselines(world, result):
    checked = result.cross_validation
    pairs, summary = checked.pairs, checked.summary.set_index("method")
    truth = world.true_differences(pairs)
    best = srocc(truth, pairs["rate"].to_numpy())
    assert (pairs["dataset_a"] != pairs["dataset_b"]).all()
    assert np.sqrt(np.mean((pairs["jod"] - truth) ** 2)) < 0.45
    assert best - 0.1 < summary.loc["jod", "srocc"] < best
    assert checked.srocc_if_exact == pytest.approx(best, abs=0.05)
    assert (summary.loc[["metric", "naive"], "lead_low"] > 0).all()
    # The nearest pairs are few, so their accuracy is averaged over several ways of dealing the folds.
    dealt = pd.concat(world.validate(seed=seed).cross_validation.by_distance for seed in range(4))
    accuracy = dealt.query("method == 'jod'").groupby("from_jod")["accuracy"].mean()
    assert accuracy.iloc[0] < 0.75
    assert accuracy.iloc[-1] > 0.95


def test_a_perfect_metric_makes_a_strong_baseline(world):
    checked = world.validate(metric="FAIR", folds=2).cross_validation
    tests = checked.pairs.query("condition_a != 'l0' and condition_b != 'l0'")
    assert np.corrcoef(tests["metric"], world.true_differences(tests))[0, 1] > 0.9
    merged, by_metric, naive = checked.summary["srocc"]
    assert by_metric > merged - 0.05 > naive


def test_an_aligner_sees_no_link_and_its_true_lines_match_the_merged_scale(world):
    truth, given_scores = world.conditions[KEY].assign(jod=world.jod), []

    def oracle(conditions):
        given_scores.append(conditions.score)
        rows = conditions.dropna(subset="score").merge(truth).groupby("dataset")
        return {name: np.polyfit(one.jod, one.score, 1) for name, one in rows}

    merged, aligned, naive = world.validate(multi_task=oracle).cross_validation.summary["srocc"]
    assert aligned > merged - 0.05 > naive
    across = world.comparisons.dataset_a != world.comparisons.dataset_b
    fewer = world.comparisons[~across | (np.arange(len(across)) % 2 == 0)]
    validate(fewer, world.ratings, world.conditions, multi_task=oracle, folds=2)
    np.testing.assert_allclose(*given_scores, atol=1e-6)


def test_a_prediction_is_what_scale_gives_without_that_fold(world, result):
    fold = result.cross_validation.pairs.query("fold == 2")
    sides = [f"{part}_{side}" for side in "ab" for part in KEY]
    held = pd.MultiIndex.from_frame(world.comparisons[sides]).isin(pd.MultiIndex.from_frame(fold[sides]))
    jod = scaling.scale(world.comparisons[~held], world.ratings, world.conditions).scores.set_index(KEY)[
        "jod"
    ]
    expected = [jod[tuple(row[:3])] - jod[tuple(row[3:])] for row in fold[sides].to_numpy()]
    assert held.sum() == fold["judgments"].sum()
    np.testing.assert_allclose(fold["jod"], expected, atol=1e-3)


def test_coin_tosses_are_not_predicted():
    world = World(1)
    world.comparisons["choice"] = world.rng.choice(["a", "b"], len(world.comparisons))
    checked = validate(world.comparisons, conditions=world.conditions).cross_validation
    assert checked.summary["srocc_low"].iloc[0] < 0
    assert checked.log_loss > np.log(2)


def test_polynomial_fits_are_those_of_statsmodels_and_find_a_bend():
    world = World(2)
    ratings = world.rate("deep", -((world.jod + 2) ** 2))
    found = validate(world.comparisons, ratings, world.conditions, folds=2).rating_fits
    assert set(found.fits["jod_from"]) == {"comparisons"}
    for row in found.fits.itertuples():
        oracle = sm.OLS(found.points["mean"], np.vander(found.points["jod"], row.order + 1, True)).fit()
        assert row.adjusted_r2 == pytest.approx(oracle.rsquared_adj)
        assert [row.c0, row.c1, row.c2, row.c3][: row.order + 1] == pytest.approx(oracle.params.tolist())
    assert found.fits["monotonic"].tolist()[:2] == [True, False]
    assert found.fits["p_bend"][1] < 0.05


def test_straight_ratings_are_not_called_bent(result):
    curves = result.rating_fits.fits.query("order > 1")
    assert len(curves) == 4
    assert (curves["p_bend"] > 0.05).all()


def test_the_pilot_admits_sound_scores_and_rejects_unsound_ones():
    world = World(3)
    ratings = [world.rate("dmos", world.jod, -10), world.rate("$mild_", world.rng.permutation(world.jod))]
    pilot = pd.concat([world.random_pairs(row, 400) for row in (0, 44, 88)])
    summary = validate(world.comparisons, ratings, world.conditions, pilot=pilot, folds=2).pilot.summary
    assert summary[["dataset", "scores", "verdict"]].to_numpy().tolist() == [
        ["deep", "earlier comparisons", "agrees"],
        ["dmos", "ratings", "agrees"],
        ["$mild_", "ratings", "disagrees"],
    ]
    assert summary["higher_is"][1] == "worse"


def test_a_pilot_of_few_or_equal_pairs_rejects_nobody():
    world = World(4)
    order = 44 + np.argsort(world.jod[44:88])
    alike = world.judge(np.append(order[1:], order[2:]), np.append(order[:-1], order[:-2]))
    for pairs, verdict in ((alike, "pairs too alike"), (world.random_pairs(44, 8), "too few pairs")):
        assert (
            validate(pairs, world.ratings, world.conditions, folds=2).pilot.summary["verdict"][0] == verdict
        )


def test_a_pilot_may_show_references_that_nobody_rated(world):
    result = validate(ratings=world.ratings, pilot=world.random_pairs(44, 100))
    assert result.pilot.summary["verdict"].tolist() == ["agrees"]
    assert "no other table has them: dmos/c0/l0" in result.notes[-1]


def test_links_are_counted(world, result):
    rows = world.comparisons.query("condition_a != 'l0' or condition_b != 'l0'")
    for table, parts in ((result.links.between_datasets, KEY[:1]), (result.links.between_contents, KEY[:2])):
        columns = [f"{part}_{side}" for side in "ab" for part in parts]
        assert table.set_index(columns)["judgments"].to_dict() == rows.groupby(columns).size().to_dict()


@pytest.mark.parametrize(("links", "note"), [(0, "No cross-dataset pair joins"), (3, "No cross-validation")])
def test_too_little_data_gives_notes_and_no_figure_of_merit(links, note):
    result = World(links=links).validate()
    assert result.cross_validation is None
    assert any(note in text for text in result.notes)
    assert "deep" in report(result)
    assert "links" in figures_of(result)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(seed=st.integers(0, 9999), size=st.integers(2, 24), pairs=st.integers(1, 80))
def test_any_small_experiment_can_be_checked(seed, size, pairs):
    rng = np.random.default_rng(seed)
    conditions = pd.DataFrame({"dataset": rng.integers(1 + seed % 3, size=size), "content": "c"}).astype(str)
    conditions = conditions.assign(
        condition=[f"l{k}" for k in range(size)], is_reference=rng.random(size) < 0.2
    )
    jod = -rng.random(size) * (seed % 7) * ~conditions.is_reference.to_numpy()
    conditions["metric"] = np.where(rng.random(size) < 0.1, np.inf, jod + rng.normal(size=size))
    a, b = np.repeat(rng.integers(size, size=(2, pairs)), 1 + seed % 5, axis=1)
    ratings = simulate_ratings(conditions, jod, 1 + seed % 4, rng) if seed % 2 else None
    result = validate(simulate_comparisons(conditions, jod, a, b, rng), ratings, conditions, metric="metric")
    assert result.cross_validation or result.notes
    assert "nan" not in report(result).lower()
    if result.cross_validation:
        assert (result.cross_validation.summary["pairs"] >= 5).all()


def test_every_figure_is_drawn_with_users_text_as_it_is(result):
    figures = figures_of(result)
    assert list(figures) == ["cross_validation", "rating_fits", "links"]
    for figure in figures.values():
        save(figure, stream := io.BytesIO())
    assert b"$mild_" in stream.getvalue()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "psnr"}, "no column 'psnr'. It has: fair, biased"),
        (
            {"metric": "m", "metric_table": pd.DataFrame({"condition": ["z"], "m": [1]})},
            "none of the conditions",
        ),
        (
            {"metric": "m", "metric_table": pd.DataFrame({"condition": ["z"], "m": ["x"]})},
            "must hold numbers",
        ),
        ({"metric_table": pd.DataFrame()}, "Name the metric"),
        ({"folds": 1}, "from 2 to 100"),
    ],
)
def test_bad_options_are_named(world, options, message):
    with pytest.raises(ScalingError, match=message):
        world.validate(**options)


def test_the_command_prints_a_report_and_writes_tables_and_figures(world, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("comparisons", "ratings", "conditions"):
        write_table(getattr(world, name), f"{name}.csv")
    write_table(world.random_pairs(44, 60), "pilot.csv")
    arguments = (
        "comparisons.csv --ratings ratings.csv --conditions conditions.csv --metric biased --pilot pilot.csv"
    )
    run = CliRunner().invoke(commands, f"{arguments} -o checks", catch_exceptions=False)
    assert "beats naive rescaling" in run.stdout
    assert "agrees" in run.stdout
    written = pd.read_csv("checks/summary.csv")
    np.testing.assert_allclose(written["srocc"], result.cross_validation.summary["srocc"], atol=1e-3)
    assert (tmp_path / "checks/pilot.png").read_bytes().startswith(b"\x89PNG")
    before = (tmp_path / "pilot.csv").read_bytes()
    assert "would replace an input" in str(CliRunner().invoke(commands, f"{arguments} -o .").exception)
    assert (tmp_path / "pilot.csv").read_bytes() == before


def test_live_vqa_is_one_dataset_whose_dmos_agrees_with_the_crowd(reference_data):
    folder = reference_data / "pairs-and-ratings"
    layout = Layout.parse(["n=29", r"pattern=^(?P<content>[a-z]+)(?P<condition>\d+)_"])
    ratings = read_ratings(folder / "live_vqa_dmos.csv", layout)
    result = validate(folder / "live_vqa_comparisons.csv", ratings, reference="1")
    assert result.held_out == "pairs"
    assert result.cross_validation.summary["method"].tolist() == ["jod"]
    assert result.pilot.summary[["higher_is", "verdict"]].to_numpy().tolist() == [["worse", "agrees"]]
    assert result.rating_fits.fits["c1"][0] < 0
