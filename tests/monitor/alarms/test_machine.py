"""The alarms' state machine, as an operator meets it."""

import pytest

from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.commands import Acknowledge, Shelve


def state(rig):
    rig.restart()  # nothing about an alarm lives only in memory
    return rig.monitor.alarms.get(AlarmKey("no_spectra")).state


def silent_rig(**settings):
    rig = Rig(**settings)
    rig.tick(61)
    return rig


def test_an_acknowledged_alarm_returns_to_normal_with_its_cause():
    rig = silent_rig()
    assert state(rig) == "active"
    rig.do(Acknowledge("no_spectra", by="night shift", why="lamp change"))
    assert state(rig) == "acknowledged"
    rig.run(1)
    assert state(rig) == "normal"
    history = [(row["change"], row["by"]) for row in rig.rows("alarm_events")]
    assert history == [("raised", ""), ("acknowledged", "night shift"), ("cleared", "")]


def test_an_alarm_that_nobody_saw_waits_to_be_acknowledged():
    rig = silent_rig()
    rig.run(1)
    assert state(rig) == "returned"
    rig.do(Acknowledge("no_spectra"))
    assert state(rig) == "normal"
    with pytest.raises(InputError, match='no alarm "No spectra"'):
        rig.do(Acknowledge("no_spectra"))


def test_a_shelved_alarm_still_spoils_the_health_and_comes_back_in_time():
    rig = Rig()
    for _ in range(4):
        rig.pair(3)
    rig.do(Shelve("residual_drift", duration_s=30))
    rig.restart()
    alarm = rig.monitor.alarms.get(AlarmKey("residual_drift", "", "fat"))
    assert rig.run(29)["health"] == "out_of_specification"
    assert not alarm.active
    rig.run(1)
    assert alarm.active


def test_delays_and_severity_can_be_set():
    rig = silent_rig(alarms={"no_spectra": {"delay_s": 30, "severity": "info"}})
    rig.tick(29)
    assert rig.alarms() == {}
    rig.tick(1)
    assert [row["severity"] for row in rig.rows("alarm_events")] == ["info"]


def test_low_storage_becomes_critical_and_needs_a_new_acknowledgement_when_it_fails():
    rig = Rig()
    rig.tick(storage_low="low")
    rig.do(Acknowledge("storage_low"))
    rig.tick(storage_low="low", storage_failed="full")
    last = rig.rows("alarm_events")[-1]
    assert (last["state"], last["severity"], last["message"]) == ("active", "critical", "full")
    assert rig.health == ("failure", "full")
