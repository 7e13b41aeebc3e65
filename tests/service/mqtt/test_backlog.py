"""Echoes and the marker, in the orders in which brokers deliver them."""

from math import inf

import pytest

from nirstream.service.mqtt import backlog


@pytest.fixture
def time(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(backlog, "steady", lambda: now[0])
    return now


@pytest.fixture
def resumed(time):
    """The clock, and the marker that it sent at 1000."""
    clock = backlog.BacklogClock()
    marker = clock.marker()
    time[0] += 0.1
    clock.connected(resumed=True)
    return clock, marker


def busy_echo(clock, time, messages, *, pausing=False):
    time[0] += 2.25
    for _ in range(messages):
        clock.count_message(pausing=pausing)
    clock.hear(clock.echo())


def test_an_echo_that_overtakes_the_queue_counts_only_once_the_marker_is_through(resumed, time):
    clock, marker = resumed
    for _ in range(30):
        busy_echo(clock, time, 500, pausing=True)
    assert clock.not_before == -inf
    clock.hear(marker)
    assert clock.not_before == time[0]


@pytest.mark.parametrize(("messages", "echoes"), [(0, 1), (100, 14)])
def test_without_the_marker_a_silence_or_keeping_up_will_do(resumed, time, messages, echoes):
    clock, _ = resumed
    for _ in range(echoes):
        assert clock.draining
        busy_echo(clock, time, messages)
    assert clock.not_before == time[0]


@pytest.mark.parametrize("payload", [b"", b"other 1000.0", b"RUN nan"])
def test_what_is_not_this_runs_echo_proves_nothing(resumed, payload):
    clock, _ = resumed
    clock.hear(payload.replace(b"RUN", backlog._RUN))
    assert (clock.not_before, clock.draining) == (-inf, True)


def test_an_echo_that_never_comes_is_withheld_unless_a_backlog_explains_it(resumed, time):
    clock, _ = resumed
    time[0] += 31
    assert clock.withheld
    for _ in range(31 * 200):
        clock.count_message(pausing=False)
    assert not clock.withheld
