"""Seeded properties of the table code, and its limits. NIRSTREAM_EXAMPLES sets the length."""

import csv
import gzip
import io
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from harness.properties import repeatable
from nirstream.errors import InputError
from nirstream.formats import files
from nirstream.formats.csv_out import write_spectra_csv
from nirstream.formats.lab.reader import read_lab_table
from nirstream.formats.table import read_table
from nirstream.monitor.lab.analytes import LabAnalyte

seeded = repeatable(150)
SPECTRA = arrays(
    np.float64,
    st.tuples(st.integers(1, 5), st.integers(2, 6)),
    elements=st.floats(-999, 999) | st.floats(allow_nan=False, allow_infinity=False),
)
ID_ENDS = st.lists(st.text('ab1 ,;"|\t=', max_size=6), min_size=5, max_size=5)
SAMPLES = [
    b'id,time,fat,1100,1102,1104\n"a",2027-01-02 08:00,1.5,0.1,0.3,0.2\nb,46389.5,NA,.4,1e-2,7\n',
    b"Sample;Date;Time;Fat\nS1;13.01.2027;8:30;1,5\nS2;1/2/2027;2:05 pm;<0,1\n",
    b"wavelength\ta\tb\nfat\t1\t2\n1100\t0.1\t0.2\n1102\t0.3\t0.4\n",
    b"Scans: 8\n1100 .1\n1102 .2\n1104 .3\n1106 .4\n1108 .5\n1110 .6\nEnd\n",
    b"a,,b,\nnm,Abs,nm,Abs\n1100,.1,1100,.2\n1102,.3,1102,.4\n1104,.5,1104,.6\n",
    b"Wave;Sample;Dark;Ref\n[nm];[counts];;\n1100;400;10;900\n1102;410;10;900\n",
    b"ID\t#X1\t#X2\t#X3\t#1\t#2\t#3\na\t0\t2\t0;2;1100\t.1\t.2\t.3\n",
]
PIECES = st.sampled_from([bytes([c]) for c in b',;\t"\n\r -.09e[]\0\xff'] + [b"9" * 400, b""])
EDITS = st.lists(st.tuples(st.integers(0, 90), st.integers(0, 9), PIECES | st.binary()), max_size=5)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "data.csv"


@seeded
@given(SPECTRA, ID_ENDS, st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]), st.booleans())
def test_any_dialect_gives_every_bit_back(path, spectra, ends, dialect, quote_all):
    ids = [f"s{end}x" for end in ends[: len(spectra)]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect[0], quoting=int(quote_all))
    writer.writerow(["id", *range(1100, 1100 + spectra.shape[1])])
    for name, row in zip(ids, spectra.tolist(), strict=True):
        writer.writerow([name, *(repr(x).replace(".", dialect[1]) for x in row)])
    path.write_bytes(text.getvalue().encode())
    table = read_table(path)
    assert (list(table.ids), table.spectra.tolist()) == (ids, spectra.tolist())


@seeded
@given(SPECTRA, ID_ENDS)
def test_what_is_written_reads_back(path, spectra, ends):
    ids, axis = [f"s{end}x" for end in ends[: len(spectra)]], 1e4 / np.arange(3, 9)
    with path.open("w", newline="") as file:
        rows = zip(zip(ids), spectra, strict=True)
        write_spectra_csv(file, ["id"], axis[: spectra.shape[1]], rows)
    table = read_table(path)
    assert (list(table.ids), table.spectra.tolist()) == (ids, spectra.tolist())
    assert table.axis.tolist() == axis[: spectra.shape[1]].tolist()


@seeded
@given(st.sampled_from(SAMPLES), EDITS)
def test_a_damaged_file_gives_a_whole_table_or_a_message(path, content, edits):
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    path.write_bytes(content)
    with suppress(InputError):
        table = read_table(path)
        assert table.spectra.shape == (len(table.ids), len(table.axis))
        assert {len(cells) for cells in table.columns.values()} <= {len(table)}
        assert np.isfinite(table.axis).all()
        assert not np.isinf(table.numbers("fat")).any()
    with suppress(InputError):
        rows = read_lab_table(path, [LabAnalyte("fat")], "Europe/Berlin").rows
        assert all(row.sample_id or 9e8 < row.time < 4.2e9 for row in rows)


def test_a_file_that_unpacks_past_the_limit_is_refused_without_being_held(path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 2**28)
    path.write_bytes(gzip.compress(bytes(2**20)) * 257)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit of 268,435,456 bytes, unpacked"):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("header", "limit"),
    [
        (",".join(map(str, range(100_001))), "100,000 channels"),
        (",".join(f"{n}a" for n in range(1_001)), "1,000 columns that are not channels"),
        ("1," * 2**22 + "1", "8,388,608 characters in a line"),
        ("\n" * 2_000_000, "2,000,000 lines"),
    ],
    ids=["channels", "columns", "line", "lines"],
)
def test_a_table_past_a_limit_is_refused(path, header, limit):
    path.write_text(header + "\n")
    with pytest.raises(InputError, match=f"over the limit of {limit}"):
        read_table(path)
