"""What each format version stored must open whole in every later one. Never remake a sample."""

import gzip
from pathlib import Path

import pytest

from harness.models import plain_model
from harness.rig import Rig
from nirstream import load_model
from nirstream.monitor.alarms.machine import Key
from nirstream.monitor.commands import Rollback
from nirstream.store.database import FILE_NAME, writing
from nirstream.store.exports import EXPORTS, Selection, export

SAMPLES = Path(__file__).parent / "samples"


def test_a_model_file_of_version_1_keeps_its_id_and_predictions():
    model = load_model(SAMPLES / "model-1.json")
    scores = model.score([0.31, 0.35, 0.42, 0.55, 0.52, 0.47, 0.49, 0.58])
    assert model.id == "edf8c071219e"
    assert [*scores.values[0], scores.t2[0], scores.q[0]] == pytest.approx(
        [22.04170915, 0.64751128, 0.03955405]
    )


def test_a_database_of_version_1_opens_with_all_that_it_held(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress((SAMPLES / "database-1.db.gz").read_bytes()))
    with writing(tmp_path) as db:
        counts = {what: len(list(export(db, what, Selection())[1])) for what in EXPORTS}
        assert counts == {
            "results": 9,
            "pairs": 8,
            "lab": 9,
            "alarms": 2,
            "summaries": 2,
            "audit": 14,
            "refusals": 1,
        }
        rig = Rig(db=db)
        rig.time += 300
        assert rig.scan(20)["model"] == plain_model(intercept=1).id
        assert rig.accuracy().window.bias == pytest.approx(2)
        assert rig.monitor.alarms.get(Key("residual_drift", "", "fat")).state == "acknowledged"
        rig.do(Rollback())
        assert rig.accuracy().window.count == 2
