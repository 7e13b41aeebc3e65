import pytest

from nirstream.errors import InputError


def test_duplicates_are_averaged_under_the_first_spelling_of_their_id(read):
    lab = read("id,fat\nS-109,11.5\n007,0.1\ns-109,11.7\n7,0.2\n")
    assert [(row.sample_id, row.values["fat"]) for row in lab.rows] == [
        ("S-109", 11.6),
        ("007", 0.15),
    ]
    assert "fat for 2 samples. They differ by up to 0.2, in row 2, 4" in lab.notes[0]


def test_both_layouts_average_the_names_of_one_analyte(values):
    by_result = values("id,test,value\nA,Fett,11.5\nA,FAT_SOX,11.7\n")
    assert by_result == values("id,Fett,FAT_SOX\nA,11.5,11.7\n") == {"A": {"fat": 11.6}}


def test_one_id_at_two_times_is_two_samples(read):
    lab = read("id,date,fat\nR1,2027-01-13,11.5\nR1,2027-01-14,21.5\n")
    assert [row.values["fat"] for row in lab.rows] == [11.5, 21.5]


@pytest.mark.parametrize(
    ("column", "void", "good"),
    [
        ("Status", "Rejected", "Approved"),
        ("Result status", "superseded", ""),
        ("STATUS", "X", "A"),
        ("Status", "ungültig", "gültig"),
        ("Statut", "Annulé", "Validé"),
        ("Cancelled", "yes", "no"),
        ("REPORTABLE", "F", "T"),
        ("Revision", "1", "2"),
    ],
)
def test_a_result_that_no_longer_counts_is_left_out_with_a_note(read, column, void, good):
    for text in (
        f"id,fat,{column}\nA,115,{void}\nA,11.5,{good}\n",
        f"id,test,value,{column}\nA,fat,115,{void}\nA,fat,11.5,{good}\n",
    ):
        lab = read(text)
        assert [row.values for row in lab.rows] == [{"fat": 11.5}]
        assert "left out" in lab.notes[0]
        assert "row 2" in lab.notes[0]


def test_a_status_beside_each_analyte_voids_only_its_own(values):
    assert values("id,fat,status,water,status\nA,1,void,2,ok\n") == {"A": {"water": 2}}
    assert values("id,fat,water,Water status\nA,1,2,void\n") == {"A": {"fat": 1}}


def test_a_status_that_is_asked_for_counts(values):
    assert values("id,fat,status\nA,1,R\nB,2,P\n", rows=["status=R"]) == {"A": {"fat": 1}}


@pytest.mark.parametrize("second", [115, 15.1, 1.15, -11.5])
def test_values_far_apart_are_no_duplicates(read, second):
    with pytest.raises(InputError, match=f"row 2, 3: one sample's fat is 11.5, {second}, too far"):
        read(f"id,fat\nA,11.5\nA,{second}\n")


def test_many_duplicates_show_how_far_apart_they_may_be(values):
    precise = "id,density\n" + "".join(f"S{n},835.1\nS{n},835.3\n" for n in range(10))
    with pytest.raises(InputError, match=r"835\.1, 853\.1, too far apart"):
        values(precise + "A,835.1\nA,853.1\n")
    rough = "id,fat\n" + "".join(f"S{n},1.01\nS{n},1.11\n" for n in range(10))
    assert values(rough + "A,1\nA,1.3\n")["A"] == {"fat": 1.15}


def test_ids_that_are_all_used_twice_do_not_pass_for_rough_duplicates(read):
    with pytest.raises(InputError, match="give each sample its own id"):
        read("id,fat\n" + "".join(f"S{n},11.5\nS{n},21.5\n" for n in range(10)))
