"""A message that ends the process twice is set aside."""

import json
from contextlib import closing

import pytest

from harness.models import plain_spectrum
from harness.rig import Rig
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.pipeline.crash_guard import CrashGuard
from nirstream.pipeline.intake import Message


def batch(rig):
    contents = (
        {"id": id, "time": rig.time, "values": plain_spectrum()} for id in ("a", "bad", "c")
    )
    return {"belt": [Message("spectrum", json.dumps(c).encode(), rig.time) for c in contents]}


def run_once(rig, folder, messages):
    """As one process would."""
    rig.restart()
    with closing(CrashGuard(folder)) as guard:
        guard.watch(lambda: rig.pipeline.process(messages, rig.now, guard.parts))


def fail_on(monkeypatch, id, failure):
    observe = LineMonitor.observe

    def observing(monitor, scored, *more):
        if scored.spectrum.id == id:
            raise failure
        return observe(monitor, scored, *more)

    monkeypatch.setattr(LineMonitor, "observe", observing)


# SystemExit stands for a death that no handler sees, such as a segmentation fault.
@pytest.mark.parametrize(("failure", "crashes"), [(ZeroDivisionError, 2), (SystemExit, 3)])
def test_the_rest_carry_on_under_a_critical_alarm(tmp_path, monkeypatch, failure, crashes):
    rig = Rig()
    messages = batch(rig)
    fail_on(monkeypatch, "bad", failure)
    for _ in range(crashes):
        with pytest.raises(failure):
            run_once(rig, tmp_path, messages)
    run_once(rig, tmp_path, messages)
    assert [result["status"] for result in rig.results()] == ["ok", "rejected", "ok"]
    assert [(row["alarm"], row["severity"]) for row in rig.rows("alarm_events")] == [
        ("message_set_aside", "critical")
    ]
    [kept] = (tmp_path / "set-aside").iterdir()
    assert kept.read_bytes() == messages["belt"][1].payload
    assert kept.name in rig.alarms()["message_set_aside"]


def test_kills_that_fall_on_different_messages_set_nothing_aside(tmp_path, monkeypatch):
    rig = Rig()
    messages = batch(rig)
    for id in "a", "a", "bad", "c":
        with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
            fail_on(patch, id, SystemExit)
            run_once(rig, tmp_path, messages)
    run_once(rig, tmp_path, messages)
    assert ([result["id"] for result in rig.results()], rig.alarms()) == (["a", "bad", "c"], {})
