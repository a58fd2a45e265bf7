"""The schema: migrations make it, run safely at a start, and keep what is there."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, inspect, select, text, update

from app.base.database import migrate, schema
from app.base.errors import Refusal
from app.base.settings import Settings
from app.base.site import Site
from app.web.api.participants import COOKIE
from harness.servers import TOKEN, read_csv
from photometry import stimulus
from tests.app.simulation import take_part
from tests.lab import Lab, step_back

# A data folder that jodlab 0.1.0 wrote, with its exports. It is what users have: never write it again.
ARCHIVE = Path(__file__).with_name("first_schema.zip")
TABLES = ("comparisons", "scores", "conditions", "payments")
NEXT_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{head}"

def upgrade():
    with op.batch_alter_table("studies", recreate="{recreate}") as studies:
        studies.add_column(sa.Column("added", sa.Text))
    {last_step}
"""


def test_the_migrations_make_the_models(lab):
    assert ScriptDirectory(str(migrate.SCRIPTS)).get_heads() == [migrate.HEAD]
    with lab.site.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        for table in schema.metadata.sorted_tables:  # Alembic does not compare the conditions of indexes.
            partial = {index.name for index in table.indexes if index.dialect_kwargs}
            made = inspect(connection).get_indexes(table.name)
            options = {index["name"]: index.get("dialect_options", {}) for index in made}
            assert partial == {name for name, own in options.items() if any("where" in key for key in own)}


def test_answers_are_flushed_to_the_disk(sqlite_lab):
    with sqlite_lab.site.database.read() as connection:
        pragmas = [connection.scalar(text(f"PRAGMA {name}")) for name in ("synchronous", "foreign_keys")]
    assert pragmas == [2, 1]


def test_many_processes_may_start_at_once(tmp_path, database_url):
    code = (
        "import sys, alembic.command; from app.base.site import Settings, Site; print(flush=True); input();"
        "Site(Settings(data=sys.argv[1], database_url=sys.argv[2] or None)).transport"
    )
    command = [sys.executable, "-c", code, tmp_path, database_url or ""]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait(120) for process in processes] == [0, 0, 0]


def test_a_newer_database_is_refused(lab):
    with lab.site.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="newer jodlab"):
        Site(lab.site.settings)


def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Refusal, match=r"SQLite 3\.34\.1, .* needs 3\.35 .* JODLAB_DATABASE_URL"):
        Site(Settings(data=tmp_path / "data", database_url=None))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fails", [False, True])
def test_an_upgrade_is_all_or_nothing_and_backs_sqlite_up_first(lab, tmp_path, monkeypatch, fails):
    lab.study()
    lab.person().begin().answer(3)
    is_sqlite, old = lab.site.database.is_sqlite, migrate.HEAD
    scripts = shutil.copytree(migrate.SCRIPTS, tmp_path / "scripts")
    steps = {"recreate": "always" if is_sqlite else "auto", "last_step": "1 / 0" if fails else "pass"}
    (scripts / "versions/next.py").write_text(NEXT_REVISION.format(head=old, **steps))
    monkeypatch.setattr(migrate, "SCRIPTS", scripts)
    monkeypatch.setattr(migrate, "HEAD", "9000")
    if fails:
        with pytest.raises(ZeroDivisionError):
            migrate.migrate(lab.site.database)
    else:
        migrate.migrate(lab.site.database)

    with lab.site.database.read() as connection:
        assert migrate.revision_of(connection) == (old if fails else "9000")
        assert ("added" in connection.execute(text("SELECT * FROM studies")).first()._fields) != fails
        assert connection.scalar(select(func.count(schema.judgments.c.id))) == 3
        assert not is_sqlite or connection.scalar(text("PRAGMA foreign_keys")) == 1
    if is_sqlite:
        with closing(sqlite3.connect(lab.site.settings.data / "jodlab.before-9000.db")) as copy:
            kept = "SELECT version_num, (SELECT count(*) FROM judgments) FROM alembic_version"
            assert copy.execute(kept).fetchall() == [(old, 3)]


def test_a_data_folder_of_the_first_schema_opens_whole(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    lab = Lab(Site(Settings(data=tmp_path, database_url=None, admin_token=TOKEN)), tmp_path)
    with lab.site.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    for table in TABLES:
        then = read_csv((tmp_path / f"{table}.csv").read_text("utf-8"))
        pd.testing.assert_frame_equal(lab.table(table)[then.columns], then)
    for page in ("", "/results", "/participants", "/images", "/settings"):
        assert lab.admin.get(f"/admin/studies/study{page}").status_code == 200

    person = lab.person()
    person.http.cookies.set(COOKIE, (tmp_path / "cookie.txt").read_text())
    trial = person.begin().trial()
    assert stimulus.decode(person.http.get(trial["images"][0]).content).shape == (8, 12, 3)
    assert len(person.answer()) == 3
    lab.work()
    assert lab.call("GET", "/progress").json()["fit"]["judgments"] == 10
    lab.site.close()


def test_a_study_with_answers_keeps_its_scores_and_is_told_what_attention_would_change(lab):
    for name in ("study", "unused", "unconverged"):
        lab.study(name, analysis={"observer_model": "equal"}, exclusion={"max_failed_traps": 1})
    take_part(lab, 5)
    take_part(lab, 2, "one-sided")
    take_part(lab, 1, study="unconverged")
    before = lab.table("scores")
    with lab.site.database.write() as connection:  # As 0.1.0 stored them.
        for row in connection.execute(select(schema.studies)).all():
            del row.settings["analysis"]["observer_model"], row.settings["session"]["easy_pairs"]
            connection.execute(update(schema.studies).filter_by(id=row.id).values(settings=row.settings))
        for row in connection.execute(select(schema.fits)).all():
            summary = {
                k: v for k, v in row.summary.items() if k not in ("guessing", "observer_model", "weightless")
            }
            summary["diagnostics"] = [{"code": "not-converged", "message": "It did not."}] * (
                row.track_id == 3
            )
            connection.execute(update(schema.fits).filter_by(id=row.id).values(summary=summary))
        step_back(connection, "0003")
    migrate.migrate(lab.site.database)

    models = [
        lab.call("GET", study=name).json()["settings"]["analysis"]["observer_model"]
        for name in ("study", "unused")
    ]
    assert models == ["equal", "attention"]
    assert "It did not." in lab.call("GET", "/scores.csv", 409, study="unconverged").text
    assert "Reload in a moment" in lab.admin.get("/admin/studies/study/results").text
    lab.work()
    pd.testing.assert_frame_equal(lab.table("scores"), before, check_exact=True)
    told = lab.admin.get("/admin/studies/study/results").text
    assert "2 of 7 observers guessed" in told
    assert "would give them no weight" in told
