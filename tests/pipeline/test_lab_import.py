import pytest

from harness.rig import Rig
from nirstream.formats.lab.reader import read_lab_table
from nirstream.monitor.lab.analytes import LabAnalyte
from nirstream.pipeline.lab_import import import_commands


def import_rows(rig, tmp_path, *rows):
    (path := tmp_path / "lims.csv").write_text("\n".join(["Sample,Fat (%),Status", *rows]))
    table = read_lab_table(path, [LabAnalyte("fat", "%")], "UTC")
    for command in import_commands(table, path.name, rig.time, "lab", ""):
        rig.do(command)
    return {row["sample_id"]: row["value"] for row in rig.rows("lab_values")}


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [
        (["A,20.5,Approved"], ["A,20.5,Rejected"], None),
        (["A,20.5,Approved", "A,20.7,Approved"], ["A,20.5,Rejected", "A,20.7,Cancelled"], None),
        (["A,20.5,Approved"], ["A,20.5,Rejected", "A,20.5,Approved"], 20.5),
        (["A,20.5,Approved"], ["A,20.5,Rejected", "A,21,Approved"], 21),
        (["A,20.1,Approved", "A,20.3,Approved"], ["A,20.1,Rejected", "A,20.3,Rejected"], None),
        (["A,21,Approved"], ["A,20.5,Rejected"], 21),
        (["A,20.54,Approved"], ["A,20.5,Rejected", "A,20.54,Approved"], 20.54),
        (["A,21,Approved"], ["A,spilt,Rejected", "Z,19,Rejected", ",18,Rejected"], 21),
    ],
)
def test_a_value_that_the_lab_rejects_later_is_withdrawn(tmp_path, before, after, left):
    rig = Rig()
    for name in "AB":
        rig.run(1, sample_id=name)
    import_rows(rig, tmp_path, *before, "B,20,Approved")
    for _ in range(2):
        assert import_rows(rig, tmp_path, *after, "B,20,Approved") == {"A": left, "B": 20}
    assert len(rig.accuracy().pairs) == (1 if left is None else 2)


def test_a_rejected_correction_gives_way_to_the_first_value(tmp_path):
    rig = Rig()
    rig.run(1, sample_id="A")
    for fat in 20.5, 22:
        rig.lab(fat, sample_id="A")
    assert import_rows(rig, tmp_path, "A,20.5,Approved", "A,22,Rejected") == {"A": 20.5}
