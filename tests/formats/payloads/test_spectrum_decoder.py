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
        ({"values": [1, None]}, "list of numbers"),
        ({"values": [1, "2"]}, "list of numbers"),
        ({"values": [1, True]}, "list of numbers"),
        ({"values": [[1], [2]]}, "not of lists"),
        ({"values": [1, float("inf")]}, "Infinity"),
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
        decoded.append(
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
