"""A replay gives the events and statistics of the live run, and so does a restart anywhere."""

from collections import defaultdict
from contextlib import suppress
from math import inf

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from harness.models import plain_model
from harness.properties import REPEATABLE
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor import commands
from nirstream.replay.from_store import stored_recording
from nirstream.replay.recording import Trial
from nirstream.replay.runner import replay

# Shrinking a failure would take minutes.
seeded = settings(
    REPEATABLE,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def scanning(rig, seconds, value, kind):
    fields = {
        "plain": {},
        "outlier": {"outlier": True},
        "flat": {"values": [1.0] * 4},
        "garbled": {"values": "x"},
        "empty": {"belt": "empty"},
        "untimed": {"time": None},
        "frozen": {"values": [0.2, 0.5, 0.6, 0.7]},
    }[kind]
    rig.run(seconds, value, **fields)


def pause(rig, seconds):
    for _ in range(seconds):
        rig.tick()
    rig.run(1)  # pauses that add up to just the limit would depend on the ticks' phase


def lab_values(rig, count, residual, tagged):
    for _ in range(count):
        sample_id = f"S{rig.time}"
        rig.run(3, **({"sample_id": sample_id} if tagged else {}))
        rig.lab(20 + residual, sample_id=sample_id, time=rig.time)


def slow_clock(rig, seconds):
    for _ in range(seconds):
        rig.tick()
        rig.scan(time=rig.time - 3600)


def checking(rig, film, signalled):
    rig.do(commands.SetState(standard="tile" if signalled else ""))
    rig.run(3, values=[0.8 + film, 0.8, 0.81, 0.82], standard="" if signalled else "tile")
    rig.do(commands.SetState(standard=""))
    rig.run(1)


def order(rig, command):
    with suppress(InputError):  # such as a rollback with nothing to go back to
        rig.do(command, OTHER if isinstance(command, commands.Activate) else None)


OTHER = plain_model(intercept=3.0)
KINDS = ["plain", "outlier", "flat", "garbled", "empty", "untimed", "frozen"]
ORDERS = [
    commands.Activate(OTHER.id),
    commands.Rollback(),
    commands.SetState(maintenance=True),
    commands.SetState(maintenance=False),
    commands.SetState(belt="loaded"),
    commands.ConfirmLab(number=1),
    commands.SetBaseline(),
    *(commands.Acknowledge(name) for name in ("spectral_drift", "residual_drift", "bad_spectra")),
    commands.Shelve("spectral_drift", duration_s=20),
]
doings = st.lists(
    st.one_of(
        st.tuples(
            st.just(scanning), st.integers(1, 30), st.sampled_from([20, 35]), st.sampled_from(KINDS)
        ),
        st.tuples(st.just(scanning), st.just(25), st.just(35), st.sampled_from(KINDS[:2])),
        st.tuples(st.just(pause), st.sampled_from([3, 20, 100])),
        st.tuples(
            st.just(lab_values), st.integers(1, 9), st.sampled_from([0, 3, 200]), st.booleans()
        ),
        st.tuples(st.just(slow_clock), st.just(15)),
        st.tuples(st.just(checking), st.sampled_from([0, -0.03]), st.booleans()),
        st.tuples(st.just(order), st.sampled_from(ORDERS)),
    ),
    min_size=4,
    max_size=12,
)


class LaggingRig(Rig):
    def scan(self, *arguments, **fields):
        """As from a real instrument, a spectrum's time is not the very instant of its arrival."""
        return super().scan(*arguments, **{"time": self.time - 0.25} | fields)


def live_run(doings):
    rig = LaggingRig(analytes={"fat": {"high": 25}}, window_s=4)
    rig.run(1)
    for do, *arguments in doings:
        do(rig, *arguments)
    rig.run(15)
    return rig


def by_alarm(events):
    changes, times = defaultdict(list), defaultdict(list)
    for event in events:
        changes[event["alarm"]].append((event["change"], event["state"]))
        times[event["alarm"]].append(event["time"] - START)
    return changes, times


@settings(seeded, max_examples=40)
@given(doings)
def test_replay_gives_the_live_runs_events_and_statistics(doings):
    rig = live_run(doings)
    recording, _ = stored_recording(rig.db, "belt", {}, -inf, inf)
    (outcome,) = replay(recording, [Trial("active", rig.setup.config.lines["belt"])])

    live_changes, live_times = by_alarm(rig.rows("alarm_events"))
    fields = "alarm", "change", "state", "time"
    changes, times = by_alarm({name: getattr(e, name) for name in fields} for e in outcome.events)
    assert changes == live_changes
    for alarm, expected in live_times.items():
        assert times[alarm] == pytest.approx(expected, abs=1.01), alarm  # ticks have no fixed phase

    statuses = [row["status"] for row in rig.rows("results")]
    assert outcome.spectra == {status: statuses.count(status) for status in statuses}
    replayed, live = outcome.analytes[0].accuracy, rig.accuracy()
    assert [pair[:4] for pair in replayed.pairs] == [pair[:4] for pair in live.pairs]
    predictions = [pair.prediction for pair in live.pairs]
    assert [pair.prediction for pair in replayed.pairs] == pytest.approx(predictions)  # float32


@settings(seeded, max_examples=15)
@given(doings, st.data())
def test_a_restart_changes_no_event(doings, data):
    at = data.draw(st.integers(0, len(doings)))
    restarted = live_run([*doings[:at], (Rig.restart,), *doings[at:]])
    unbroken = live_run(doings)
    assert by_alarm(restarted.rows("alarm_events")) == by_alarm(unbroken.rows("alarm_events"))
    assert restarted.accuracy().pairs == unbroken.accuracy().pairs


def test_a_replay_of_a_later_period_keeps_the_standards_baseline():
    rig = live_run([(checking, 0, False)])
    since = rig.time
    checking(rig, 0.02, True)
    recording, _ = stored_recording(rig.db, "belt", {}, since, inf)
    (outcome,) = replay(recording, [Trial("active", rig.setup.config.lines["belt"])])
    assert [alarm.message for alarm in outcome.alarms] == [rig.alarms()["check_failed"]]
