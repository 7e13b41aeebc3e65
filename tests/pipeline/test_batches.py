from datetime import datetime
from statistics import fmean, stdev
from zoneinfo import ZoneInfo

import pytest

from harness.models import plain_model
from harness.rig import Rig
from nirstream.monitor.commands import SetState
from nirstream.store.exports import Selection, export

SHIFTS = {"shifts": {"day": "06:00", "night": "22:00"}, "time_zone": "Europe/Berlin"}


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


def play(rig, *values, **fields):
    for value in values:
        rig.time += 1
        rig.scan(value, **fields)


def exported(rig):
    header, rows = export(rig.db, "batches", Selection())
    return [dict(zip(header, row, strict=True)) for row in rows]


def summary(rig):
    return [
        (r["batch"], r["results"], r["analytes"]["fat"]["mean"]) for r in rig.published("batch")
    ]


def test_a_batch_is_published_when_it_ends_with_the_figures_of_its_usable_results():
    rig, usable = Rig(), [20.5, 22.25, 19, 31]
    play(rig, 35)
    play(rig, *usable[:2], batch="B1")
    play(rig, 38, outlier=True)
    play(rig, 45)
    play(rig, 38, ok=False)
    play(rig, 38, belt="empty")
    rig.restart()
    play(rig, 38, waited_s=100)
    play(rig, *usable[2:])
    assert not rig.published("batch")
    play(rig, 12, batch="B2")
    [record] = rig.published("batch")
    figures = {"mean": fmean(usable), "sd": stdev(usable), "min": 19, "max": 31}
    figures = pytest.approx(figures | {"unit": "%", "usable": 4, "usable_share": 0.5})
    assert record.pop("analytes") == {"fat": figures}
    assert record == {
        "batch": "B1",
        "kind": "batch",
        "product": "",
        "start": "2027-01-02T08:00:02.000Z",
        "end": "2027-01-02T08:00:10.000Z",
        "results": 8,
    }
    [row] = exported(rig)
    assert {name: row.pop(name) for name in record} == record
    assert (row.pop("line"), row.pop("analyte"), row) == ("belt", "fat", figures)
    assert [result.get("batch") for result in rig.results()] == [None, *["B1"] * 9, "B2"]


def test_a_signal_ends_a_batch_though_no_spectrum_follows():
    rig = Rig()
    rig.send("state", {"batch": 17})
    play(rig, 20)
    rig.do(SetState(batch="empty"))
    rig.tick()
    rig.send("state", {"batch": ""}, {"batch": 17})
    play(rig, 45)
    rig.send("state", {"batch": ""})
    rig.tick()
    assert summary(rig) == [("17", 1, 20), ("17", 1, None)]
    assert [row["sd"] for row in exported(rig)] == [None, None]


def test_each_product_of_a_batch_has_its_own_record():
    rig = Rig({"beef": plain_model(), "pork": plain_model()}, changeover_s=0)
    for value, product in (20, "beef"), (30, "pork"), (22, "beef"):
        play(rig, value, product=product, batch="B")
    play(rig, 20, product="beef", batch="")
    assert summary(rig) == [("B", 2, 21), ("B", 1, 30)]


def test_shifts_follow_the_local_clock_when_it_changes():
    rig = Rig(time=berlin("2027-10-30T21:59:58"), **SHIFTS)
    play(rig, 20, 30)
    rig.time = berlin("2027-10-31T05:59:58")
    play(rig, 32, 12)
    assert summary(rig) == [("2027-10-30 day", 1, 20), ("2027-10-30 night", 2, 31)]
    night = rig.published("batch")[1]
    assert (night["start"], night["end"]) == (
        "2027-10-30T20:00:00.000Z",
        "2027-10-31T05:00:00.000Z",
    )


def test_a_shift_ends_in_silence_but_waits_for_a_backlog_and_takes_late_results():
    rig = Rig(time=berlin("2027-01-04T21:59:00"), **SHIFTS)
    play(rig, 20, 24)
    then = rig.time
    rig.tick(600, broker="down")
    rig.tick()
    rig.scan(38, time=then + 1, waited_s=600)
    rig.tick()
    assert not rig.published("batch")
    rig.tick(10)
    rig.scan(38, time=then + 2)
    rig.tick(10)
    assert summary(rig) == [("2027-01-04 day", 3, 22), ("2027-01-04 day", 4, 22)]
    [row] = exported(rig)
    assert (row["results"], row["sd"]) == (4, pytest.approx(stdev([20, 24])))


def test_a_shift_that_is_made_longer_ends_just_once_more():
    rig = Rig(time=berlin("2027-01-04T21:59:58"), **SHIFTS)
    play(rig, 20)
    rig.reload(**SHIFTS | {"shifts": {"day": "06:00", "night": "22:01"}})
    play(rig, *[20] * 62)
    assert [record["results"] for record in rig.published("batch")] == [1, 61]
