"""Lab values, sample events and signals in a gateway's own JSON."""

import json

import pytest

from harness.rig import START
from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.monitor.commands import LabSample

EIGHT = "2027-01-02T08:00:00Z"


def encoded(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


@pytest.mark.parametrize(
    ("names", "content"),
    [
        ({"values": "d.results"}, {"d": {"results": {"fat": 22.5}}}),
        ({"values": {"fat": "d.FAT", "salt": "d.NACL"}}, {"d": {"FAT": 22.5, "TEMP": 4}}),
        ({"values": "r", "analyte": "test"}, {"r": [{"test": "fat", "value": 22.5}]}),
        ({"analyte": "test", "value": "result"}, {"test": "fat", "result": 22.5}),
    ],
)
def test_lab_values_are_found_by_their_field_names(names, content):
    settings = PayloadSettings(lab_fields=names | {"sample_id": "meta.no", "time": "meta.at"})
    payload = encoded(content | {"meta": {"no": 17, "at": EIGHT}})
    assert decode_lab(payload, settings) == LabSample({"fat": 22.5}, "17", START)


def test_a_date_alone_is_the_whole_local_day():
    settings = PayloadSettings(time_zone="Europe/Berlin")
    sample = decode_lab(encoded({"time": "2027-10-31", "values": {"fat": 1}}), settings)
    assert (sample.time % 86400, sample.precision_s) == (22 * 3600, 25 * 3600)


def test_a_sample_event_has_field_names_of_its_own():
    settings = PayloadSettings(sample_fields={"sample_id": "cup", "start": "t0", "end": "t1"})
    mark = decode_sample(encoded({"cup": "C4", "t0": EIGHT, "t1": START + 60}), settings, 0, True)
    assert (mark.sample_id, mark.time, mark.end) == ("C4", START, START + 60)
    with pytest.raises(InputError, match="time is unknown"):
        decode_sample(encoded({"cup": "C4"}), settings, START, True)


@pytest.mark.parametrize(
    ("names", "content", "expected"),
    [
        ({}, b"1", {"belt": "loaded"}),
        ({}, b" 0\n", {"belt": "empty"}),
        ({}, b"false", {"belt": "empty"}),
        ({}, b"", {}),
        ({"bare": "maintenance"}, b"1", {"maintenance": True}),
        ({"bare": "product"}, b'"Lean beef"', {"product": "Lean beef"}),
        (
            {"belt": "d.Run", "product": "d.Recipe"},
            {"d": {"Run": True, "Recipe": 12}},
            {"belt": "loaded", "product": "12"},
        ),
    ],
)
def test_signals_come_bare_or_by_their_field_names(names, content, expected):
    state, faults = decode_state(encoded(content), PayloadSettings(state_fields=names))
    signals = {name: getattr(state, name) for name in ("belt", "product", "maintenance")}
    assert ({k: v for k, v in signals.items() if v is not None}, faults) == (expected, {})


def test_a_bare_word_that_is_no_signal_is_refused():
    assert "loaded or empty" in decode_state(b"2", PayloadSettings())[1][""]
