import json
import struct
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder

EIGHT_O_CLOCK = 1_798_876_800.0


def decode(payload, **settings):
    [spectrum] = decode_all(payload, **settings)
    return spectrum


def decode_all(payload, **settings):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return SpectrumDecoder(PayloadSettings(**settings)).decode(payload, EIGHT_O_CLOCK)


@pytest.mark.parametrize(
    ("payload", "settings"),
    [
        ({"values": [0.5, 1, 2.25]}, {}),
        ([0.5, 1, 2.25], {}),
        (b'\xef\xbb\xbf{"values": [0.5, 1, 2.25], "more": [[1]], "id": "[x]"}', {}),
        ({"d": {"scans": [{"y": [0.5, 1, 2.25]}]}}, {"fields": {"values": "d.scans.0.y"}}),
        ([2.25, 1, 0.5], {"reversed": True}),
        (b"0.5, 1,+2.25E0\r\n", {"format": "text"}),
        (b"0,5;1;2,25;", {"format": "text"}),
        (b".5\t1\t2.25", {"format": "text"}),
        (struct.pack("<3f", 0.5, 1, 2.25), {"format": "float32"}),
        (struct.pack(">3d", 0.5, 1, 2.25), {"format": "float64", "byte_order": "big"}),
        (struct.pack("<3H", 2, 4, 9), {"format": "uint16", "scale": 0.25}),
    ],
)
def test_each_layout_gives_the_same_values(payload, settings):
    assert decode(payload, **settings).values.tolist() == [0.5, 1, 2.25]


def test_json_numbers_are_read_exactly():
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert decode(values.tolist()).values.tolist() == values.tolist()


@pytest.mark.parametrize(
    ("time", "settings"),
    [
        ("2027-01-02T08:00:00Z", {}),
        ("2027-01-02t09:00:00.000+01:00", {}),
        ("2027-01-02 09:00:00", {"time_zone": "Europe/Berlin"}),
        (EIGHT_O_CLOCK, {}),
        (int(EIGHT_O_CLOCK) * 1000, {"time_unit": "ms"}),
        (int(EIGHT_O_CLOCK) * 10**9, {"time_unit": "ns"}),
    ],
)
def test_each_spelling_gives_the_same_time(time, settings):
    assert decode({"time": time, "values": [1]}, **settings).time == EIGHT_O_CLOCK


def test_a_binary_header_gives_time_sequence_and_id():
    spectrum = decode(struct.pack("<dQ2f", EIGHT_O_CLOCK, 17, 1, 2), format="float32", header=True)
    assert (spectrum.time, spectrum.seq, spectrum.id) == (EIGHT_O_CLOCK, 17, "17")
    assert spectrum.values.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"values": None}, "no field 'values'"),
        ({"values": [1, "2"]}, "list of numbers"),
        ({"values": [1, True]}, "list of numbers"),
        ({"values": [1, [2]]}, "list of numbers"),
        ({"axis": [1, [2]]}, "list of numbers"),
        ({"time": float("inf")}, "Infinity"),
        ({"values": [0] * 100_001}, "at most 100,000"),
        ({"time": "2027-01-02T08:00:00"}, "no offset"),
        ({"time": "yesterday"}, "not of the form"),
        ({"time": EIGHT_O_CLOCK * 1000}, "time_unit"),
        ({"time": 0}, "outside the years"),
        ({"seq": -1}, "whole number"),
        ({"sample_id": "x" * 201}, "at most 200"),
    ],
)
def test_a_bad_field_is_a_fault_that_keeps_the_id(fields, cause):
    spectrum = decode({"id": "a17", "values": [1, 2]} | fields)
    assert (spectrum.id, spectrum.values) == ("a17", None)
    assert cause in spectrum.fault


def test_a_local_time_that_the_clocks_skip_is_not_guessed():
    content = {"time": "2027-03-28T02:30:00", "values": [1]}
    assert "does not exist" in decode(content, time_zone="Europe/Berlin").fault


@pytest.mark.parametrize("backlog", [False, True])
def test_the_hour_that_the_clocks_repeat_is_told_by_arrival_or_by_order(backlog):
    zone, midnight = ZoneInfo("Europe/Berlin"), datetime(2027, 10, 31, tzinfo=UTC).timestamp()
    times = [midnight + 60 * minute for minute in range(-10, 130, 7)]
    decoder, decoded = SpectrumDecoder(PayloadSettings(time_zone=zone)), []
    for time in times:
        local = datetime.fromtimestamp(time, zone).strftime("%Y-%m-%dT%H:%M:%S")
        arrival = (times[-1] + 600, 9000.0) if backlog else (time + 1, 0.0)
        decoded.extend(
            decoder.decode(json.dumps({"time": local, "values": [1]}).encode(), *arrival)
        )
    assert [spectrum.time for spectrum in decoded] == times


@pytest.mark.parametrize(
    ("payload", "settings", "cause"),
    [
        (b"", {}, "not valid JSON"),
        (b"[" * 5000 + b"]" * 5000, {}, "not valid JSON"),
        (b" " * 2_000_001, {}, "the limit is 2,000,000"),
        (b"12345", {"format": "float32"}, "not a whole number of float32"),
        (b"1,two", {"format": "text"}, "not a line of numbers"),
    ],
    ids=["empty", "deep", "huge", "cut", "words"],
)
def test_a_malformed_message_is_a_fault(payload, settings, cause):
    assert cause in decode(payload, **settings).fault


def described(spectra):
    return [(s.id, round(s.time - EIGHT_O_CLOCK, 3), s.values.tolist()) for s in spectra]


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"time": [EIGHT_O_CLOCK, "2027-01-02T08:00:00.25Z"]}, {}),
        ({"time": EIGHT_O_CLOCK, "period_s": 0.25}, {"period_s": 9}),
        ({"time": EIGHT_O_CLOCK, "more": [[1]]}, {"period_s": 0.25}),
        ({"time": EIGHT_O_CLOCK, "period_s": 0.25, "id": ["a/0", "a/1"]}, {}),
    ],
)
def test_several_scans_each_have_their_id_and_time(fields, settings):
    scans = decode_all({"id": "a", "values": [[1, 2], [3, 4]]} | fields, **settings)
    assert described(scans) == [("a/0", 0, [1, 2]), ("a/1", 0.25, [3, 4])]


def test_binary_and_text_messages_are_cut_into_scans():
    cut = {"format": "uint16", "channels": 2}
    shared = struct.pack("<dQ4H", EIGHT_O_CLOCK, 7, 1, 2, 3, 4)
    scans = decode_all(shared, header=True, period_s=0.5, **cut)
    assert described(scans) == [("7/0", 0, [1, 2]), ("7/1", 0.5, [3, 4])]
    own = struct.pack("<dQ2HdQ2H", EIGHT_O_CLOCK, 7, 1, 2, EIGHT_O_CLOCK + 3, 8, 3, 4)
    assert described(decode_all(own, header="each", **cut)) == [("7", 0, [1, 2]), ("8", 3, [3, 4])]
    lines = decode_all(b"1,5;2\r\n3;4\r\n", format="text", channels=2)
    assert [scan.values.tolist() for scan in lines] == [[1.5, 2], [3, 4]]
    assert "3 numbers are not a whole number of scans of 2" in decode(bytes(6), **cut).fault


@pytest.mark.parametrize("bad", [[1, "2"], [1, [2]], 5, None])
def test_a_bad_scan_is_a_fault_alone(bad):
    scans = decode_all({"id": "a", "values": [[1, 2], bad, [3, 4]]})
    assert [(scan.id, bool(scan.fault)) for scan in scans] == [
        ("a/0", False),
        ("a/1", True),
        ("a/2", False),
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time": [EIGHT_O_CLOCK]}, "time has 1 entries for 2 scans"),
        ({"period_s": -1}, "period_s must be"),
        ({"period_s": "1"}, "period_s must be"),
        ({"axis": [1, [2]]}, "axis must be a list of numbers"),
        ({"ok": False}, "the instrument reports a fault"),
    ],
)
def test_what_is_wrong_with_a_message_is_a_fault_of_each_scan(fields, cause):
    scans = decode_all({"id": "a", "values": [[1, 2], [3, 4]]} | fields)
    assert [(scan.id, cause in scan.fault) for scan in scans] == [("a/0", True), ("a/1", True)]


def test_a_message_has_at_most_1000_scans():
    assert len(decode_all([[1, 2]] * 1000)) == 1000
    refused = decode({"id": "a", "values": [[1, 2]] * 1001})
    assert (refused.id, refused.fault) == ("a", "the message has 1,001 scans: the limit is 1,000")
    assert "the limit is 1,000" in decode(bytes(4004), format="int16", channels=2).fault


def test_a_missing_value_may_be_null_or_not_a_number():
    spectrum = decode(b'{"id": "a,NaN]", "values": [null, 1, NaN, -Infinity]}')
    assert (spectrum.id, np.isnan(spectrum.values).tolist()) == (
        "a,NaN]",
        [True, False, True, True],
    )


@pytest.mark.parametrize(
    ("status", "settings", "sound"),
    [
        (True, {}, True),
        ("OK", {}, True),
        (0, {}, False),
        ({"lamp": True}, {}, False),
        (0.0, {"ok_values": [0]}, True),
        (1, {"ok_values": [0]}, False),
        (False, {"fields": {"ok": None}}, True),
    ],
)
def test_a_scan_needs_the_instruments_own_status_to_be_good(status, settings, sound):
    fault = decode({"ok": status, "values": [1, 2]}, **settings).fault
    assert (fault == "") if sound else ("set fields.ok to null" in fault)


def test_new_fields_with_other_meanings_do_no_harm_or_say_what_to_do():
    harmless = {"dark": "yes", "white": [[1]], "probe": {"a": 1}, "axis_unit": 3, "period_s": "x"}
    assert decode({"values": [1, 2]} | harmless).fault == ""
    assert "set batch to null" in decode({"values": [1, 2], "batch": {"size": 3}}).fault


def test_a_lines_axis_may_be_even_and_gives_way_to_the_spectrums_own():
    line = {"axis": {"first": 900, "last": 1000, "channels": 3}, "axis_unit": "nm"}
    plain = decode([1, 2, 3], **line)
    assert (plain.axis.tolist(), plain.axis_unit) == ([900, 950, 1000], "nm")
    own = decode({"values": [1, 2], "axis": [9000, 8000], "axis_unit": "1/cm"}, **line)
    assert (own.axis.tolist(), own.axis_unit) == ([9000, 8000], "cm-1")
