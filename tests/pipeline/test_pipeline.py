"""What a failed transaction leaves behind."""

import sqlite3

import pytest

from harness.models import plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.commands import Activate
from nirstream.store.database import FILE_NAME, writing
from nirstream.store.transaction import StorageError


def test_a_batch_that_could_not_be_stored_is_retried_as_if_new():
    batch = [
        {"id": n, "time": 1_798_876_790 + n / 100, "seq": 2 * n, "values": plain_spectrum()}
        for n in range(200)
    ]
    calm, troubled = Rig(), Rig()
    pages = troubled.db.execute("PRAGMA page_count").fetchone()[0]
    troubled.db.execute(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(StorageError, match="full"):
        troubled.send("spectrum", *batch)
    troubled.db.execute("PRAGMA max_page_count = 100000")
    for rig in calm, troubled:
        rig.send("spectrum", *batch)
    for table in "results", "outbox", "lines", "alarm_events":
        assert troubled.rows(table) == calm.rows(table)


def test_an_alarm_raised_while_the_database_is_locked_is_stored_afterwards(tmp_path):
    with writing(tmp_path) as db:
        rig, other = Rig(db=db), sqlite3.connect(tmp_path / FILE_NAME)
        other.execute("BEGIN IMMEDIATE")
        around = {"belt": Surroundings(storage_failed="locked")}
        [logged] = rig.pipeline.alarm_from_memory(around, rig.now).events
        with pytest.raises(StorageError, match="locked"):
            rig.tick(storage_failed="locked")
        assert logged.event.message == "locked"
        other.close()
        rig.tick()
        assert [row["change"] for row in rig.rows("alarm_events")] == ["raised", "cleared"]


def test_a_model_from_a_transaction_that_failed_cannot_be_activated_by_its_id():
    rig, other = Rig(), plain_model(intercept=3)
    with pytest.raises(InputError, match="unknown"):
        rig.do(Activate(other.id, "no such product"), other)
    with pytest.raises(InputError, match="no model with the id"):
        rig.do(Activate(other.id))
    rig.restart()
    assert rig.scan()["model"] == plain_model().id


def test_a_changed_setting_is_in_the_audit_trail_with_its_old_value():
    rig = Rig(analytes={"fat": {"sigma": 1.5}})
    rig.restart()
    rig.reload(analytes={"fat": {"sigma": 9, "high": 30}}, alarms={"out_of_spec": {"delay_s": 600}})
    rig.reload(by_restart=True)
    _, first, second = (row["outcome"] for row in rig.rows("journal"))
    assert "analytes.fat.sigma changed from 1.5 to 9" in first
    assert "alarms.out_of_spec.delay_s changed from its default to 600" in first
    assert "analytes.fat.high changed from 30 to its default" in second
