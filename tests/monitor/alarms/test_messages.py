"""What alarms and the status say is true at the time of reading, and in people's words."""

import pytest

from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import AmendLab, ConfirmLab, SetState, Shelve


def shown(rig):
    return {alarm.alarm: alarm.message for alarm in rig.status.alarms}


def test_silence_is_dated_and_so_stays_true():
    rig = Rig()
    rig.run(5)
    rig.tick(61)
    rig.tick(600)
    assert rig.status.reason == "No spectrum has arrived since 2027-01-02 08:00 UTC."
    assert rig.do(Shelve(alarm="no_spectra", duration_s=60)) == 'The alarm "No spectra" is shelved'


def test_a_message_follows_the_product_until_the_line_stops_measuring():
    rig = Rig(analytes={"fat": {"high": 30}}, smoothing_s=0.01)
    rig.run(15, 31)
    rig.run(6, 38)
    assert shown(rig)["out_of_spec"] == "The smoothed fat is 38 %, above its limit of 30 %."
    rig.run(6, 29.9)
    assert "29.9 %, still close to its limit of 30 %" in shown(rig)["out_of_spec"]
    rig.do(SetState(maintenance=True))
    assert shown(rig)["out_of_spec"].startswith("When last measured: ")


def test_moving_figures_reach_the_alarm_but_add_no_stored_reasons():
    rig = Rig()
    rig.run(20, outlier=True)
    assert "Q is 4.0 times" in shown(rig)["spectral_drift"]
    reasons = rig.rows("reasons")
    for i in range(6):
        rig.run(1, values=[0.2, 0.5 + i / 1000, 0.6, 1.0])
    assert "Q is 9.0 times" in shown(rig)["spectral_drift"]
    assert rig.rows("reasons") == reasons


def test_a_slow_clock_is_not_called_a_backlog():
    rig = Rig()
    for _ in range(15):
        rig.time += 1
        rig.scan(time=rig.time - 3600)
    assert rig.status.reason == "The instrument's clock is wrong, so its spectra may be old."


@pytest.mark.parametrize(
    ("steps_s", "fresh_s", "old_s"),
    [
        ([0.1] * 30, 2.9, 3.1),
        ([10] * 3, 24, 26),
        ([1] * 25 + [50] + [1] * 2, 2.9, 3.1),
        (([20] + [0.2] * 9) * 4, 21, 55),
    ],
    ids=["fast", "slow", "after an outage", "in bursts"],
)
def test_a_value_is_old_by_the_lines_usual_pace(steps_s, fresh_s, old_s):
    rig = Rig()
    for step_s in steps_s:
        rig.time += step_s
        rig.scan()
    rig.time += fresh_s
    assert not rig.status.old
    rig.time += old_s - fresh_s
    assert rig.status.old


def test_a_large_value_is_written_out():
    rig = Rig()
    rig.scan(42720)
    rig.lab(4272000, time=START)
    assert "e+0" not in rig.rows("journal")[-1]["outcome"] + "".join(shown(rig).values())


def test_a_value_that_someone_else_has_changed_is_not_settled_again():
    rig = Rig()
    rig.pair(205)
    rig.do(AmendLab(number=1, values={"fat": 22.5}, seen={"fat": 225}))
    for late in (
        AmendLab(number=1, values={"fat": None}, seen={"fat": 225}),
        ConfirmLab(number=1, seen={"fat": 225}),
    ):
        with pytest.raises(InputError, match=r"has been set to 22\.5 in the meantime"):
            rig.do(late)
    assert rig.rows("lab_values")[0]["value"] == 22.5
