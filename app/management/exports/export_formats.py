"""The data of a study's fit, in the forms that pwcmp and sureal read."""

from typing import Any

import numpy as np
import pandas as pd

from app.base.errors import Conflict
from app.results.data import TrackData, unused_ids
from scaling.keys import KEY


def for_pwcmp(data: TrackData) -> pd.DataFrame:
    """The fit's comparisons as a table for pwcmp's `pw_scale_table(T, 'scene')`.

    That knows neither ties nor counts, so the ties of a pair go to each side in turn. Where any pair spans
    two contents there is one scene, `all`, whose references are one condition.
    """
    table = data.table("comparisons", unused_ids(data.people))
    if table is None:
        raise Conflict("This study has no comparisons.")
    if (table["count"] % 1).any():
        raise Conflict("Some imported counts are not whole numbers, which pwcmp's tables cannot hold.")
    table = table.loc[table.index.repeat(table["count"].astype(int))].reset_index(drop=True)
    conditions = data.conditions.set_index(KEY)
    scene = {
        side: table[f"dataset_{side}"].astype(str) + "/" + table[f"content_{side}"].astype(str)
        for side in "ab"
    }
    is_one_scene = (scene["a"] != scene["b"]).any()

    names = {}
    for side in "ab":
        name = table[f"condition_{side}"].astype(str)
        keys = pd.MultiIndex.from_frame(table[[f"{part}_{side}" for part in KEY]])
        is_reference = conditions.is_reference.reindex(keys).to_numpy()
        names[side] = (scene[side] + "/" + name if is_one_scene else name).mask(is_reference, "reference")
    in_order = names["a"] < names["b"]
    pair = [
        scene["a"].where(in_order, scene["b"]),
        np.minimum(names["a"], names["b"]),
        np.maximum(*names.values()),
    ]
    is_tie = table.choice == "tie"
    selected = (table.choice == "a").mask(is_tie, (is_tie.groupby(pair).cumsum() % 2 == 1) == in_order)
    return pd.DataFrame(
        {
            "observer": table.observer.astype(str).replace("", "unknown"),
            "scene": "all" if is_one_scene else scene["a"],
            "condition_A": names["a"],
            "condition_B": names["b"],
            "selected_A": selected.astype(int),
        }
    )


def for_sureal(data: TrackData, name: str, scale: str | None) -> dict[str, Any]:
    """A dataset file for sureal, of the raw ratings on one scale."""
    table = data.table("ratings", unused_ids(data.people))
    raw = pd.DataFrame(columns=["rating_scale"]) if table is None else table[table.rating.notna()]
    scales = sorted(set(raw.rating_scale))
    if not scales:
        raise Conflict("This study has no ratings by single observers.")
    if scale not in scales and (scale is not None or len(scales) > 1):
        raise Conflict(
            f"sureal takes one rating scale at a time. Name one of these as the scale: {', '.join(scales)}."
        )
    raw = raw[raw.rating_scale == (scale or scales[0])].astype(dict.fromkeys([*KEY, "observer"], str))

    files = data.conditions.set_index(KEY).file
    references = data.conditions[data.conditions.is_reference].set_index(KEY[:2]).file
    contents = {key: number for number, key in enumerate(raw.groupby(KEY[:2]).groups)}
    videos = []
    for number, (key, rows) in enumerate(raw.groupby(KEY)):
        # sureal takes a list as one observer's repeated ratings.
        given = {
            who: own.tolist() if len(own) > 1 else own.item() for who, own in rows.groupby("observer").rating
        }
        videos.append({"content_id": contents[key[:2]], "asset_id": number, "path": files[key], "os": given})
    sources = [
        {"content_id": n, "content_name": "/".join(key), "path": references[key]}
        for key, n in contents.items()
    ]
    return {"dataset_name": name, "ref_videos": sources, "dis_videos": videos}
