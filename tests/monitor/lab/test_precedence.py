"""Which of two things that were said of one sample counts."""

import pytest

from harness.lab import HOUR, changes, imported, pairs, three_hours, typed
from harness.rig import START
from nirstream.monitor.commands import AmendLab


@pytest.fixture
def rig():
    return three_hours()


def test_a_repeat_does_not_bring_back_a_composites_old_end(rig):
    message = {"sample_id": "C", "start": START, "end": START + 2 * HOUR}
    rig.lab(21, **message)
    rig.do(AmendLab(sample_id="C", end=START + HOUR))
    rig.lab(21, **message)
    assert (pairs(rig), len(changes(rig))) == ([(21, 20)], 1)


@pytest.mark.parametrize("hours", [0, 1, 2])
def test_one_time_within_a_composite_leaves_it_a_composite(rig, hours):
    rig.lab(24, sample_id="C", start=START, end=START + 2 * HOUR)
    imported(rig, ("C", START + hours * HOUR, 24))
    assert (pairs(rig), changes(rig)) == ([(24, 25)], [])


def test_a_repeat_does_not_bring_back_the_seconds_that_a_person_took_off(rig):
    rig.lab(16, sample_id="A", time=START + 50)
    rig.do(AmendLab(sample_id="A", time=START))
    rig.lab(16, sample_id="A", time=START + 50)
    assert pairs(rig) == [(16, 15)]


@pytest.mark.parametrize(
    ("sent", "in_file", "counted"), [(19.04, 19.0, 16), (19.25, 19.3, 16), (19.4, 19.0, 19)]
)
def test_a_files_rounded_copy_undoes_no_correction(rig, sent, in_file, counted):
    rig.lab(sent, sample_id="A", time=START)
    typed(rig, 16, "A")
    imported(rig, ("A", START, in_file))
    assert pairs(rig) == [(counted, 15)]


def test_a_files_rounded_copy_leaves_the_exact_value(rig):
    rig.lab(16.04, time=START + 20)
    imported(rig, ("A", START, 16.0))
    assert (pairs(rig), changes(rig), rig.alarms()) == ([(16.04, 15)], [], {})


def test_an_old_file_does_not_bring_back_what_a_person_corrected(rig):
    imported(rig, ("A", START, 19))
    typed(rig, 16, "A")
    assert "against a person's correction" in imported(rig, ("A", START, 16.1))
    assert "fat 19 of sample 'A'" in imported(rig, ("A", START, 19)).splitlines()[1]
    assert pairs(rig) == [(16.1, 15)]


def test_an_import_in_the_right_zone_mends_one_in_the_wrong_zone(rig):
    for hours in 0, 1, 0:
        imported(rig, ("A", START + hours * HOUR, 16), ("B", START + (1 + hours) * HOUR, 26))
    assert pairs(rig) == [(16, 15), (26, 25)]
    assert len(changes(rig)) == 4


def test_a_file_does_not_move_back_what_a_person_retimed_and_says_so(rig):
    imported(rig, ("A", START + HOUR, 16))
    rig.do(AmendLab(sample_id="A", time=START))
    ignored = imported(rig, ("A", START + HOUR, 16)).splitlines()[1]
    assert "the time 2027-01-02 09:00 UTC of sample 'A'" in ignored
    assert pairs(rig) == [(16, 15)]


def test_a_file_can_change_its_own_value_back(rig):
    for fat in 16, 61, 16:
        imported(rig, ("A", START, fat))
    assert pairs(rig) == [(16, 15)]
