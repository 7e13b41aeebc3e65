import numpy as np
import pytest

from nirstream.errors import InputError
from nirstream.formats.table import read_table
from nirstream.formats.tables.join import join_references
from nirstream.formats.tables.replicates import with_replicates

SPECTRA = "id,file,1100,1102\nA,x.0,.1,.2\nA,y.0,.1,.3\n007,z.0,.1,.4\nlost,w.0,.1,.5\n"


@pytest.fixture
def join(tmp_path):
    def join(lab, spectra=SPECTRA):
        (tmp_path / "spectra.csv").write_text(spectra)
        (tmp_path / "lab.csv").write_text(lab)
        references = read_table(tmp_path / "lab.csv", spectra=False)
        return join_references(read_table(tmp_path / "spectra.csv"), references, ["fat"])

    return join


def test_values_join_by_id_and_the_rest_is_listed(join):
    table = join("Sample;Fat\nspare;1,5\n7;2,125\na;NA\na;3,25\n")
    np.testing.assert_array_equal(table.numbers("fat"), [3.25, 3.25, 2.125, np.nan])
    assert table.notes[-2].endswith("lab.csv: lost")
    assert table.notes[-1].endswith("no spectrum: spare")


def test_the_two_files_may_differ_in_decimal_mark(join):
    table = join("id,fat\nA,2.125\n", "id;1100;1102\nA;0,1;0,2\n")
    assert table.numbers("fat").tolist() == [2.125]


def test_file_names_are_the_key_where_the_lab_used_them(join):
    table = join("id,fat\ny.0,1\nx.0,2\n")
    np.testing.assert_array_equal(table.numbers("fat"), [2, 1, np.nan, np.nan])


def test_a_sample_name_left_in_the_instrument_does_not_outvote_the_ids(join):
    spectra = "id,sample_name,1100,1102\nA,A,.1,.2\nB,A,.1,.3\nC,A,.1,.4\n"
    np.testing.assert_array_equal(
        join("id,fat\nA,1\nB,2\n", spectra).numbers("fat"), [1, 2, np.nan]
    )


def test_numbered_scans_join_their_sample(join):
    table = join("id,fat\nR1,1\nR2,2\n", "id,1100,1102\nR1_1,.1,.2\nR1_2,.1,.3\nR2_1,.1,.4\n")
    assert table.numbers("fat").tolist() == [1, 1, 2]
    assert table.samples == ["R1", "R1", "R2"]


def test_numbered_scans_are_one_sample_only_where_their_values_agree(tmp_path):
    rows = "R1_1,5 R1_2,5 R1_3, lot7-1,5 lot7-2,5 lot7-3,6 S-1,5 S-2,5"
    (tmp_path / "d.csv").write_text("\n".join(["id,fat", *rows.split()]))
    table = with_replicates(read_table(tmp_path / "d.csv", spectra=False), ["fat"])
    assert table.samples == ["R1", "R1", "R1", "lot7-1", "lot7-2", "lot7-3", "S-1", "S-2"]


@pytest.mark.parametrize(
    ("lab", "spectra", "message"),
    [
        ("id,fat\nA,1\nA,2\n", SPECTRA, "row 3, column fat: sample 'A' already has another"),
        ("id,fat\nS1,1\n", SPECTRA, r"no id of .* \(A, A, 007 and 1 more\) is among .* \(S1\)"),
        ("id,fat\n1,1\n", "1100,1102\n.1,.2\n", "no column of sample ids"),
    ],
)
def test_a_doubtful_join_is_refused(join, lab, spectra, message):
    with pytest.raises(InputError, match=message):
        join(lab, spectra)
