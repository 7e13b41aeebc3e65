import pytest

from harness.lab import changes
from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import AddLab, AmendLab, LabSample, UndoLab


@pytest.fixture
def rig():
    rig = Rig(plain_model(names=("fat", "protein")))
    rig.run(1, sample_id="A")
    rig.tick(1000)
    return rig


def add(rig, sample_id="A", time=None, end=None, **values):
    rig.tick()
    return rig.do(AddLab((LabSample(values, sample_id, time, end=end),)))


def values(rig):
    return {row["analyte"]: row["value"] for row in rig.rows("lab_values")}


def test_undoing_another_samples_id_takes_back_what_it_added_too(rig):
    add(rig, fat=20.5)
    assert "undo --number 1" in add(rig, protein=19, fat=22)
    rig.do(UndoLab(number=1))
    assert values(rig) == {"fat": 20.5, "protein": None}


def test_it_undoes_the_named_values_change_and_spares_a_later_one(rig):
    add(rig, fat=20.5, protein=19)
    add(rig, fat=22, protein=18)
    add(rig, protein=21)
    rig.do(UndoLab(number=1))
    assert values(rig) == {"fat": 20.5, "protein": 21}


def test_it_brings_back_no_typing_error_in_place_of_a_time(rig):
    add(rig, "B", START, fat=25.2)
    add(rig, "B", START, fat=22.5)
    rig.tick()
    rig.do(AmendLab(sample_id="B", time=START + 600))
    with pytest.raises(InputError, match="was of its time"):
        rig.do(UndoLab(sample_id="B"))


def test_a_composite_keeps_its_end_when_its_start_is_corrected(rig):
    add(rig, "B", START, START + 900, fat=20)
    rig.do(AmendLab(sample_id="B", time=START - 120))
    assert [(r["sampled_at"], r["until"]) for r in rig.rows("lab_values")] == [
        (START - 120, START + 900)
    ]


def test_giving_a_value_its_time_is_on_record(rig):
    add(rig, "B", fat=20)
    rig.do(AmendLab(sample_id="B", time=START))
    assert "was given the time" in changes(rig)[-1]


def test_a_withdrawal_outlasts_joining_two_samples(rig):
    add(rig, "R1", START + 600, fat=20, protein=25)
    rig.do(AmendLab(sample_id="R1", values={"protein": None}))
    add(rig, "R11", START + 600, fat=20)
    rig.do(AmendLab(sample_id="R1", new_id="R11"))
    rig.send("lab", {"sample_id": "R1", "time": START + 600, "values": {"fat": 20, "protein": 25}})
    assert values(rig) == {"fat": 20, "protein": None}


def test_another_time_with_only_some_of_the_values_is_a_question(rig):
    add(rig, "B", START + 600, fat=22.4, protein=16.7)
    assert "held: it may correct the time" in add(rig, "B", START + 480, fat=22.6, protein=16.7)
