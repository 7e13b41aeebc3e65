import os
import subprocess
import sys

import pytest

from tests.cli.calibrating import run


def test_writes_one_clean_table_that_converts_to_itself(tmp_path):
    (tmp_path / "a.csv").write_text("Export\n\nProbe;Fett;1100 nm;1102,5 nm\n=A1;22,5;0,1;-0,25\n")
    (tmp_path / "b.csv").write_text("probe,1102.5,1100,Lot,fett\nb,NA,0.3,1.10,1.125\n")
    clean = run("convert", tmp_path).stdout
    assert clean == "id,Fett,Lot,1100,1102.5\n'=A1,22.5,,0.1,-0.25\nb,1.125,1.10,0.3,\n"
    (tmp_path / "clean.csv").write_text(clean)
    assert run("convert", tmp_path / "clean.csv").stdout == clean


def test_joins_reference_values_and_converts_reflectance(tmp_path):
    (tmp_path / "a.csv").write_text("id,1100,1102\ns1,10,1\n")
    (tmp_path / "lab.csv").write_text("Sample;Fat\nS1;2,5\n")
    options = ["--reference", tmp_path / "lab.csv", "--quantity", "reflectance_percent"]
    result = run("convert", tmp_path / "a.csv", *options, "--absorbance")
    assert result.stdout == "id,Sample,Fat,1100,1102\ns1,S1,2.5,1.0,2.0\n"


def test_a_folder_shows_its_progress_on_a_terminal(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text("nm,A\n1100,0.1\n1102,0.2\n")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "nirstream", "convert", tmp_path]
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True
    )
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert b"Reading" in shown
    assert done.stdout == b"id,1100,1102\na,0.1,0.2\nb,0.1,0.2\nc,0.1,0.2\n"


@pytest.mark.parametrize("name", ["fit", "predict", "validate", "convert", "model.import_"])
def test_a_commands_module_loads_nothing_heavy(name):
    code = f"import sys, nirstream.cli.{name}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
