"""Bring a database to the present schema when a process starts."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from app.base.database.engine import Database
from app.base.errors import Refusal
from app.base.store import durable_file

# The newest revision. Knowing it here spares each start the import of Alembic; a test keeps it true.
HEAD = "0004"
SCRIPTS = Path(str(files("app.migrations")))


def revision_of(connection: Connection) -> str | None:
    """Return the revision of a database's schema, such as `0001`, or None if the database is new."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def copy_sqlite(source: Path, target: Path) -> None:
    """Copy a SQLite database as it stands at one moment, even while others write to it."""
    with (
        durable_file(target) as partial,
        closing(sqlite3.connect(source)) as reader,
        closing(sqlite3.connect(partial)) as writer,
    ):
        try:
            reader.backup(writer)
        except sqlite3.Error as error:
            raise Refusal(f"The database could not be copied to {target}: {error}.") from None


def _upgrade_copy(database: Database, revision: str) -> Path:
    return database.file.with_name(f"{database.file.stem}.before-{revision}.db")


def discard_upgrade_copies(database: Database) -> None:
    """Delete the copies of a SQLite database that upgrades made, which still hold everyone erased since."""
    if database.is_sqlite:
        for revision in range(2, int(HEAD) + 1):
            _upgrade_copy(database, f"{revision:04}").unlink(missing_ok=True)


def migrate(database: Database) -> None:
    """Bring a database to the present schema, or refuse one that a newer jodlab wrote.

    A SQLite database is copied first. When many processes start at once, one migrates, in one transaction,
    and the rest wait.
    """
    url = database.engine.url
    try:
        if database.is_sqlite:
            with FileLock(f"{url.database}.lock"):
                _migrate(database)
        else:
            _migrate(database)
    except DBAPIError as error:
        raise Refusal(f"The database {url.render_as_string()} cannot be opened: {error.orig}") from None


def _migrate(database: Database) -> None:
    with database.read() as connection:
        found = revision_of(connection)
    if found == HEAD:
        return
    if found is not None and found > HEAD:
        raise Refusal(
            f"This database was written by a newer jodlab (schema {found}; this one knows {HEAD}). "
            "Upgrade jodlab. Nothing was changed."
        )
    if found is not None and database.is_sqlite:
        copy_sqlite(database.file, _upgrade_copy(database, HEAD))

    from alembic import command
    from alembic.config import Config

    with database.engine.connect() as connection:
        connection.detach()
        if database.is_sqlite:
            # Altering a table drops and remakes it, which would cascade to the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        database.take_turn(connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
        command.upgrade(config, "head")
        connection.commit()
