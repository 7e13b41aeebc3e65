"""What release 0.1.0 stored opens whole. That release made the samples: never make them again.

`plant-0.1.0.tar.gz` is a state folder with its configuration, its models, and the exports and
status that 0.1.0 gave of it. It has two products, an activated repair, an adopted sigma, held,
corrected and withdrawn lab values, a shelved alarm and unpublished results.
"""

import csv
import gzip
import io
import json
import signal
import sqlite3
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from harness.models import plain_model
from harness.programs import nirstream
from harness.rig import Rig
from nirstream import load_model
from nirstream.config.loading import load_config
from nirstream.formats.csv_out import write_csv
from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.commands import Rollback
from nirstream.pipeline.saved_line import decode_line
from nirstream.reports.period.gathering import gather_period
from nirstream.store.backup import backup
from nirstream.store.database import FILE_NAME, reading, temporary, writing
from nirstream.store.exports import EXPORTS, Selection, export
from nirstream.store.migrations import migrate
from nirstream.store.sample_log import StoredSampleLog
from nirstream.store.transaction import transaction

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def plant(tmp_path):
    with tarfile.open(SAMPLES / "plant-0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def rig(plant):
    models = {name: load_model(plant / f"{name}.json") for name in ("beef", "pork")}
    time = json.loads((plant / "status.json").read_text())["time"]
    with writing(plant / "state") as db:
        yield Rig(models, db, time, changeover_s=2, window_s=4)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def assert_same_exports(db, plant):
    """Columns may have been added, but only at the end."""
    for old in (plant / "exports").iterdir():
        write_csv(text := io.StringIO(), *export(db, old.stem, Selection()))
        then, now = (list(csv.reader(io.StringIO(t))) for t in (old.read_text(), text.getvalue()))
        assert [row[: len(then[0])] for row in now] == then, old.stem


def test_the_exports_are_the_same_read_only_and_after_the_migration(plant):
    before = dump(plant / "state" / FILE_NAME)
    with reading(plant / "state") as db:
        assert_same_exports(db, plant)
    assert dump(plant / "state" / FILE_NAME) == before
    with writing(plant / "state") as db, transaction(db):
        migrate(db)
    with reading(plant / "state") as db:
        assert_same_exports(db, plant)


def test_the_line_carries_on_with_its_models_statistics_and_alarms(plant, rig):
    then = json.loads((plant / "status.json").read_text())["line"]
    now = msgspec.to_builtins(rig.status)
    for product, same in zip(then["products"], now["products"], strict=True):
        assert product["model"] == same["model"]
        for analyte, also in zip(product["analytes"], same["analytes"], strict=True):
            for figure in "interval", "sigma", "pairs", "accuracy", "last_lab", "last_lab_time":
                assert analyte[figure] == also[figure], (product["name"], analyte["name"], figure)
    for alarms in then["alarms"], now["alarms"]:
        for alarm in alarms:
            for wording in "title", "advice":
                alarm.pop(wording, None)
    assert [alarm for alarm in then["alarms"] if alarm not in now["alarms"]] == []
    result = rig.run(1)
    assert (result["product"], result["values"]["fat"]) == ("pork", 25)
    assert result["analyte_health"] == {"fat": "good", "protein": "maintenance_required"}


def test_a_rollback_brings_back_the_drift_that_was_repaired(rig):
    rig.do(Rollback("beef"))
    assert rig.monitor.alarms.get(AlarmKey("residual_drift", "beef", "fat")).present
    assert rig.monitor.alarms.get(AlarmKey("residual_drift", "beef", "protein")).state == "shelved"


def test_unpublished_results_go_out_as_a_backlog(rig):
    results = [json.loads(as_backlog(row["payload"])) for row in rig.rows("outbox")]
    assert [result["analyte_health"]["fat"] for result in results] == ["out_of_specification"] * 3


def test_replay_report_check_and_backup_leave_an_old_database_as_it_is(plant):
    path, config = plant / "state" / FILE_NAME, ("-c", plant / "nirstream.yaml")
    before = dump(path)
    [trial] = json.loads(nirstream("replay", "--json", *config).stdout)["trials"]
    assert [(each["product"], each["pairs"]) for each in trial["analytes"]] == [
        ("beef", 6), ("beef", 6), ("pork", 23), ("pork", 0)
    ]  # fmt: skip
    assert (
        "pork fat, model cd17a4cc6d19, 23 pairs"
        in nirstream("report", "-o", plant / "r.html", *config).stdout
    )
    nirstream("check", *config)
    backup(plant / "state", plant / "backup.db")
    assert dump(path) == before
    assert dump(plant / "backup.db")[0] == (1,)


def test_a_long_report_on_an_old_database_has_its_predictions_and_their_health(plant):
    config, end = load_config(plant / "nirstream.yaml"), 4e9
    [(line, settings)] = config.lines.items()
    with reading(config.state_dir) as db:
        period = gather_period(db, line, settings, 0, end, now=end + 1)
    assert all(record.trend.points for record in period.analytes)
    with (plant / "exports/results.csv").open() as file:
        healths = Counter(
            r["health"] for r in csv.DictReader(file) if r["product"] == "pork" and r["fat"]
        )
    assert period.verdicts["pork", "fat"] == healths


KILLED_MIGRATION = """
import os, pathlib, sys
from nirstream.store.database import writing
from nirstream.store.migrations import migrate
from nirstream.store.transaction import transaction

with writing(pathlib.Path(sys.argv[1])) as db, transaction(db):
    db.execute("PRAGMA cache_size = 1")  # so that changes reach the disk before the commit
    db.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and os.kill(os.getpid(), 9))
    migrate(db)
"""


@pytest.mark.parametrize("statement", ["CREATE TABLE lab_values", "COMMIT"])
def test_a_kill_in_the_middle_of_the_migration_harms_nothing(plant, statement):
    before = dump(plant / "state" / FILE_NAME)
    done = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, plant / "state", statement])
    assert done.returncode == -signal.SIGKILL
    assert dump(plant / "state" / FILE_NAME) == before


def test_a_migrated_database_has_the_schema_of_a_new_one(rig):
    def shape(db):
        query = """SELECT m.name, c.* FROM sqlite_master m, pragma_table_xinfo(m.name) c UNION ALL
            SELECT m.name, c.*, m.tbl_name FROM sqlite_master m, pragma_index_xinfo(m.name) c
            WHERE m.type = 'index'"""
        return sorted(db.execute(query), key=str)

    with closing(temporary()) as new:
        assert shape(rig.db) == shape(new)


def test_a_saved_state_with_a_field_that_is_not_known_is_refused_rather_than_reset():
    with pytest.raises(msgspec.ValidationError, match="unknown field `conveyor`"):
        decode_line(b'{"monitor": {"conveyor": {"maintenance": true}}}')


def test_a_line_with_a_single_model_keeps_its_repair_and_its_acknowledged_alarm(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress((SAMPLES / "database-1.db.gz").read_bytes()))
    with reading(tmp_path) as db:
        counts = {what: len(list(export(db, what, Selection())[1])) for what in EXPORTS}
    assert counts.items() >= {"results": 9, "pairs": 8, "lab": 9, "alarms": 2, "audit": 14}.items()
    with writing(tmp_path) as db:
        rig = Rig(db=db)
        rig.time += 300
        assert rig.scan(20)["model"] == plain_model(intercept=1).id
        assert rig.accuracy().window.bias == pytest.approx(2)
        assert rig.monitor.alarms.get(AlarmKey("residual_drift", "", "fat")).state == "acknowledged"
        rig.do(Rollback())
        assert rig.accuracy().window.count == 2


def test_old_lab_values_keep_their_history_and_a_repeat_undoes_no_correction(plant, rig):
    assert [(c.text, c.by) for c in StoredSampleLog(rig.db, "belt").made_since(0)] == [
        ("fat 23.2 replaced 22.6 of sample 'B11'", "lab"),
        ("fat 24.5 replaced 24 of sample 'F1'", "lab"),
        ("fat 26.5 of sample 'P0' was withdrawn", "mqtt"),
    ]
    before = rig.rows("lab_values")
    [b11] = (row for row in before if (row["sample_id"], row["analyte"]) == ("B11", "fat"))
    rig.lab(22.6, sample_id="b11", time=b11["sampled_at"])
    assert rig.rows("lab_values") == before
    rig.lab(26, sample_id="m2")  # it was marked, but not reported, before the upgrade
    rig.lab(18, "protein", sample_id="p5")
    assert [row["prediction"] for row in rig.rows("lab_values")[len(before) :]] == [25, 25]
