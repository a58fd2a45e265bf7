"""What jodlab 0.1.0 stored about single participants and fits keeps its meaning after the upgrade.

first_schema_decisions.zip was written by that release, and must never be written again. It holds a data
folder, a backup of it, and what the REST API then replied. Its simulated participants are p1 to p14. There
are decisions on p1, p2, p12 (whose reason quotes a decision on p1) and p3, who was then erased. In a second
study, `study draft` removed p13 and a change of settings removed p14 with the rehearsal. Every reason about
pN holds the word `private-N`. One fit failed.
"""

import json
import shutil
from pathlib import Path

import pytest
from sqlalchemy import select

from app.base.database import schema
from app.base.database.migrate import migrate
from app.base.fields import no_progress
from app.base.settings import Settings
from app.base.site import Site
from app.management.backups.archive import restore
from harness.servers import TOKEN
from tests.app.simulation import findings
from tests.lab import Lab, step_back

ARCHIVE = Path(__file__).with_name("first_schema_decisions.zip")


@pytest.fixture(params=["data folder", "backup on sqlite", "backup on postgresql", "postgresql in place"])
def upgraded(request, tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    url = request.getfixturevalue("postgres_url") if "postgresql" in request.param else None
    data = tmp_path / ("data" if request.param == "data folder" else "restored")
    site = Site(Settings(data=data, database_url=url, admin_token=TOKEN))
    if request.param != "data folder":
        restore(site, tmp_path / "backup.zip", no_progress)
    if request.param == "postgresql in place":
        with site.database.write() as connection:
            step_back(connection, "0001")
        migrate(site.database)
    yield Lab(site, tmp_path)
    site.close()


def as_before(now, then):
    """A reply without the fields that have been added since."""
    if isinstance(then, list):
        return [as_before(one, other) for one, other in zip(now, then, strict=True)]
    return {name: as_before(now[name], then[name]) for name in then} if isinstance(then, dict) else now


def test_old_decisions_stay_private_and_go_with_their_person(upgraded):
    lab, events = upgraded, schema.events
    then = json.loads((lab.folder / "replies.json").read_text())
    for route in ("/events", "/fits", "/participants"):
        assert as_before(lab.call("GET", route).json(), then[route]) == then[route]
    about = select(events.c.participant_id).where(events.c.participant_id.is_not(None)).order_by(events.c.id)
    assert [number for (number,) in lab.rows(about)] == [1, 12, 1, 1, 12, 2, 2, 2, 13, 14]
    public = [message for (message,) in lab.rows(select(events.c.message).filter_by(participant_id=None))]
    assert not any("private" in message for message in public)
    assert any("Excluded p1: a title" in message for message in public)

    report = findings(lab, "report")["report.html"].decode()
    assert "Erased p3, who withdrew." in report
    assert not any(word in report for word in ("private-", "Marked p", "Left p"))

    lab.call("DELETE", "/participants/1")
    messages = [event["message"] for event in then["/events"]]
    kept = [one for one in messages if "private-1 " not in one and one != "Marked p1 not to be paid."]
    assert len(kept) == len(messages) - 3
    assert [event["message"] for event in lab.call("GET", "/events").json()] == [
        *kept,
        "Erased p1, who withdrew.",
    ]
    files = b"".join(path.read_bytes() for path in lab.site.settings.data.rglob("*") if path.is_file())
    assert b"platform-id-01" not in files
    assert b"private-1 " not in files


@pytest.mark.parametrize("upgraded", ["data folder"], indirect=True)
def test_old_fits_and_analyses_are_shown_as_they_were(upgraded):
    lab, home = upgraded, "/admin/studies/study"
    then = json.loads((lab.folder / "replies.json").read_text())
    jobs = [reply for route, reply in then.items() if route.startswith("/jobs/")]
    assert {block["type"] for job in jobs for block in job["result"]["blocks"]} > {"text", "table", "figure"}
    for job in jobs:
        assert lab.call("GET", f"/jobs/{job['id']}").json() == job
        assert job["result"]["blocks"][0]["text"] in lab.admin.get(f"{home}/analyses/{job['id']}").text

    (failed,) = (fit for fit in then["/fits"] if fit["error"])
    assert failed["summary"] == {}
    assert "scripted failure" in lab.admin.get(f"{home}/fits").text
    assert lab.admin.get(f"{home}/results?fit={failed['id']}").status_code == 200
    assert as_before(lab.call("GET", "/progress").json()["fit"], then["/fits"][0]) == then["/fits"][0]
    slope = then["/fits"][0]["summary"]["rating_scales"][0]["a"]
    assert f"{slope:.2f}" in lab.admin.get(f"{home}/results").text
