"""A known id with another time: a correction, the id's next sample, or a question."""

import pytest

from harness.lab import DAY, HOUR, changes, imported, pairs, scan_at, three_hours, typed
from harness.rig import START
from nirstream.monitor.commands import AddLab, AmendLab, LabSample
from nirstream.store.samples import StoredSamples


@pytest.fixture
def rig():
    return three_hours()


@pytest.fixture
def marked(rig):
    """A was taken at START, but its button was pressed two hours late."""
    rig.send("sample", {"sample_id": "A", "time": START + 2 * HOUR})
    return rig


@pytest.mark.parametrize(
    "messages",
    [
        [(16, {}), (16, {"time": START})],
        [(16, {"time": START}), (16, {})],
        [(19, {"revision": 1}), (16, {"time": START, "revision": 2})],
    ],
)
def test_a_time_corrects_a_sample_that_its_id_alone_had_placed(marked, messages):
    for fat, fields in messages * 2:
        marked.lab(fat, sample_id="A", **fields)
    assert (pairs(marked), len(marked.rows("samples"))) == ([(16, 15)], 1)


def test_another_value_of_the_same_revision_is_the_next_sample(marked):
    marked.lab(36, sample_id="A", revision=1)
    marked.lab(16, sample_id="A", time=START, revision=1)
    assert pairs(marked) == [(16, 15), (36, 35)]


def test_a_retimed_sample_takes_its_mark_along(marked):
    marked.lab(19, sample_id="A")
    marked.do(AmendLab(sample_id="A", time=START))
    marked.send("sample", {"sample_id": "A", "time": START + 2 * HOUR})
    marked.lab(19, sample_id="A")
    typed(marked, 16, "A")
    assert (pairs(marked), marked.alarms()) == ([(16, 15)], {})
    assert StoredSamples(marked.db, "belt").awaited(0) == []


def test_a_sample_that_is_moved_to_an_earlier_mark_frees_the_one_that_it_had(marked):
    marked.lab(16, sample_id="A")
    marked.send("sample", {"sample_id": "A", "time": START})
    marked.do(AmendLab(sample_id="A", time=START))
    marked.lab(36, sample_id="A")
    assert pairs(marked) == [(16, 15), (36, 35)]


@pytest.mark.parametrize("first", [100, 1_798_876_800_000])
def test_a_revision_that_counts_all_messages_joins_no_samples(rig, first):
    for hour in range(3):
        rig.lab(16 + 10 * hour, sample_id="cup", time=START + hour * HOUR, revision=first + hour)
    assert pairs(rig) == [(16, 15), (26, 25), (36, 35)]


def test_a_higher_revision_with_another_time_and_value_under_a_much_used_id_is_a_question(rig):
    for hour, revision in enumerate([1, 1, 2]):
        rig.lab(16 + 10 * hour, sample_id="cup", time=START + hour * HOUR, revision=revision)
    assert (pairs(rig), list(rig.alarms())) == ([(16, 15), (26, 25)], ["lab_held"])


def test_a_revision_moves_the_sample_that_has_its_values_and_not_the_nearest(rig):
    rig.lab(36, sample_id="cup", time=START, revision=1)
    rig.lab(26, sample_id="cup", time=START + HOUR, revision=1)
    rig.lab(36, sample_id="cup", time=START + 2 * HOUR, revision=2)
    assert pairs(rig) == [(26, 25), (36, 35)]


def test_another_day_with_another_value_is_a_new_sample_with_a_note(rig):
    rig.lab(13, sample_id="A", time=START - DAY, revision=1)
    outcome = rig.do(AddLab((LabSample({"fat": 16}, "A", START, revision=2),), source="http"))
    assert "sample 'A' of 2027-01-01 08:00 UTC stays as well" in outcome
    assert (pairs(rig), len(rig.rows("samples"))) == ([(16, 15)], 2)


@pytest.mark.parametrize("by_file", [False, True])
def test_the_same_values_on_another_day_do_not_count_twice_unasked(rig, by_file):
    scan_at(rig, START + DAY, 30)
    for time in START, START + DAY:
        if by_file:
            imported(rig, ("A", time, 31))
        else:
            rig.lab(31, sample_id="A", time=time)
    assert (len(pairs(rig)), list(rig.alarms())) == (1, ["lab_held"])
    rig.do(AmendLab(number=1, time=START + DAY))
    assert (pairs(rig), rig.alarms()) == ([(31, 30)], {})


def test_a_file_of_daily_ids_corrects_a_time_and_keeps_its_days_apart(rig):
    scan_at(rig, START + DAY, 27)
    for time in START, START + HOUR:
        imported(rig, ("1", time, 26), ("1", START + DAY, 26))
    assert (pairs(rig), rig.alarms()) == ([(26, 25), (26, 27)], {})
    assert len(changes(rig)) == 1
