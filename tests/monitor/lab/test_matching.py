"""One sample, however a lab describes it."""

import pytest

from harness.lab import DAY, MIDNIGHT, changes, imported, pairs, scan_at, three_hours, typed
from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import AddLab, AmendLab, ConfirmLab, LabSample, UndoLab


@pytest.fixture
def rig():
    return three_hours()


@pytest.mark.parametrize("ids", ["ABC", ["", "", ""]])
@pytest.mark.parametrize("file_first", [False, True])
def test_a_file_with_times_to_the_minute_doubles_no_message(rig, ids, file_first):
    rows = [(id, START + 3600 * hour, 16 + 10 * hour) for hour, id in enumerate("ABC")]
    if file_first:
        imported(rig, *rows)
    for id, (_, time, fat) in zip(ids, rows, strict=True):
        rig.lab(fat, sample_id=id, time=time + 23.4)
    imported(rig, *rows)
    assert pairs(rig) == [(16, 15), (26, 25), (36, 35)]
    assert [row["sampled_at"] for row in rig.rows("lab_values")] == [t + 23.4 for _, t, _ in rows]
    assert changes(rig) == []


@pytest.mark.parametrize(
    ("first", "second", "fat"), [({}, {}, 24), ({"revision": 1}, {"revision": 2}, 26)]
)
def test_a_corrected_time_moves_the_pair_and_the_old_message_does_not_move_it_back(
    rig, first, second, fat
):
    for _ in range(2):
        rig.lab(24, sample_id="A", time=START, **first)
        rig.lab(fat, sample_id="A", time=START + 3600, **second)
    rig.lab(24, sample_id="A", time=START, **first)
    assert pairs(rig) == [(fat, 25)]
    assert "from 2027-01-02 08:00:00 UTC to 2027-01-02 09:00:00 UTC" in changes(rig)[0]


def test_another_month_is_another_sample_unless_a_revision_says_otherwise(rig):
    rig.lab(16, sample_id="A", time=START - 30 * DAY, revision=1)
    rig.lab(16, sample_id="A", time=START, revision=2)
    assert (pairs(rig), len(rig.rows("lab_values"))) == ([(16, 15)], 1)
    assert "withdraw it if its date was wrong" in typed(rig, 16, "A", START - 20 * DAY)


def test_an_id_that_is_reused_with_times_is_a_new_sample_even_with_the_same_value():
    rig = Rig()
    for hour in range(4):
        scan_at(rig, START + 3600 * hour, 20)
        rig.time += 600
        rig.lab(21, sample_id="R1", time=START + 3600 * hour)
    assert pairs(rig) == [(21, 20)] * 4


def test_rows_of_one_file_are_samples_of_their_own_though_alike_in_all_but_time(rig):
    imported(rig, *[("R1", START + 3600 * hour, 26) for hour in range(3)])
    assert pairs(rig) == [(26, 15), (26, 25), (26, 35)]


def test_a_late_repeat_of_a_value_under_a_much_used_id_is_a_question(rig):
    for hour, fat in enumerate([16, 26, 26]):
        rig.lab(fat, sample_id="R1", time=START + 3600 * hour)
    assert "may correct the time of sample 'R1' of 2027-01-02 09:00" in rig.alarms()["lab_held"]
    assert pairs(rig) == [(16, 15), (26, 25)]
    rig.do(ConfirmLab(sample_id="R1"))
    assert (pairs(rig)[2], "lab_held" in rig.alarms()) == ((26, 35), False)


@pytest.mark.parametrize("right", [21, None])
@pytest.mark.parametrize("identity", [{"time": START}, {}])
def test_a_message_that_is_sent_again_undoes_no_correction(identity, right):
    rig = Rig()
    rig.scan(20, sample_id="A")
    rig.lab(29, sample_id="A", **identity)
    typed(rig, right, "A")
    rig.restart()
    rig.lab(29, sample_id="A", **identity)
    imported(rig, ("A", START, 29))
    assert pairs(rig) == ([(21, 20)] if right else [])


def test_the_lab_can_still_change_its_own_mind_back():
    rig = Rig()
    rig.scan(20, sample_id="A")
    for fat in 21, 22, 21:
        rig.lab(fat, sample_id="A")
    rig.send("lab", {"sample_id": "A", "values": {"fat": 22}}, repeated=True)
    assert pairs(rig) == [(21, 20)]


@pytest.mark.parametrize("fat", [16, 26])
def test_an_id_that_is_reused_weeks_later_before_its_spectra_is_a_new_sample(fat):
    rig = Rig()
    rig.scan(15, sample_id="A")
    rig.lab(16, sample_id="A")
    rig.time += 21 * DAY
    rig.lab(fat, sample_id="A")
    scan_at(rig, rig.time + 60, 25, sample_id="A")
    assert pairs(rig) == [(16, 15), (fat, 25)]


def test_an_id_alone_corrects_a_recent_value():
    rig = Rig()
    rig.scan(15)
    rig.lab(19, sample_id="A", time=START)
    rig.time += 3 * DAY
    rig.lab(16, sample_id="A")
    assert pairs(rig) == [(16, 15)]


def test_an_id_that_is_marked_again_after_its_value_is_a_new_sample():
    rig = Rig()
    for n, value in enumerate([15, 25]):
        scan_at(rig, START + 600 * n, value)
        rig.send("sample", {"sample_id": "R1"})
        rig.lab(value + 1, sample_id="R1")
    assert pairs(rig) == [(16, 15), (26, 25)]


@pytest.mark.parametrize("marked", [True, False])
def test_two_values_for_an_id_that_was_used_twice_are_held_until_given_their_times(marked):
    rig = Rig()
    for n, value in enumerate([15, 25]):
        scan_at(rig, START + 1200 * n, value, sample_id="" if marked else "R1")
        if marked:
            rig.send("sample", {"sample_id": "R1"})
    for fat in 16, 26, 16:
        rig.lab(fat, sample_id="R1")
    assert (pairs(rig), [row["value"] for row in rig.rows("lab_values")]) == ([], [16, 26])
    assert "used at 2027-01-02 08:00 UTC and 2027-01-02 08:20 UTC" in rig.alarms()["lab_held"]
    with pytest.raises(InputError, match="Give its time"):
        rig.do(ConfirmLab(number=1))
    rig.do(AmendLab(number=1, time=START))
    rig.lab(26, sample_id="R1", time=START + 1200)
    assert (pairs(rig), rig.alarms()) == ([(16, 15), (26, 25)], {})


@pytest.mark.parametrize("spectra_first", [True, False])
def test_daily_ids_with_only_a_date_pair_with_their_own_day(spectra_first):
    rig, rows = Rig(), [("D1", MIDNIGHT + DAY * day, 20 + day) for day in range(3)]
    for day in range(3):
        if not spectra_first:
            rig.time = MIDNIGHT + DAY * day
            imported(rig, *rows[: day + 1], precision_s=DAY)
        scan_at(rig, START + DAY * day, 15 + day, sample_id="D1")
    imported(rig, *rows, ("D1", MIDNIGHT - DAY, 30), precision_s=DAY)
    assert pairs(rig) == [(20, 15), (21, 16), (22, 17)]
    assert "on that day" in rig.rows("lab_values")[-1]["reason"]


def test_a_value_typed_under_another_samples_id_says_what_it_replaced_and_is_undone():
    rig = Rig()
    rig.scan(20, sample_id="A")
    rig.lab(21, sample_id="A")
    outcome = typed(rig, 27, "A")
    assert "fat 27 replaced 21 of sample 'A'" in outcome
    assert "lab undo --number 1" in outcome
    rig.do(UndoLab(number=1))
    assert pairs(rig) == [(21, 20)]
    assert changes(rig)[1].startswith("fat 21 replaced 27")


@pytest.mark.parametrize(("tag", "typed_id"), [("S-109", "s-109"), ("Ü-1", "ü-1"), ("007", "7")])
def test_ids_match_as_they_do_for_a_fit(tag, typed_id):
    rig = Rig()
    rig.scan(20, sample_id=tag)
    typed(rig, 21, typed_id)
    rig.lab(21, sample_id=tag)
    assert pairs(rig) == [(21, 20)]


@pytest.mark.parametrize("labs", [[160, 162], [-3], [-3, -4]])
def test_values_that_cannot_be_true_are_held_however_many_come(labs):
    rig = Rig()
    for lab in labs:
        rig.pair(lab - 12, value=12)
    assert (pairs(rig), list(rig.alarms())) == ([], ["lab_held"])


@pytest.mark.parametrize("kind", ["lab", "sample"])
def test_a_time_a_month_ahead_is_refused(kind):
    rig = Rig()
    content = {"sample_id": "A", "time": START + 30 * DAY, "values": {"fat": 20}}
    assert "2027-02-01 08:00 UTC is in the future" in rig.send(kind, content)[0]
    assert rig.rows("samples") == rig.rows("marks") == []


def test_an_unpaired_value_is_given_its_right_id_and_joins_that_sample():
    rig = Rig(plain_model(names=("fat", "protein")))
    rig.scan(20, sample_id="S-109")
    rig.lab(19, "protein", sample_id="S-109")
    rig.lab(21, sample_id="S-190")
    rig.do(AmendLab(sample_id="S-190", new_id="S-109", by="lab"))
    rig.lab(21, sample_id="S-190")
    assert (pairs(rig), pairs(rig, "protein"), len(rig.rows("samples"))) == (
        [(21, 20)],
        [(19, 20)],
        1,
    )
    assert "'S-190', with fat 21, was found to be sample 'S-109'" in changes(rig)[0]


def test_a_paired_value_is_given_another_id_but_never_replaces_that_samples_value():
    rig = Rig()
    for id, value in zip("ABC", [15, 25, 35], strict=True):
        rig.run(1, value, sample_id=id)
    rig.lab(26, sample_id="A")
    rig.lab(36, sample_id="C")
    with pytest.raises(InputError, match="whose fat is 36 and not 26"):
        rig.do(AmendLab(sample_id="A", new_id="C"))
    rig.do(AmendLab(sample_id="A", new_id="B"))
    rig.lab(16, sample_id="A")
    assert pairs(rig) == [(16, 15), (26, 25), (36, 35)]


def test_a_value_without_an_id_is_retimed_corrected_and_withdrawn_by_its_number(rig):
    rig.lab(24, time=START)
    rig.do(AmendLab(number=1, time=START + 3600, values={"fat": 26}))
    rig.lab(24, time=START)
    assert pairs(rig) == [(26, 25)]
    rig.do(AmendLab(number=1, values={"fat": None}))
    assert (pairs(rig), len(changes(rig))) == ([], 3)


@pytest.mark.parametrize("by_mark", [False, True])
def test_a_composite_sample_pairs_with_the_mean_from_its_start_to_its_end(by_mark):
    rig = Rig(transport_delay_s=10)
    span = {"sample_id": "A", "start": START + 15, "end": START + 25}
    if by_mark:
        rig.send("sample", span)
    rig.lab(21, **({"sample_id": "A"} if by_mark else span))
    for value in range(11, 40):
        rig.run(1, value)  # the prediction at START + n is 10 + n
    assert pairs(rig) == [(21, 20)]
    assert rig.rows("lab_values")[0]["spectra"] == 11


def test_a_long_composite_takes_an_even_share_of_its_spectra(monkeypatch):
    monkeypatch.setattr("nirstream.store.pairable_results._MOST_IN_A_SPAN", 20)
    monkeypatch.setattr("nirstream.store.pairable_results._SLOTS", 10)
    rig = Rig()
    for value in range(100):
        rig.run(1, 15 + value / 10)
    rig.lab(21, time=START + 1, end=START + 101)
    assert pairs(rig) == [(21, 19.5)]


def test_the_labs_own_name_and_unit_count_in_a_message(rig):
    rig.reload(analytes={"fat": {"lab_names": ["FAT_SOX"]}})
    result = {"analyte": "fat_sox", "value": 160, "unit": "g/kg"}
    rig.send("lab", {"time": START, "values": [result]})
    assert pairs(rig) == [(16, 15)]
    refused = rig.send("lab", {"time": START, "values": [result | {"unit": "% DM"}]})
    assert "another unit" in refused[0]


def test_a_composite_without_an_id_does_not_join_a_grab_sample_of_its_time(rig):
    rig.lab(16, sample_id="A", time=START)
    rig.do(AddLab((LabSample({"fat": 16}, "", START, end=START + 3600),), by="operator"))
    assert pairs(rig) == [(16, 15)]
    assert len(rig.rows("lab_values")) == 2


def test_a_composite_without_an_id_does_not_replace_a_grab_sample_without_one(rig):
    rig.lab(16, time=START)
    rig.lab(25, start=START, end=START + 7200)
    assert (pairs(rig), list(rig.alarms())) == ([(16, 15)], ["lab_held"])


@pytest.mark.parametrize(("time", "precision_s"), [(START, 60), (MIDNIGHT, DAY)])
@pytest.mark.parametrize(("fat", "samples"), [(16, 2), (31, 1)])
def test_a_waiting_value_joins_yesterdays_row_only_if_they_agree(time, precision_s, fat, samples):
    rig = Rig(time=START + DAY)
    rig.lab(31, sample_id="1")
    imported(rig, ("1", time, fat), precision_s=precision_s)
    scan_at(rig, START + DAY + 60, 30, sample_id="1")
    assert (len(rig.rows("samples")), changes(rig)) == (samples, [])
    assert pairs(rig) == ([(31, 30)] if samples == 2 else [])


def test_a_waiting_value_is_corrected_by_a_revision_with_yesterdays_time(rig):
    rig.time += DAY
    rig.lab(19, sample_id="A", revision=1)
    rig.lab(16, sample_id="A", time=START, revision=2)
    assert (pairs(rig), len(rig.rows("samples"))) == ([(16, 15)], 1)


def test_the_true_owner_of_an_id_does_not_replace_the_sample_that_had_it_by_mistake():
    rig = Rig()
    scan_at(rig, START, 15, sample_id="S-1024")
    scan_at(rig, START + 3600, 30, sample_id="S-1042")
    imported(rig, ("S-1024", MIDNIGHT, 31), precision_s=DAY)
    rig.do(AmendLab(sample_id="S-1024", new_id="S-1042"))
    for fat in 16, 31:
        imported(rig, ("S-1024", MIDNIGHT, fat), precision_s=DAY)
        assert pairs(rig) == [(16, 15), (31, 30)]


def test_an_id_that_no_other_sample_has_pairs_however_late_its_value_comes():
    rig = Rig()
    rig.scan(15, sample_id="A")
    rig.time += 30 * DAY
    for _ in range(2):
        rig.lab(16, sample_id="A")
    assert (pairs(rig), len(rig.rows("samples"))) == ([(16, 15)], 1)


def test_a_button_that_was_pressed_twice_leaves_no_mark_for_a_correction_to_go_to(rig):
    for time in START, START + 2:
        rig.send("sample", {"sample_id": "A", "time": time})
    rig.lab(19, sample_id="A", time=START)
    rig.lab(16, sample_id="A")
    assert pairs(rig) == [(16, 15)]


def test_a_mark_that_follows_a_value_is_the_next_sample_however_soon():
    rig = Rig(window_s=1)
    for value in 15, 25:
        scan_at(rig, rig.time + 2, value)
        rig.send("sample", {"sample_id": "A"})
        rig.lab(value + 1, sample_id="A")
    assert pairs(rig) == [(16, 15), (26, 25)]
