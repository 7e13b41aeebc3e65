"""SPC, OPUS, Foss and OMNIC files, built here byte by byte."""

import gzip
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.properties import repeatable
from nirstream.errors import InputError
from nirstream.formats.table import read_table

CASES = Path(__file__).parent / "cases"
VALUES = [1, 0.5, -0.25]


def floats(values):
    return struct.pack(f"<{len(values)}f", *values)


def spc(body, flags=0, exponent=-128, points=3, count=1, x_type=1):
    fields = flags, 0x4B, 0, exponent, points, 9000, 8000, count, x_type, 2
    return struct.pack("<BBBbIddIBB", *fields).ljust(512, b"\0") + body


def spc_part(values, exponent=0, points=0):
    return struct.pack("<xb14xI12x", exponent, points) + values


def opus(values, factor, own_factors=None):
    """One absorbance block, which is a series if each spectrum has a factor of its own."""
    numbers = {"NPT": 3, "FXV": 9000.0, "LXV": 8000.0, "CSF": float(factor)}
    status = b"".join(
        struct.pack(
            *(("<4shhi", key.encode(), 0, 2) if key == "NPT" else ("<4shhd", key.encode(), 1, 4)),
            value,
        )
        for key, value in numbers.items()
    )
    status += b"DXU\0\3\0\2\0WN\0\0END\0\0\0\0\0"
    kind, data = 0x100F, floats(values)
    if own_factors:
        parts = [data + struct.pack("<104xd40x", own) for own in own_factors]
        kind, data = (
            kind | 2 << 19,
            struct.pack("<6i", 0, len(parts), 24, 12, 152, 0) + b"".join(parts),
        )
    places = [kind, len(data) // 4, 60, kind | 0x10, len(status) // 4, 60 + len(data), 0, 0, 0]
    return b"\n\n\xfe\xfe" + struct.pack("<d12i", 920622, 24, 3, 2, *places) + data + status


def foss(samples, spacing=1):
    """Two detectors. A sample is its number, whether it is deleted, and its fat and protein."""
    deleted = sum(sample[1] for sample in samples)
    header = bytearray(896)
    struct.pack_into("<5H", header, 0, 2, len(samples) - deleted, deleted, 3, 2)
    struct.pack_into("<3H", header, 160, 2, 2, 1)
    struct.pack_into("<H2f20x2f", header, 202, spacing, 1096, 1108, 2, 8)
    struct.pack_into("16s16s", header, 384, b"Fat", b"Protein")
    for number, gone, *references in samples:
        header += struct.pack("<13sH?240x", number.encode(), 1, gone)
        header += floats(VALUES).ljust(128, b"\0") + floats(references).ljust(128, b"\0")
    return bytes(header) + bytes(16 * len(samples))


def omnic(y_type=17, spectra=1):
    start = (b"Spectral Data File".ljust(30, b"\0") + b"Lot 7").ljust(304, b"\0")
    directory = struct.pack("<BxII6xBxII6x", 2, 400, 24, 3, 600, 12) * spectra
    description = struct.pack("<5I", 0, 3, 1, y_type, 0)[:16] + floats([9000, 8000])
    return ((start + directory).ljust(400, b"\0") + description).ljust(600, b"\0") + floats(VALUES)


AXIS = floats([9000, 8500, 8000])
INTEGERS = struct.pack("<3i", 2**30, 2**29, -(2**28))
FILES = {
    "SPC floats": spc(spc_part(floats(VALUES))),
    "SPC integers": spc(spc_part(INTEGERS), exponent=2),
    "SPC short integers": spc(spc_part(struct.pack("<3h", 2**14, 2**13, -(2**12))), 0x01, 2),
    "SPC of several": spc(spc_part(INTEGERS, 2) + spc_part(floats(VALUES), -128), 0x04, 7, count=2),
    "SPC with a listed axis": spc(AXIS + spc_part(floats(VALUES)), 0x80),
    "SPC with an axis each": spc(spc_part(AXIS + floats(VALUES), points=3), 0xC4, points=0),
    "old SPC": struct.pack("<BBhfffBB", 0, 0x4D, 2, 3, 9000, 8000, 1, 2).ljust(256, b"\0")
    + struct.pack("<hHhHhH", 2**14, 0, 2**13, 0, -(2**12), 0),
    "OPUS": opus([4, 2, -1], 0.25),
    "gzipped OPUS": gzip.compress(opus([4, 2, -1], 0.25), mtime=0),
    "OPUS series": opus([4, 2, -1], 0.25, [1, 1]),
    "OPUS series with own factors": opus([4, 2, -1], 1, [0.25, 0.25]),
    "OMNIC": omnic(),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_way_of_storing_gives_the_same_spectrum(read, kind):
    table = read(FILES[kind])
    assert table.spectra.tolist() == [VALUES] * (2 if "several" in kind or "series" in kind else 1)
    assert table.axis.tolist() == [9000, 8500, 8000]
    assert (table.axis_unit, table.quantity) == ("cm-1", "absorbance")


def test_a_short_log_does_not_spoil_an_spc_file():
    table = read_table(CASES / "short_log.spc")
    assert (len(table.axis), table.axis[0], table.spectra[0, 0]) == (20, 1100, np.float32(0.401))


def test_a_foss_file_brings_its_reference_values(read):
    table = read(foss([("W17", False, 11.3, 20), ("W18", True, 1, 1), ("W19", False, 0, 21.125)]))
    assert (table.ids, table.axis.tolist()) == (["W17", "W19"], [1096, 1098, 1108])
    assert (table.spectra.tolist(), table.quantity) == ([VALUES] * 2, "absorbance")
    np.testing.assert_array_equal(table.numbers("fat"), [11.3, np.nan])
    assert table.numbers("protein").tolist() == [20, 21.125]


def test_an_omnic_file_states_percent_and_its_sample(read):
    table = read(omnic(y_type=16))
    assert (table.quantity, table.text("sample_name")) == ("reflectance_percent", ["Lot 7"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.nir", (CASES / "other_maker.nir").read_bytes(), "a Buchi NIRCal project"),
        ("a.nir", foss([("W17", False, 1, 2)], spacing=0), "a Foss file with filters"),
        ("a.nir", foss([("W17", False, 1, 2)])[:1200], "cut short"),
        ("a.spc", FILES["SPC floats"][:-1], "cut short"),
        ("a.spc", spc(spc_part(floats(VALUES)), x_type=9), "mass spectrum"),
        ("a.spc", b"\xd0\xcf\x11\xe0" + bytes(600), "Shimadzu"),
        ("a.0", FILES["OPUS series"][:-9], "cut short"),
        ("a.spa", omnic(y_type=15), "single beam"),
        ("a.spg", omnic(spectra=2), "an OMNIC group"),
        ("a.sp", b"PEPE2D constant interval DataSet file", "PerkinElmer"),
        ("a.Raw8", b"AVS84" + bytes(99), "Avantes"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_what_is_not_read_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("instruments") / "data"


@repeatable(300)
@given(
    st.sampled_from([*FILES.values(), foss([("W17", False, 1, 2)])]),
    st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 620), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_file_gives_whole_spectra_or_a_message(path, content, edits):
    content = bytearray(content)
    for place, byte in edits:
        content[place % len(content)] = byte
    path.write_bytes(content)
    with suppress(InputError):
        table = read_table(path)
        assert table.spectra.shape == (len(table), len(table.axis))
        assert np.isfinite(table.axis).all()
