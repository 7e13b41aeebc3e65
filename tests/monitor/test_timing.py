"""Backlogs and wrong clocks."""

import pytest

from harness.rig import START, Rig


def run_with_clock_offset(rig, seconds, offset_s):
    for _ in range(seconds):
        rig.tick()
        result = rig.scan(time=rig.time + offset_s)
    return result


def test_a_backlog_is_not_live_but_pairs_by_its_own_times():
    rig = Rig()
    rig.time += 3600
    for second in range(20):
        result = rig.scan(time=START + second, waited_s=3600)
    assert (result["live"], result["health"]) == (False, "out_of_specification")
    assert rig.monitor.prediction(rig.now) is None
    rig.lab(21, time=START)
    assert (len(rig.accuracy().pairs), rig.alarms()) == (1, {})


def test_a_spectrum_without_a_time_pairs_by_its_arrival_unless_it_was_delayed():
    rig = Rig()
    assert rig.scan(20, time=None)["live"]
    delayed = rig.scan(30, time=None, waited_s=60)
    assert (delayed["live"], delayed["time_trusted"]) == (False, False)
    rig.lab(21, time=rig.time)
    assert rig.accuracy().pairs[0].prediction == pytest.approx(20)


@pytest.mark.parametrize("offset_s", [-3600, 3600])
def test_a_wrong_clock_raises_clock_skew_and_no_value_pairs_by_its_times(offset_s):
    rig = Rig()
    run_with_clock_offset(rig, 3, offset_s)
    rig.lab(21, time=START + offset_s)
    assert run_with_clock_offset(rig, 12, offset_s)["live"] == (offset_s > 0)
    assert "60 min" in rig.alarms()["clock_skew"]
    assert rig.accuracy().pairs == []

    rig.scan(20, time=rig.time + offset_s, sample_id="A")
    rig.lab(21, sample_id="A", time=rig.time)
    assert len(rig.accuracy().pairs) == 1
    assert "time_trusted" not in rig.run(12)
    assert rig.alarms() == {}


def test_an_instrument_that_empties_its_own_buffer_has_no_wrong_clock():
    rig = Rig()
    rig.time += 3600
    for second in range(300):
        rig.tick(0.1)
        result = rig.scan(time=START + second)
    assert (result["live"], rig.alarms()) == (False, {})
    assert all(row["timed"] for row in rig.rows("results"))


@pytest.mark.parametrize("step_s", [-7200, 7200])
def test_a_step_of_the_computers_clock_is_reported_and_spoils_no_pair(step_s):
    rig = Rig()
    rig.run(3)
    rig.step_s = step_s
    assert rig.run(15)["live"]
    rig.lab(21, time=rig.time)
    assert (list(rig.alarms()), rig.rows("lab_values")[0]["spectra"]) == (["clock_skew"], 18)


@pytest.mark.parametrize("old_s", [3000, 3600])
def test_a_scan_that_is_old_by_a_clock_that_is_ahead_is_not_live(old_s):
    rig = Rig()
    assert run_with_clock_offset(rig, 5, 3600)["live"]
    late = rig.scan(time=rig.time + 3600 - old_s)
    assert (late["live"], late["health"], late["time_trusted"]) == (
        False,
        "out_of_specification",
        False,
    )
    assert run_with_clock_offset(rig, 1, 3600)["live"]


def test_a_whole_stream_that_is_old_by_a_clock_that_is_ahead_never_becomes_live():
    rig = Rig()
    run_with_clock_offset(rig, 5, 3600)
    rig.time += 3000
    assert not any(run_with_clock_offset(rig, 1, 600)["live"] for _ in range(40))


def test_a_slow_instrument_is_live_again_two_scans_after_its_clock_is_put_right():
    rig, live = Rig(no_spectra_s=1500), []
    for ahead_s in 3600, 0, 0:
        rig.tick(600)
        live.append(rig.scan(time=rig.time + ahead_s)["live"])
    assert live == [True, False, True]
