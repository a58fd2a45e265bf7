"""Make room for participants' weights and for easy pairs. A study that has scores keeps equal weights."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_studies = sa.table("studies", sa.column("id"), sa.column("settings", sa.JSON))
_fits = sa.table("fits", sa.column("id"), sa.column("summary", sa.JSON), sa.column("error"))
_WITH_DATA = sa.text(
    "SELECT study_id FROM tracks WHERE kind != 'preview' "
    "AND EXISTS (SELECT 1 FROM judgments WHERE track_id = tracks.id) "
    "UNION SELECT study_id FROM measurements WHERE kind != 'metrics'"
)


def upgrade() -> None:
    """Add the columns, and rewrite the studies and fits that are stored."""
    op.add_column("participants", sa.Column("weight", sa.Double(), nullable=True))
    op.add_column("participants", sa.Column("weight_reason", sa.Text(), nullable=True))
    op.add_column("pairs", sa.Column("easy", sa.Boolean(), nullable=False, server_default=sa.false()))
    _keep_equal_weights(op.get_bind())
    _withdraw_unconverged_fits(op.get_bind())


def _keep_equal_weights(connection: sa.Connection) -> None:
    """Pin the observer model of each study that has answers or imports."""
    with_data = set(connection.scalars(_WITH_DATA))
    for study_id, settings in connection.execute(sa.select(_studies)).all():
        if study_id in with_data:
            settings["analysis"] = settings.get("analysis", {}) | {"observer_model": "equal"}
            connection.execute(_studies.update().where(_studies.c.id == study_id), {"settings": settings})


def _withdraw_unconverged_fits(connection: sa.Connection) -> None:
    """Mark the fits that did not converge as failed, so that their scores are no longer served."""
    suspect = sa.cast(_fits.c.summary, sa.Text).contains("not-converged")
    for fit_id, summary, _ in connection.execute(sa.select(_fits).where(suspect)).all():
        for diagnostic in summary["diagnostics"]:
            if diagnostic["code"] == "not-converged":
                connection.execute(
                    _fits.update().where(_fits.c.id == fit_id), {"error": diagnostic["message"]}
                )
