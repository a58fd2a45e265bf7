"""Every table. Times are seconds since 1970 (UTC). A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)
Json = JSON(none_as_null=True)


def _table(name: str, *parts: Any) -> Table:
    """A table whose ids are never used twice, since caches and links hold on to them."""
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _owner(name: str, table: str, index: bool = True) -> Column[int]:
    return _required(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), index=index)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


users = _table(
    "users",
    _required("name", Text, unique=True),
    Column("password_hash", Text),
    _required("is_admin", Boolean),
)
tokens = _table(
    "tokens",
    _owner("user_id", "users"),
    _required("purpose", Text),  # api, browser or link
    _required("digest", Text, unique=True),
    _required("label", Text),
    _required("created_at", Double),
    Column("expires_at", Double),
)
# Counters of rate limits. A key is a digest, never an address.
attempts = Table(
    "attempts",
    metadata,
    Column("key", Text, primary_key=True),
    _required("count", Integer),
    _required("expires_at", Double),
)
displays = _table("displays", _required("name", Text, unique=True), _required("profile", Json))

studies = _table(
    "studies",
    _required("name", Text, unique=True),
    _required("state", Text),  # draft, open or closed
    _required("version", Integer),  # rises with every change of settings or conditions
    _required("settings", Json),
    _required("preview_key", Text),
    _required("created_at", Double),
)
members = _table(
    "members",
    _owner("study_id", "studies", index=False),
    _owner("user_id", "users"),
    _required("role", Text),  # owner or viewer
    UniqueConstraint("study_id", "user_id"),
)
events = _table(
    "events",
    _owner("study_id", "studies"),
    _required("at", Double),
    _required("author", Text),
    _required("message", Text),
    # Set on decisions about one person, which stay out of reports and go when that person is erased. It is
    # no foreign key: an entry must stay private after `study draft` or a deleted track removes its person.
    Column("participant_id", Integer),
)
conditions = _table(
    "conditions",
    _owner("study_id", "studies", index=False),
    _required("dataset", Text),
    _required("content", Text),
    _required("condition", Text),
    _required("is_reference", Boolean),
    _required("factors", Json),
    _required("file", Text),
    _required("original", Text),  # digests in the store
    _required("stimulus", Text),
    _required("is_hdr", Boolean),
    _required("info", Json),
    UniqueConstraint("study_id", "dataset", "content", "condition"),
)
# Earlier comparisons or ratings, each import a Parquet file in the store.
measurements = _table(
    "measurements",
    _owner("study_id", "studies"),
    _required("kind", Text),
    _required("name", Text),
    _required("digest", Text),
    _required("rows", Integer),
    _required("simulated", Boolean),
    _required("collected", Boolean),  # the judgments of another study here, brought along by cloning
    _required("notes", Json),
)

# Real, simulated and preview sessions each have their own batches and fits, so that they cannot mix.
tracks = _table(
    "tracks",
    _owner("study_id", "studies", index=False),
    _required("kind", Text),
    _required("batches", Integer, default=0),
    _required("revision", Integer, default=0),  # rises when something other than an answer outdates the fit
    _required("screened_fit", Integer, default=0),  # the newest fit when participants were last screened
    _required("screen_after", Double, default=0),
    Column("stopped", Text),  # why no more batches will come
    UniqueConstraint("study_id", "kind"),
)
fits = _table(
    "fits",
    _owner("track_id", "tracks"),
    _required("created_at", Double),
    _required("seconds", Double),
    _required("revision", Integer),
    _required("last_judgment", Integer),
    _required("judgments", Integer),
    Column("width_jod", Double),
    Column("error", Text),
    _required("summary", Json),
    Column("scores", LargeBinary),  # Parquet
    Column("opinions", LargeBinary),  # Parquet
    Column("judgment_ids", LargeBinary),  # Parquet
)
batches = _table(
    "batches",
    _owner("track_id", "tracks", index=False),
    _required("number", Integer),
    _required("sampler", Text),
    _required("created_at", Double),
    _required("seconds", Double),
    Column("note", Text),
    UniqueConstraint("track_id", "number"),
)
# A pair without `b` is one image to rate. `a`, `b`, `left` and `right` are ids of conditions.
pairs = _table(
    "pairs",
    _owner("track_id", "tracks", index=False),
    _required("batch", Integer),
    _required("a", Integer),
    Column("b", Integer),
    _required("identity", BigInteger),  # the same for the same two conditions, in any batch and order
    _required("wanted", Integer),
    _required("remaining", Integer),  # wanted, less those leased or answered
    _required("easy", Boolean, server_default=false()),  # chosen so that guessing shows
    # With an index on the track alone, SQLite may prefer it to the partial one, and read every old pair.
    Index(None, "track_id", "a", "b"),
    _partial_index("ix_pairs_open", "track_id", "id", where="remaining > 0"),
)

participants = _table(
    "participants",
    _owner("track_id", "tracks", index=False),
    Column("external_id", Text),  # a platform's id or a lab code
    Column("verdict", Text),  # exclude or keep, by hand; it overrides the rules
    Column("verdict_reason", Text),
    Column("rule_reason", Text),
    Column("pay", Boolean),  # by hand; otherwise those who completed are paid
    Column("statistics", Json),
    Column("weight", Double),  # in the newest fit, if that had their answers
    Column("weight_reason", Text),
    UniqueConstraint("track_id", "external_id"),
)
sessions = _table(
    "sessions",
    _owner("track_id", "tracks", index=False),
    _owner("participant_id", "participants"),
    _required("key", Text, unique=True),
    _required("digest", Text, unique=True),  # of the cookie
    _required("sitting", Integer),
    _required("started_at", Double),
    _required("seen_at", Double),
    Column("consented_at", Double),
    Column("outcome", Text),
    Column("outcome_reason", Text),
    _required("plan", Text),  # one letter for the kind of each trial
    _required("total", Integer),
    _required("issued", Integer, default=0),
    _required("answered", Integer, default=0),
    _required("trap_failures", Integer, default=0),
    _required("load_failures", Integer, default=0),
    _required("visit", Integer, default=0),  # the number of the visit whose tab may go on
    Column("replies", Json),
    Index(None, "track_id", "participant_id"),
    _partial_index("ix_sessions_unfinished", "track_id", where="outcome IS NULL"),
)
# One load of the page, on one display.
visits = Table(
    "visits",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("at", Double),
    _required("hdr", Boolean),
    _required("hdr_on_sdr", Boolean),
    _required("provenance", Text),
    _required("profile", Json),
    _required("facts", Json),
    _required("checks", Json),
    Column("pixels_per_degree", Double),
)
trials = Table(
    "trials",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("kind", Text),
    _required("state", Text),  # issued, expired, void or answered
    _required("left", Integer),
    Column("right", Integer),
    Column("pair_id", Integer),
    Column("batch", Integer),
    _required("identity", BigInteger),
    _required("visit", Integer),
    _required("issued_at", Double),
    Column("expires_at", Double),
    _partial_index("ix_trials_leased", "expires_at", where="expires_at IS NOT NULL"),
    sqlite_with_rowid=False,
)
judgments = _table(
    "judgments",
    _required("track_id", Integer),
    _required("session_id", Integer),
    _required("position", Integer),
    _required("visit", Integer),
    _required("answered_at", Double),
    Column("choice", Text),  # a is the left image, or the first when toggling
    Column("rating", Double),
    Column("correct", Boolean),  # for traps and training
    _required("response_ms", Integer),
    _required("reference_views", Integer),
    _required("toggles", Integer),
    _required("pans", Integer),
    _required("focus_losses", Integer),
    _required("pauses", Integer),
    Column("clipped_a", Double),
    Column("clipped_b", Double),
    Column("frames", Json),
    UniqueConstraint("session_id", "position"),
    ForeignKeyConstraint(
        ["session_id", "position"], ["trials.session_id", "trials.position"], ondelete="CASCADE"
    ),
    Index(None, "track_id", "id"),
)

workers = Table("workers", metadata, Column("name", Text, primary_key=True), _required("seen_at", Double))
jobs = _table(
    "jobs",
    Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), index=True),
    _required("kind", Text),
    Column("key", Text, unique=True),  # held while the job is unfinished, so that it is not asked for twice
    _required("author", Text),
    _required("arguments", Json),
    _required("state", Text),  # queued, running, done or failed
    _required("created_at", Double),
    _required("announced_at", Double),
    _required("tries", Integer, default=0),
    Column("worker", Text),
    _required("done", Integer, default=0),
    _required("total", Integer, default=0),
    Column("result", Json),
    Column("error", Text),
    _partial_index("ix_jobs_unfinished", "id", where="state IN ('queued', 'running')"),
)
