"""`jodlab plan`."""

import io

import pandas as pd
import pytest
from typer.testing import CliRunner

from jodlab.cli import cli


def test_the_command_says_what_people_buy(tmp_path):
    arguments = "plan --contents 3 --versions 8 --levels 4 --people 5 --trials 60 --seeds 1 --target-width 3"
    run = CliRunner().invoke(cli, [*arguments.split(), "--plot", str(tmp_path / "plan.png")])
    last = pd.read_csv(io.StringIO(run.stdout)).groupby("model").last()
    assert last["width_jod"]["pooled"] < last["width_jod"]["independent"]
    assert run.stderr.count("300 judgments (5 people, 0.5 hours) buy an error of") == 2
    assert "A width of 3 takes about" in run.stderr
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_reads_a_table_and_stops_where_the_rules_do(tmp_path):
    (tmp_path / "design.csv").write_text("condition,bitrate\nsource,\na,1\nb,2\nc,4\n")
    arguments = "--reference source --budget 500 --max-repeats 2 --model independent --seeds 1"
    run = CliRunner().invoke(cli, ["plan", str(tmp_path / "design.csv"), *arguments.split()])
    assert pd.read_csv(io.StringIO(run.stdout))["judgments"].max() == 12
    assert "The rules allow no more pairs" in run.stderr


def test_careless_people_are_paid_for_and_buy_nothing():
    def last(*more):
        arguments = (
            "plan --contents 2 --versions 4 --trials 60 --model independent --seeds 2 --batch-size 300"
        )
        run = CliRunner().invoke(cli, [*arguments.split(), *more])
        return pd.read_csv(io.StringIO(run.stdout)).iloc[-1], run.stderr

    (mixed, said), (attentive, _) = last("--people", "40", "--careless", "0.5"), last("--people", "20")
    assert "50% careless observers" in said
    assert (mixed["judgments"], attentive["judgments"]) == (2400, 1200)
    assert mixed["width_jod"] == pytest.approx(attentive["width_jod"], rel=0.12)
    assert mixed["rmse_jod"] < 0.4  # With equal weights the scale would halve, for an error over 1 JOD.
