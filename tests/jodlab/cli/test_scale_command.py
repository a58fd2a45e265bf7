"""`jodlab scale`, and the figures that it draws."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import scaling
from app.base.errors import input_errors
from harness.experiments import grid_of_conditions
from jodlab.cli import cli
from scaling.figures import factor_figure, save, scale_figure


def run(line):
    return CliRunner().invoke(cli, ["scale", *line.split()], catch_exceptions=False)


def test_scores_go_to_standard_output_and_words_to_standard_error(folder):
    done = subprocess.run(
        [sys.executable, "-m", "jodlab", "scale", "pairs.csv", "--reference", "ref"],
        capture_output=True,
        text=True,
        check=True,
    )
    expected = scaling.scale(folder / "pairs.csv", reference="ref").scores
    np.testing.assert_allclose(pd.read_csv(io.StringIO(done.stdout))["jod"], expected["jod"], atol=1e-6)
    assert "Scaled 160 conditions (independent model, prior reduced-bias)" in done.stderr
    assert "Fixed at 0 as references: ref." in done.stderr


def test_guessers_are_counted_aloud_and_listed_with_their_weight(folder):
    done = run("pairs.csv --reference ref --observers people.csv")
    people = pd.read_csv("people.csv")
    lost = people[people["weight"] == 0]
    assert len(lost) == 3
    assert "3 of 15 observers guessed" in done.stderr
    assert "chose the left side 100% of the time" in set(lost["weight_reason"])
    everyone = run("pairs.csv --reference ref --observer-model equal")
    assert "no weight" not in everyone.stderr
    kept = run("pairs.csv --reference ref " + " ".join(f"--keep {name}" for name in lost["observer"]))
    assert "a decision by hand kept the 3 who seemed to" in kept.stderr
    assert kept.stdout == everyone.stdout != done.stdout


def test_every_further_result(folder):
    done = run(
        "pairs.csv --ratings ratings.csv --conditions conditions.csv -o scores.csv --bootstrap 20 "
        "--plot rates.pdf --against rate --by codec --differences tests.csv --observers people.csv "
        "--rating-scales scales.csv"
    )
    assert done.stdout == ""
    assert "higher is worse" in done.stderr
    assert "chose the left side 100%" in done.stderr
    assert (folder / "rates.pdf").read_bytes().startswith(b"%PDF")
    rows = {name: len(pd.read_csv(f"{name}.csv")) for name in ("scores", "tests", "people", "scales")}
    assert rows == {"scores": 160, "tests": 3, "people": 15 + 8, "scales": 1}


def test_an_empty_table_of_tests_is_explained(folder):
    assert (
        "no content has two values of 'content'" in run("pairs.csv --differences d.csv --by content").stderr
    )


def test_ratings_alone_give_mos(folder):
    done = run("--ratings ratings.csv --plot mos.svg")
    header = done.stdout.splitlines()[0]
    assert "mos_low" in header
    assert "jod" not in header
    assert "no JOD unit" in done.stderr
    assert "Mean opinion score" in (folder / "mos.svg").read_text(encoding="utf-8")


def test_what_ratings_alone_cannot_do_is_said(folder):
    for name in ("mos", "dmos"):
        (folder / f"{name}.csv").write_text(f"dataset,condition,{name}\nlab,x,1\n", encoding="utf-8")
    said = run("--ratings mos.csv --ratings dmos.csv --reference x").stderr
    assert "2 tables rate 'lab', and are taken to share one scale" in said
    assert "do nothing without comparisons" in said
    (folder / "blank.csv").write_text("condition,observer,rating\nx,o,\n", encoding="utf-8")
    with pytest.raises(scaling.ScalingError, match="hold no ratings"):
        run("--ratings blank.csv")


def test_a_column_map_and_a_polarity(folder):
    (folder / "odd.csv").write_text("p,q,r\n" + "x,y,left\n" * 9 + "x,y,right\n" * 3, encoding="utf-8")
    done = run(
        "odd.csv --column condition_a=p --column condition_b=q --column choice=r "
        "--polarity worse --reference y"
    )
    assert pd.read_csv(io.StringIO(done.stdout))["jod"][0] == pytest.approx(-0.92, abs=0.01)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Give a table"),
        ("pairs.csv -o ./pairs.csv", "would replace an input"),
        ("pairs.csv -o out.csv --observers out.csv", "another result"),
        ("pairs.csv pairs.csv", "given twice"),
        ("pairs.csv -o missing/out.csv", "folder that exists"),
        ("pairs.csv --plot figure.docx", r"\.pdf, \.png or \.svg"),
        ("pairs.csv --differences d.csv -o scores.mat", "cannot write this kind"),
        ("pairs.csv --against rate", "needs --plot"),
        ("pairs.csv --bootstrap 3", "500 is usual"),
        ("--ratings ratings.csv --differences d.csv", "need comparisons"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(folder, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(input_errors(), match=cause):
        run(line)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failed_figure_keeps_the_scores(folder):
    with pytest.raises(scaling.ScalingError, match="no factor 'size'"):
        run("pairs.csv -o scores.csv --plot figure.png --against size")
    assert len(pd.read_csv("scores.csv")) == 160


def scores_of(conditions):
    jod = -np.arange(len(conditions)) / len(conditions)
    return conditions.assign(jod=jod, se=0.1, jod_low=jod - 0.2, jod_high=jod + 0.2, component=0)


@pytest.mark.parametrize(
    ("contents", "tests", "datasets", "panels"), [(1, 6, 1, 1), (3, 9, 2, 6), (10, 99, 4, 4)]
)
def test_a_figure_shows_every_score(contents, tests, datasets, panels):
    scores = scores_of(pd.concat(grid_of_conditions(contents, tests, f"d{k}") for k in range(datasets)))
    figure = scale_figure(scores)
    drawn = [axis.lines[0].get_xdata() if tests < 60 else axis.lines[0].get_ydata() for axis in figure.axes]
    assert len(drawn) == panels
    assert sorted(np.concatenate(drawn)) == sorted(scores["jod"])


def test_components_get_their_own_panels():
    scores = scores_of(grid_of_conditions(1, 5)).assign(component=[0, 0, 0, 1, 1, 1])
    assert ["centred on 0" in axis.get_title("left") for axis in scale_figure(scores).axes] == [False, True]


def test_labels_are_text_and_files_repeat():
    conditions = grid_of_conditions(2, 3).assign(content=lambda table: r"$\bad{$" + table["content"])
    conditions = conditions.assign(rate=[0, 1, 2, 4] * 2, codec=r"_$\worse$")
    scores = scores_of(conditions[["dataset", "content", "condition"]])
    files = [io.BytesIO() for _ in range(4)]
    save(factor_figure(scores, conditions, "rate", "codec"), files[0])
    save(factor_figure(scores, conditions, "rate", "codec"), files[1])
    save(scale_figure(scores), files[2], "png")
    save(scale_figure(scores[:0]), files[3])
    assert files[0].getvalue() == files[1].getvalue()
    assert rb"_$\worse$" in files[0].getvalue()
    assert files[2].getvalue().startswith(b"\x89PNG")
    assert b"No scores yet" in files[3].getvalue()
