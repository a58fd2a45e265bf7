"""What tests of the app share: folders of images, a site in this process, and real servers."""

from fastapi.testclient import TestClient
from sqlalchemy import select, text, update

from app.base.database import schema
from app.web.server import create_app
from app.worker.runner import run_job
from app.worker.sweep import record_heartbeat, sweep
from harness.servers import ADMIN, make_study, read_csv

ADDED_COLUMNS = {
    "0002": [("events", "participant_id")],
    "0004": [("participants", "weight"), ("participants", "weight_reason"), ("pairs", "easy")],
}


def step_back(connection, revision):
    """Give a database the tables of an earlier schema, so that it is migrated again."""
    for table, column in (added for later, own in ADDED_COLUMNS.items() if later > revision for added in own):
        connection.execute(text(f"ALTER TABLE {table} DROP COLUMN {column}"))
    connection.execute(text("UPDATE alembic_version SET version_num = :revision"), {"revision": revision})


class Person:
    """A participant's browser, as far as HTTP goes."""

    def __init__(self, http, study, work=lambda: None):
        self.http, self.path, self.work = http, f"/s/{study}", work
        self.step = None

    def post(self, action, status=200, **body):
        response = self.http.post(f"{self.path}/{action}", json=body)
        assert response.status_code == status, response.text
        answer = response.json() if response.content else None
        if status == 200:
            self.step = answer.get("step", answer)
        return answer

    def begin(self, hdr=False, **arrival):
        self.briefing = self.post("session", **arrival)
        if self.step["state"] == "consent":
            self.post("consent", agreed=True)
        self.visit = self.post("visits", hdr=hdr, display=arrival.get("display"))["visit"]
        return self

    def trial(self):
        """The present trial, after waiting for its batch; None if there are no more."""
        for _ in range(200):
            if self.step["state"] != "trials" or self.step["trials"]:
                return next(iter(self.step["trials"]), None)
            self.work()
            self.send()
        raise AssertionError("no trial came")

    def send(self, *answers, status=200):
        given = [{"visit": self.visit, "response_ms": 2000, **answer} for answer in answers]
        return self.post("answers", status, visit=self.visit, answers=given)

    def answer(self, count=10**6, respond=lambda trial: {"choice": "a"}):
        """Returns the trials that were answered."""
        answered = []
        while len(answered) < count and (trial := self.trial()):
            assert self.send({"trial": trial["id"], **respond(trial)})["stored"] == [trial["id"]]
            answered.append(trial)
        return answered


class Lab:
    """A site whose jobs run only when `work` is called, so that tests are exact."""

    def __init__(self, site, folder):
        self.site, self.folder, self.app = site, folder, create_app(site)
        self.admin = TestClient(self.app, headers=ADMIN)

    def study(self, name="study", **settings):
        study = make_study(self.site, self.folder / name, name, **settings)
        self.work()
        return study

    def person(self, study="study"):
        return Person(TestClient(self.app), study, self.work)

    def work(self):
        """Do what a worker would, until nothing is left to do."""
        for _ in range(50):
            with self.site.database.write() as connection:  # Tests do not wait out the pauses between refits.
                connection.execute(update(schema.fits).values(seconds=0))
                connection.execute(update(schema.batches).values(seconds=0))
                connection.execute(update(schema.tracks).values(screen_after=0))
            record_heartbeat(self.site, "test")
            sweep(self.site, "test", [])
            queued = self.rows(select(schema.jobs.c.id).where(schema.jobs.c.state == "queued").order_by("id"))
            if not queued:
                return
            for (job,) in queued:
                run_job(self.site, "test", job)
        raise AssertionError("the jobs never ran out")

    def rows(self, query):
        with self.site.database.read() as connection:
            return connection.execute(query).all()

    def call(self, method, path="", status=None, study="study", **options):
        response = self.admin.request(method, f"/api/v1/studies/{study}{path}", **options)
        assert response.status_code == status if status else response.is_success, response.text
        return response

    def table(self, name, study="study", **params):
        return read_csv(self.call("GET", f"/{name}.csv", study=study, params=params).text)

    def finished(self, job, study="study"):
        self.work()
        return self.call("GET", f"/jobs/{job['id']}", study=study).json()
