"""A study with people who guess: its scores, its pages, its next pairs and its pay."""

import io
import shlex
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from sqlalchemy import select, update

import scaling
from app.base.database import schema
from app.management.revision import revise_from_file
from app.studies.records import find_study
from app.studies.spec import StudyFile
from harness.guessers import agreement
from harness.images import write_images
from harness.servers import jodlab
from tests.app.simulation import assert_same_scores, findings, take_part, truth_of


@pytest.fixture
def crowded(sqlite_lab):
    """p1 to p8 look, p9 and p10 guess, and p11 keeps to one side."""
    sqlite_lab.study(session={"traps": 2, "obvious": ["*_40"]}, entry={"by": "platform"})
    for seed, (count, habit) in enumerate([(8, "honest"), (2, "guessing"), (1, "one-sided")]):
        take_part(sqlite_lab, count, habit, seed, ids=habit)
    return sqlite_lab


def weights(lab):
    return {person["observer"]: person["weight"] for person in lab.call("GET", "/participants").json()}


def page(lab, name):
    return lab.admin.get(f"/admin/studies/study/{name}").text


def slope(lab):
    scores = truth_of(lab).drop_duplicates().merge(lab.table("scores"))
    return agreement(scores.jod.to_numpy(), scores.truth.to_numpy()).slope


def test_guessers_get_no_weight_but_their_pay_and_nothing_is_silent(crowded, tmp_path):
    lab = crowded
    assert {name for name, weight in weights(lab).items() if not weight} == {"p9", "p10", "p11"}
    assert slope(lab) == pytest.approx(1, abs=0.15)
    assert lab.table("payments").pay.all()
    fit = lab.call("GET", "/progress").json()["fit"]
    assert (fit["judgments"], fit["summary"]["observers"], fit["summary"]["weightless"]) == (480, 8, 3)
    assert fit["summary"]["links"] == [["photos", "photos", 480]]
    told = "3 of 11 observers guessed, kept to one side or answered backwards, and their 180 of 660 answers"
    assert told in page(lab, "results")
    assert "chose the right side 100% of the time" in page(lab, "participants")
    report = findings(lab, "report")["report.html"].decode()
    assert told in report
    assert f"would be {fit['summary']['guessing']['unit_ratio']:.2f} times as long" in report
    assert "10% were of pairs chosen to be easy" in report
    assert lab.table("pwcmp").observer.nunique() == 8
    both_ways = pd.read_csv(io.BytesIO(findings(lab, "exclusions")["both-ways.csv"]))
    assert agreement(both_ways.jod_everyone.to_numpy(), both_ways.jod.to_numpy()).slope < 0.8

    # A decision by hand overrides the model, in the exports, the archive and a clone as well.
    lab.call("PATCH", "/participants/9", json={"verdict": "keep", "reason": "has poor eyes"})
    assert weights(lab)["p9"] == 1
    lab.call("POST", "/clones", json={"name": "again", "with_results": True})
    lab.work()
    scores = lab.table("scores")
    assert scores.comparisons.sum() == 2 * 540
    assert_same_scores(lab.table("scores", "again"), scores)
    assert lab.table("pwcmp", "again").observer.nunique() == 9
    for study in ("study", "again"):
        assert_same_scores(scaling.scale(lab.table("comparisons", study)).scores, scores)
    with zipfile.ZipFile(io.BytesIO(findings(lab, "archive")["archive.zip"])) as zipped:
        zipped.extractall(tmp_path / "archive")
    (command,) = (
        line
        for line in (tmp_path / "archive/README.md").read_text("utf-8").splitlines()
        if "jodlab scale" in line
    )
    assert "--observer-model attention" in command
    assert jodlab(*shlex.split(command)[1:], cwd=tmp_path / "archive").returncode == 0
    assert_same_scores(pd.read_csv(tmp_path / "archive/rebuilt.csv"), scores)

    lab.call("PATCH", json={"analysis": {"observer_model": "equal"}})
    lab.work()
    assert set(weights(lab).values()) == {1}
    assert slope(lab) < 0.8
    assert "would give them no weight, which would make distances" in page(lab, "results")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 6),
        ({"session": {"easy_pairs": 10}, "sampling": {"sampler": "random"}}, 10),
        ({"analysis": {"observer_model": "equal"}}, 0),
        ({"sampling": {"sampler": "all-pairs"}}, 0),
    ],
)
def test_each_session_holds_its_easy_pairs_among_its_trials(lab, settings, expected):
    lab.study(**settings)
    people = [lab.person().begin() for _ in range(3)]
    for _ in range(12):
        for person in people:
            person.answer(5)
    trials, pairs = schema.trials, schema.pairs
    rows = lab.rows(select(trials.c.session_id, pairs.c.easy).join(pairs, pairs.c.id == trials.c.pair_id))
    easy = pd.DataFrame(rows).groupby("session_id").easy.agg(["size", "sum"])
    assert easy["size"].tolist() == [60] * 3
    assert easy["sum"].tolist() == pytest.approx([expected] * 3, abs=expected > 0)


def test_pairs_that_a_guesser_answered_are_asked_again(sqlite_lab):
    lab = sqlite_lab
    sampling = {"sampler": "all-pairs", "judgments_per_pair": 1, "max_repeats": 8}
    lab.study(session={"trials": 44}, sampling=sampling)  # Ten images make 44 pairs.
    take_part(lab, 4)
    take_part(lab, 1, "one-sided")
    take_part(lab, 4, seed=1)
    assert lab.call("GET", "/progress").json()["fit"]["judgments"] == 8 * 44
    assert lab.call("GET", "/progress").json()["answers"] == 9 * 44


def test_a_guessers_answers_bring_the_target_no_nearer(sqlite_lab):
    lab = sqlite_lab
    lab.study(sampling={"target_width_jod": 0.5})
    take_part(lab, 5)
    before = lab.call("GET", "/progress").json()
    take_part(lab, 2, "one-sided")
    after = lab.call("GET", "/progress").json()
    assert after["fit"]["width_jod"] == pytest.approx(before["fit"]["width_jod"], abs=1e-3)
    assert after["judgments_needed"] == pytest.approx(before["judgments_needed"] * 7 / 5, rel=0.15)


def test_the_target_is_not_reached_on_answers_that_are_about_to_be_checked(sqlite_lab):
    lab = sqlite_lab
    lab.study(sampling={"target_width_jod": 50})
    people = [lab.person().begin() for _ in range(4)]
    for person in people:
        person.answer(19)
    lab.work()
    assert lab.call("GET", "/progress").json()["fit"]["width_jod"] < 50
    assert lab.call("GET").json()["state"] == "open"
    for person in people:
        person.answer(12)
    lab.work()
    assert lab.call("GET").json()["state"] == "closed"


def test_a_study_of_ratings_leaves_a_guesser_out_of_its_means(sqlite_lab):
    lab = sqlite_lab
    write_images(lab.folder / "study", contents=8)
    lab.study(session={"trials": 40}, protocol={"task": "impairment"})
    take_part(lab, 6)
    before = lab.table("opinions")
    take_part(lab, 1, "guessing")
    assert list(weights(lab).values()) == [1] * 6 + [0]
    assert lab.table("opinions").mos.tolist() == pytest.approx(before.mos.tolist())
    assert "1 of 7 observers guessed" in page(lab, "results")
    files = {
        name: pd.read_csv(io.BytesIO(file))
        for name, file in findings(lab, "exclusions").items()
        if "csv" in name
    }
    assert files["both-ways.csv"].change.abs().max() > 0.2
    assert files["no-weight.csv"].observer.tolist() == ["p7"]


def test_flags_change_only_with_new_answers(sqlite_lab):
    """So a study that is closed keeps its exclusions, whatever a later release would flag."""
    lab = sqlite_lab
    lab.study(session={"trials": 3}, exclusion={"flagged": True})
    take_part(lab, 1)
    ((statistics,),) = lab.rows(select(schema.participants.c.statistics))
    with lab.site.database.write() as connection:
        connection.execute(update(schema.participants).values(statistics=statistics | {"flag": "earlier"}))
    lab.call("POST", "/fits")
    lab.work()
    assert lab.call("GET", "/participants").json()[0]["reason"] == "earlier"
    take_part(lab, 1)
    assert not lab.call("GET", "/participants").json()[0]["excluded"]


def test_another_prior_means_equal_weights_unless_stated(sqlite_lab):
    lab = sqlite_lab

    def model_after(**analysis):
        return lab.call("PATCH", json={"analysis": analysis}).json()["settings"]["analysis"]["observer_model"]

    assert lab.study("old", analysis={"prior": "None"}).settings.analysis.observer_model == "equal"
    lab.study()
    assert model_after(model="independent") == "attention"
    assert model_after(prior="pwcmp", observer_model="Attention") == "attention"
    assert model_after(prior="pwcmp") == "equal"
    assert model_after(prior="reduced-bias") == "equal"
    with lab.site.database.read() as connection:
        study = find_study(connection, "study")
    file = StudyFile.model_validate({"name": "study", "datasets": [{"name": "photos"}]})
    assert revise_from_file(lab.site, study, file, lab.folder, "test", None) == "Nothing was changed."


def test_a_fit_that_did_not_converge_gives_no_scores_anywhere(sqlite_lab, monkeypatch):
    lab, solve = sqlite_lab, scaling.model.fitting.solve_with_prior
    lab.study(session={"trials": 12})
    monkeypatch.setattr(
        "scaling.model.fitting.solve_with_prior",
        lambda *args, **more: replace(solve(*args, **more), converged=False),
    )
    assert len(lab.person().begin().answer()) == 12
    lab.work()
    newest = lab.call("GET", "/fits").json()[0]["id"]
    for path in ("/scores.csv", "/scores.json", f"/scores.csv?fit={newest}"):
        assert "did not converge" in lab.call("GET", path, 409).text
    assert "did not converge" in page(lab, "results")
    for name in ("archive", "report", "differences"):
        assert (
            "did not converge" in lab.finished(lab.call("POST", f"/analyses/{name}", json={}).json())["error"]
        )
