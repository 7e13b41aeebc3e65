"""What each format version stored must open whole in every later one. Never remake a sample."""

from pathlib import Path

import pytest

from nirstream import load_model

SAMPLES = Path(__file__).parent / "samples"


def test_a_model_file_of_version_1_keeps_its_id_and_predictions():
    model = load_model(SAMPLES / "model-1.json")
    scores = model.score([0.31, 0.35, 0.42, 0.55, 0.52, 0.47, 0.49, 0.58])
    assert model.id == "edf8c071219e"
    assert [*scores.values[0], scores.t2[0], scores.q[0]] == pytest.approx(
        [22.04170915, 0.64751128, 0.03955405]
    )
