"""Switching models, and what a failed transaction leaves behind."""

import dataclasses
import sqlite3

import pytest
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.model import Provenance
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.commands import Activate, AdoptSigma, Rollback
from nirstream.store.database import FILE_NAME, writing
from nirstream.store.transaction import StorageError

SHIFTED = plain_model(intercept=3)


def activate(rig, model=SHIFTED):
    return rig.do(Activate(model.id, by="chemist", why="drift"), model)


def test_an_activated_model_outlives_a_restart_and_is_rolled_back():
    rig = Rig()
    for _ in range(4):
        rig.pair(3)
    activate(rig)
    rig.restart()
    result = rig.run(1, 20)
    assert (result["values"], result["model"], rig.alarms()) == ({"fat": 23}, SHIFTED.id, {})
    rig.do(Rollback())
    assert (rig.run(1, 20)["values"], list(rig.alarms())) == ({"fat": 20}, ["residual_drift"])
    with pytest.raises(InputError, match="no earlier model"):
        rig.do(Rollback())
    assert sum('"by":"chemist","why":"drift"' in row["command"] for row in rig.rows("journal")) == 1


def test_a_late_lab_value_is_compared_with_the_model_that_was_active_then():
    rig = Rig()
    rig.scan(20, sample_id="A")
    activate(rig)
    rig.lab(21, sample_id="A")
    [row] = rig.rows("lab_values")
    assert (row["prediction"], row["model"], rig.accuracy().pairs) == (20, plain_model().id, [])


def test_a_changed_model_file_takes_over_from_an_activated_model():
    rig = Rig()
    activate(rig)
    rig.setup = dataclasses.replace(rig.setup, models={"belt": {"": plain_model(intercept=7)}})
    rig.pipeline.configure(rig.setup, rig.now)
    assert rig.scan(20)["values"] == {"fat": 27}
    assert '"by":"configuration"' in rig.rows("journal")[-1]["command"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"axis": (1.0, 1100.0, 1200.0, 1300.0)}, "from 1 to"),
        ({"quantity": "reflectance"}, "takes"),
        ({"analytes": plain_model(names=["salt"]).analytes}, "does not predict fat"),
        ({"analytes": (replace(SHIFTED.analytes[0], unit="g/kg"),)}, "in g/kg"),
    ],
)
def test_a_model_for_other_spectra_is_refused(change, cause):
    rig = Rig()
    with pytest.raises(InputError, match=cause):
        activate(rig, replace(SHIFTED, **change))
    assert rig.scan(20)["values"] == {"fat": 20}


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


def test_a_model_that_its_fit_found_no_good_is_doubtful_until_the_line_adopts_a_sigma():
    rig = Rig(replace(plain_model(), provenance=Provenance(no_good=("fat",))))
    for residual in (1, -1) * 10:  # as large as the fit said, and so no alarm
        rig.pair(residual)
    assert (rig.scan()["health"], rig.alarms()) == ("out_of_specification", {})
    assert "no good" in rig.health.reason
    rig.do(AdoptSigma("fat"))
    assert rig.scan()["health"] == "good"


def test_a_model_without_screening_is_doubtful_until_the_lab_confirms_it():
    rig = Rig(replace(plain_model(), screening=None))
    assert rig.scan()["health"] == "out_of_specification"
    for residual in (1, -1) * 3:
        rig.pair(residual)
    assert rig.scan()["health"] == "good"
