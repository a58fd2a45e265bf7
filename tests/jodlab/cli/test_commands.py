"""The real commands, in processes of their own, as the README gives them."""

import json
import socket

import numpy as np
import pandas as pd

from app.demo.build import true_scores, write_demo
from harness.images import write_images
from harness.servers import Server, jodlab, read_csv


def test_the_simulated_demo_ends_near_its_truth_and_says_that_it_is_simulated(tmp_path):
    with Server.start(tmp_path / "data", "--no-browser", "--simulate", command="demo") as server:
        server.wait_for("Simulation finished")
        assert f"Participants: {server.url}/s/demo" in server.output()
        assert server.get("/healthz").json()["worker"]
        scores, comparisons = server.table("demo", "scores"), server.table("demo", "comparisons")
        sessions = server.table("demo", "sessions")
    assert "Traceback" not in server.output()
    assert 1 <= (sessions.weight == 0).sum() <= 4  # Three of its twelve people are careless.
    assert scores.simulated.all()
    assert comparisons.simulated.all()
    assert (comparisons.dataset_a != comparisons.dataset_b).mean() > 0.3
    write_demo(tmp_path / "demo")
    both = true_scores(tmp_path / "demo").merge(scores, on=["dataset", "content", "condition"])
    assert (len(both), both.dataset.nunique()) == (38, 3)
    assert np.corrcoef(both.jod_x, both.jod_y)[0, 1] > 0.95


def test_a_study_from_a_folder_to_its_report(tmp_path):
    write_images(tmp_path / "my photos")

    def run(*words):
        result = jodlab(*words, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("study", "init", "my photos")
    run("study", "create", "my photos/study.toml")
    with Server.start(tmp_path / "jodlab-data") as server:
        run("rehearse", f"{server.url}/s/my-photos", "--participants", 3, "--acks", "acks.txt")
    acknowledged = (tmp_path / "acks.txt").read_text().split()
    assert sorted(read_csv(run("export", "my-photos", "--table", "comparisons")).trial) == sorted(
        acknowledged
    )
    assert len(acknowledged) == 180

    run("study", "participant", "my-photos", "p1", "exclude", "--reason", "a test")
    run("export", "my-photos", "--table", "scores", "-o", "scores.json")
    assert pd.read_json(tmp_path / "scores.json").comparisons.sum() == 2 * 120
    assert "2 observers gave 120 judgments" in run("analyse", "my-photos", "report", "x=level")
    assert (tmp_path / "my-photos-report/report.html").exists()
    (tmp_path / "new.toml").write_text(
        run("study", "settings", "my-photos").replace("trials = 60", "trials = 9")
    )
    run("study", "update", "new.toml")
    assert json.loads(run("study", "status", "my-photos", "--json"))["answers"] == 180
    assert "120 judgments by 2 observers, 1 excluded" in run("study", "status", "my-photos")


def test_mistakes_get_a_message_and_no_traceback(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, env, message in [
            (["serve", "--port", taken.getsockname()[1]], {}, "Try another --port"),
            (["study", "init", "nowhere"], {}, "no folder nowhere"),
            (["study", "list"], {"JODLAB_LEASE_S": "soon"}, "JODLAB_LEASE_S"),
            (["study", "list", "--data", "misspelt"], {}, "no data folder"),
            (["rehearse", "demo"], {}, "not a study's link"),
        ]:
            result = jodlab(*words, env=env, cwd=tmp_path)
            assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (
                1,
                True,
                False,
            )
