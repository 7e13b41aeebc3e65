import pytest

from harness.rig import Rig
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.commands import SetState, TakeSample

HOUR = 3600


def asked(rig, after_s=0, **scan):
    rig.time += after_s
    rig.run(2, **scan)
    return (request := rig.status.sample_request) and request.reason


def confirmed(**settings):
    rig = Rig(**settings)
    for _ in range(8):
        rig.pair(0.1)
    return rig


@pytest.mark.parametrize(
    "take",
    [
        lambda rig: rig.do(TakeSample("A")),
        lambda rig: rig.scan(sample_id="A"),
        lambda rig: rig.lab(20, time=rig.time),
    ],
)
def test_any_sample_answers_and_the_next_request_waits_its_turn_over_a_restart(take):
    rig = Rig()
    assert asked(rig) == "accuracy_unconfirmed"
    since = rig.status.sample_request.since
    rig.restart()
    assert asked(rig, 10 * HOUR)
    assert rig.status.sample_request.since == since
    take(rig)
    assert not asked(rig)
    rig.restart()
    assert not asked(rig, 4 * HOUR - 10)
    assert asked(rig, 10)


def test_the_value_of_an_earlier_sample_is_no_answer():
    rig = Rig()
    assert asked(rig)
    rig.lab(20, time=rig.time - HOUR)
    assert asked(rig)


def test_a_collecting_line_asks_unless_routine_samples_come_or_it_is_told_not_to():
    assert not asked(Rig(NO_MODEL, collect=["fat"], ask_every_h=None))
    rig = Rig(NO_MODEL, collect=["fat"], ask_every_h=2)
    for n in range(4):
        rig.do(TakeSample(f"S{n}"))
        assert not asked(rig, 1.5 * HOUR)
    assert asked(rig, HOUR) == "collecting"


def test_a_new_product_is_asked_for_at_once_but_no_more_often_than_the_rate():
    rig = confirmed()
    assert not asked(rig, 5 * HOUR)
    rig.pair(0.1)
    rig.run(15, outlier=True)
    assert asked(rig, outlier=True) == "new_product"
    rig.run(40)
    assert not asked(rig)
    rig.run(15, outlier=True)
    assert not asked(rig, outlier=True)
    assert asked(rig, 4 * HOUR, outlier=True) == "new_product"


def test_a_value_beyond_the_calibrated_range_is_new_too():
    rig = confirmed(smoothing_s=1)
    rig.run(10, 41)
    assert "fat has left the calibrated range" in rig.status.sample_request.message


def test_old_or_contrary_evidence_asks():
    rig = confirmed()
    assert asked(rig, 73 * HOUR) == "accuracy_unconfirmed"
    for _ in range(5):
        rig.pair(3)
    assert not asked(rig)
    assert asked(rig, 5 * HOUR) == "accuracy_unconfirmed"
    assert not asked(Rig(analytes={"fat": {"checked_by_lab": False}}))


@pytest.mark.parametrize(
    "pause",
    [
        lambda rig: rig.do(SetState(belt="empty")),
        lambda rig: rig.do(SetState(maintenance=True)),
        lambda rig: rig.tick(100),
        lambda rig: rig.scan(time=rig.time - 500, waited_s=500),
    ],
)
def test_nothing_is_asked_while_a_sample_could_not_pair(pause):
    rig = Rig()
    assert asked(rig)
    pause(rig)
    rig.tick()
    assert not rig.status.sample_request
