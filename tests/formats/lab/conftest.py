import pytest

from nirstream.formats.lab.reader import read_lab_table
from nirstream.monitor.lab.analytes import LabAnalyte

ANALYTES = [
    LabAnalyte("fat", "%", ["Fett", "FAT_SOX"]),
    LabAnalyte("water", "%", ["Moisture"]),
    LabAnalyte("density", "kg/m3", ["DENS_D4052"]),
]


@pytest.fixture
def read(tmp_path):
    """Reads a text, or a file, for a line in Berlin."""

    def read(export, zone="Europe/Berlin", analytes=ANALYTES, **options):
        path = export
        if isinstance(export, str):
            path = tmp_path / "lab.csv"
            path.write_text(export, encoding="utf-8")
        return read_lab_table(path, analytes, zone, **options)

    return read


@pytest.fixture
def values(read):
    """Each sample's values, by its id."""
    return lambda *args, **options: {r.sample_id: r.values for r in read(*args, **options).rows}
