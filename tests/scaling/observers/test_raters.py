"""The model of raters, against Netflix's sureal."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

import scaling


def test_bias_and_inconsistency_match_sureal(reference_data):
    from sureal.dataset_reader import RawDatasetReader
    from sureal.subjective_model import SubjectMLEModelProjectionSolver

    path = reference_data / "ratings/netflix/NFLX_dataset_public_raw_last4outliers.csv"
    matrix = pd.read_csv(path).pivot(index="stimulus", columns="observer", values="score")
    videos = [
        {"content_id": 0, "asset_id": k, "os": list(row), "path": "x"}
        for k, row in enumerate(matrix.to_numpy())
    ]
    dataset = SimpleNamespace(
        ref_videos=[{"content_id": 0, "content_name": "all", "path": "r"}], dis_videos=videos
    )
    oracle = SubjectMLEModelProjectionSolver(RawDatasetReader(dataset)).run_modeling()

    found = scaling.mean_opinion_scores(path, observer_model="equal")
    observers = found.observers.set_index("observer").loc[matrix.columns.astype(str)]
    np.testing.assert_allclose(observers["bias"], oracle["observer_bias"], atol=1e-4)
    np.testing.assert_allclose(observers["inconsistency"], oracle["observer_inconsistency"], atol=1e-4)
    recovered = found.scores.set_index("condition")["recovered"][matrix.index]
    np.testing.assert_allclose(recovered, oracle["quality_scores"], atol=1e-4)
