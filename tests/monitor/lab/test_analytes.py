"""One analyte that a line's products spell or measure differently."""

import pytest
from msgspec.structs import replace

from harness.lab import changes, pairs, scan_at
from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.formats.lab.reader import read_lab_table
from nirstream.pipeline.lab_import import import_commands, lab_analytes


def line(unit):
    pork = plain_model(names=("Fat",))
    pork = replace(pork, analytes=(replace(pork.analytes[0], unit=unit),))
    return Rig({"beef": plain_model(), "pork": pork}, changeover_s=0)


def scan_both(rig):
    scan_at(rig, START, 20, product="beef", sample_id="B")
    scan_at(rig, START + 600, 30, product="pork", sample_id="P")


def send(rig, sample_id, value, unit):
    result = {"analyte": "FAT", "value": value, "unit": unit}
    assert rig.send("lab", {"sample_id": sample_id, "values": [result]}) == []


@pytest.mark.parametrize("spectra_first", [True, False])
@pytest.mark.parametrize(
    ("beef", "pork"), [((21, ""), (31, "")), ((210, "g/kg"), (3.1, "%")), ((21, "%"), (31, "g/kg"))]
)
def test_a_value_takes_the_spelling_and_unit_of_its_own_product(spectra_first, beef, pork):
    rig = line("g/kg")
    for step in range(3):
        if step == (0 if spectra_first else 1):
            scan_both(rig)
        else:
            send(rig, "B", *beef)
            send(rig, "P", *pork)
    assert (pairs(rig, "fat", "beef"), pairs(rig, "Fat", "pork")) == ([(21, 20)], [(31, 30)])
    assert (len(rig.rows("lab_values")), changes(rig)) == (2, [])


def test_a_value_does_not_pair_with_a_product_whose_unit_it_cannot_take():
    rig = line("% DM")
    scan_both(rig)
    send(rig, "P", 31, "%")
    assert pairs(rig, "Fat", "pork") == []
    assert "% is another unit than % DM" in rig.rows("lab_values")[0]["reason"]
    send(rig, "P", 31, "% DM")
    assert pairs(rig, "Fat", "pork") == [(31, 30)]


def test_a_file_in_one_unit_is_converted_for_each_product(tmp_path):
    rig, path = line("g/kg"), tmp_path / "lims.csv"
    scan_both(rig)
    path.write_text("Sample ID,FAT (%)\nB,21\nP,3.1\n")
    analytes = lab_analytes(rig.setup.models["belt"].items(), rig.setup.config.lines["belt"])
    [command] = import_commands(read_lab_table(path, analytes, "UTC"), "lims.csv", START, "", "")
    rig.do(command)
    assert (pairs(rig, "fat", "beef"), pairs(rig, "Fat", "pork")) == ([(21, 20)], [(31, 30)])


@pytest.mark.parametrize("spectra_first", [True, False])
def test_a_model_without_a_unit_takes_the_latest_value_as_it_is(spectra_first):
    rig = line("")
    if spectra_first:
        scan_both(rig)
    send(rig, "P", 310, "g/kg")
    send(rig, "P", 31, "%")
    if not spectra_first:
        scan_both(rig)
    assert pairs(rig, "Fat", "pork") == [(31, 30)]
