"""Which of a study's answers carry weight in its fit, and each participant's weight as it is stored."""

import pandas as pd
from sqlalchemy import Connection, bindparam, select, update

from app.base.database.schema import participants
from app.results.data import TrackData, answers_to_fit, observer_name
from scaling import Scale


def own_weights(data: TrackData, scale: Scale) -> pd.DataFrame:
    """Return the rows of the fit's table of weights that are about participants, labelled by their ids."""
    ids = {observer_name(who): int(who) for who in data.answers.participant_id.unique()}
    weights = scale.attention.weights
    own = weights[weights.observer.isin(ids)]
    return own.set_axis(own.observer.map(ids).astype(int))


def weightless_ids(data: TrackData, scale: Scale) -> set[int]:
    """Return the ids of the participants to whom the fit gave no weight."""
    return set(own_weights(data, scale).query("weight == 0").index)


def answers_with_weight(data: TrackData, scale: Scale) -> pd.DataFrame:
    """Return the study's own answers that the scores of `scale` rest on."""
    return answers_to_fit(data.answers, data.excluded | weightless_ids(data, scale))


def store_weights(connection: Connection, track_id: int, weights: pd.DataFrame) -> None:
    """Store what `own_weights` gave with the track's participants. Anyone who is not in it gets none."""
    new = dict(zip(weights.index, zip(weights.weight, weights.weight_reason, strict=True), strict=True))
    stored = select(*participants.c["id", "weight", "weight_reason"]).where(
        participants.c.track_id == track_id
    )
    changed = [
        {"person": who, "weight": now[0], "weight_reason": now[1]}
        for who, *before in connection.execute(stored)
        if (now := new.get(who, (None, None))) != tuple(before)
    ]
    if changed:
        connection.execute(update(participants).where(participants.c.id == bindparam("person")), changed)
