"""Any order of arrival, and a restart anywhere, end in the same statistics. Replay agrees."""

from collections import defaultdict
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from harness.models import plain_model, plain_spectrum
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
WINDOW_PAIRS = 8


class Sample(NamedTuple):
    """`residuals` are the lab's successive revisions, where None withdraws the value."""

    link: str
    predictions: list[float]
    residuals: list[float | None]


def tenths(low, high):
    return st.integers(10 * low, 10 * high).map(lambda n: n / 10)


samples = st.builds(
    Sample,
    st.sampled_from(["time", "tag", "tag and time", "event"]),
    st.lists(tenths(15, 30), max_size=4),
    st.lists(tenths(-2, 4) | tenths(-2, 4) | st.none(), min_size=1, max_size=3),
)


def messages_of(plan):
    """Samples are ten minutes apart, and all were taken before the rig's clock starts."""
    for n, (link, predictions, residuals) in enumerate(plan):
        taken, identity = START - 600 * (len(plan) - n), {"sample_id": f"S{n}"}
        for i, value in enumerate(predictions):
            spectrum = {"id": f"{n}.{i}", "time": taken + i, "values": plain_spectrum(value)}
            yield "spectrum", spectrum | (identity if "tag" in link else {})
        if link == "event":
            yield "sample", identity | {"time": taken}
        for revision, residual in enumerate(residuals):
            value = None if residual is None else (predictions or [20])[0] + residual
            lab = identity | {"revision": revision, "values": {"fat": value}}
            yield "lab", lab | ({"time": taken} if "time" in link else {})


def final_pairs(plan):
    """The lab values and predictions (2, pairs) that should count, in sampling order."""
    pairs = [
        (predictions[0] + residuals[-1], np.mean(predictions))
        for _, predictions, residuals in plan
        if predictions and residuals[-1] is not None
    ]
    return np.reshape(pairs, (-1, 2)).T


@st.composite
def deliveries(draw):
    """A plan, and its messages in any order, some twice, with ticks and restarts among them."""
    plan = draw(st.lists(samples, min_size=3, max_size=14))
    messages = list(messages_of(plan))
    messages += draw(st.lists(st.sampled_from(messages), max_size=5))
    messages += draw(st.lists(st.sampled_from([("tick", None), ("restart", None)]), max_size=8))
    return plan, draw(st.permutations(messages))


def deliver(messages):
    rig = Rig(window_pairs=WINDOW_PAIRS)
    for kind, content in [*messages, ("tick", None)]:
        if kind == "tick":
            rig.tick()
        elif kind == "restart":
            rig.restart()
        else:
            assert rig.send(kind, content, waited_s=inf if kind == "spectrum" else 0) == []
    return rig


@settings(seeded, max_examples=40)
@given(deliveries())
def test_any_order_of_arrival_with_restarts_gives_the_statistics_of_the_final_values(delivery):
    plan, messages = delivery
    rig, (lab, predicted) = deliver(messages), final_pairs(plan)
    accuracy = rig.accuracy()
    assert [pair.lab for pair in accuracy.pairs] == pytest.approx(lab)
    assert [pair.prediction for pair in accuracy.pairs] == pytest.approx(predicted)

    lab, predicted, window = lab[-WINDOW_PAIRS:], predicted[-WINDOW_PAIRS:], accuracy.window
    residuals = lab - predicted
    assert window.count == len(residuals)
    if len(residuals) > 1:
        expected = np.sqrt(np.mean(residuals**2)), residuals.mean(), residuals.std(ddof=1)
        assert (window.rmse, window.bias, window.sep) == pytest.approx(expected, abs=1e-9)
    if len(residuals) > 2 and np.ptp(predicted) > 0.01:
        assert window.slope == pytest.approx(np.polyfit(predicted, lab, 1)[0], abs=1e-6)

    in_order = deliver(messages_of(plan))
    assert accuracy.cusum == in_order.accuracy().cusum
    assert rig.alarms() == in_order.alarms()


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
