"""Whatever bytes arrive, they give a spectrum, a command or a short reason, and spoil nothing.

NIRSTREAM_EXAMPLES sets how many cases each test tries.
"""

import json
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from random import Random
from types import NoneType

import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given
from hypothesis import strategies as st

from harness.faults.payloads import mutate
from harness.models import plain_spectrum
from harness.properties import repeatable
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder
from nirstream.monitor.commands import EARLIEST, LATEST
from nirstream.store.exports import EXPORTS, Selection, export
from nirstream.store.summaries import summarise

seeded = repeatable(100, suppress_health_check=list(HealthCheck))
DEFAULTS = PayloadSettings()
GOOD = {
    "spectrum": {
        "id": "a",
        "time": START,
        "seq": 1,
        "sample_id": "S",
        "values": [0.2, 0.5, 0.6, 0.7],
    },
    "lab": {"sample_id": "S", "time": START, "values": {"fat": 20.5}, "revision": 1},
    "sample": {"sample_id": "S", "time": START},
    "state": {"belt": "loaded", "product": "", "maintenance": False},
}

finite = st.floats(allow_nan=False, allow_infinity=False)
names = st.text(min_size=1, max_size=200).map(str.strip).filter(bool)
keys = st.sampled_from(
    sorted({"axis", "0", "ok", "batch", "period_s"}.union(*GOOD.values()))
) | st.text(max_size=3)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(keys, inner, max_size=5),
    max_leaves=10,
)


def payloads(kind):
    changed = st.dictionaries(keys, anything, max_size=2).map(lambda change: GOOD[kind] | change)
    return st.one_of(
        st.integers(0).map(lambda seed: mutate(GOOD[kind], Random(seed))),
        (changed | anything).map(lambda content: json.dumps(content).encode()),
        st.binary(max_size=60),
    )


@seeded
@given(
    values=st.lists(finite | st.integers(-(2**53), 2**53), min_size=1, max_size=30),
    id=names,
    seq=st.integers(0, 2**63 - 1),
    ms=st.integers(EARLIEST * 1000, LATEST * 1000 - 1),
    offset_min=st.integers(-1439, 1439),
    extra=st.lists(st.lists(st.text(max_size=5), max_size=2), max_size=2),
    style=st.fixed_dictionaries(
        {"ensure_ascii": st.booleans(), "indent": st.sampled_from([None, 1])}
    ),
)
def test_a_valid_spectrum_is_read_exactly(values, id, seq, ms, offset_min, extra, style):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=ms)
    time = moment.astimezone(timezone(timedelta(minutes=offset_min))).isoformat()
    content = {"extra": extra, "id": id, "seq": seq, "time": time, "values": values}
    [spectrum] = SpectrumDecoder(DEFAULTS).decode(json.dumps(content, **style).encode(), START)
    assert (spectrum.fault, spectrum.id, spectrum.seq, spectrum.time) == ("", id, seq, ms / 1000)
    assert spectrum.values.tolist() == values


@seeded
@given(payloads("spectrum"))
def test_values_that_are_accepted_are_those_that_python_reads(payload):
    spectra = SpectrumDecoder(DEFAULTS).decode(payload, START)
    for index, spectrum in enumerate(spectra):
        if spectrum.fault:
            assert spectrum.values is None
            assert len(spectrum.fault.encode()) < 500
            continue
        document = json.loads(payload, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
        values = document if isinstance(document, list) else document["values"]
        values = values[index] if values and isinstance(values[0], list) else values
        assert all(type(value) in (int, float, NoneType) for value in values)
        expected = np.array(values, float)
        np.testing.assert_array_equal(
            spectrum.values, np.where(np.isinf(expected), np.nan, expected)
        )


@seeded
@given(
    st.builds(
        PayloadSettings,
        format=st.sampled_from(
            ["text", "float32", "float64", "int16", "uint16", "int32", "uint32"]
        ),
        byte_order=st.sampled_from(["little", "big"]),
        header=st.booleans(),
        scale=st.sampled_from([1, 1e-4, 1e4]),
        reversed=st.booleans(),
    ),
    st.binary(max_size=64)
    | st.lists(st.floats(), max_size=6).map(lambda v: struct.pack(f"<dQ{len(v)}d", START, 1, *v))
    | st.text("0123456789.,;-e nainf_\n", max_size=30).map(str.encode),
)
def test_any_bytes_in_any_format_give_values_or_a_fault(line, payload):
    [spectrum] = SpectrumDecoder(line).decode(payload, START)
    assert (spectrum.values is None) == bool(spectrum.fault)


@seeded
@given(
    st.lists(st.integers(0, 2**15 - 1), min_size=1, max_size=30),
    st.sampled_from([("float32", "f"), ("float64", "d"), ("int16", "h"), ("uint32", "I")]),
    st.sampled_from([("little", "<"), ("big", ">")]),
)
def test_packed_values_are_read_exactly(values, kind, order):
    line = PayloadSettings(format=kind[0], byte_order=order[0], header=True)
    payload = struct.pack(f"{order[1]}dQ{len(values)}{kind[1]}", START, 7, *values)
    [spectrum] = SpectrumDecoder(line).decode(payload, START)
    assert (spectrum.time, spectrum.seq, spectrum.values.tolist()) == (START, 7, values)


@pytest.mark.parametrize(
    ("kind", "decode"),
    [
        ("lab", partial(decode_lab, settings=DEFAULTS)),
        ("sample", partial(decode_sample, settings=DEFAULTS, arrival=START, delayed=False)),
        ("state", lambda payload: decode_state(payload, DEFAULTS)[0]),
    ],
)
@seeded
@given(data=st.data())
def test_a_command_that_is_accepted_can_be_read_back_from_the_journal(kind, decode, data):
    with suppress(InputError):
        command = decode(data.draw(payloads(kind)))
        assert msgspec.json.decode(msgspec.json.encode(command), type=type(command)) == command


def _messages(kind):
    return st.tuples(st.just(kind), st.lists(payloads(kind), min_size=1, max_size=3))


@seeded
@given(st.lists(st.sampled_from([*GOOD, "spectrum", "lab"]).flatmap(_messages), max_size=6))
def test_no_message_spoils_the_next_spectrum_the_saved_state_or_an_export(batches):
    rig, spectra = Rig(min_pairs=2), 0
    rig.pair(0.5)
    rig.time = START
    for kind, batch in batches:
        rig.send(kind, *batch)
        if kind == "spectrum":
            spectra += sum(len(SpectrumDecoder(DEFAULTS).decode(each, START)) for each in batch)
    rig.tick()
    line = rig.pipeline.lines["belt"]
    assert len(rig.results()) + line.saved.counts.get("duplicate", 0) == 1 + spectra
    msgspec.json.encode(rig.status)
    for row in (row for row in rig.rows("outbox") if row["topic"].endswith("/result")):
        assert np.isfinite(
            list(json.loads(as_backlog(row["payload"])).get("values", {}).values())
        ).all()
    summarise(rig.db)
    for what in EXPORTS:
        header, rows = export(rig.db, what, Selection())
        assert all(len(row) == len(header) for row in rows)

    rig.restart()
    rig.send("state", GOOD["state"])
    if rig.monitor.state.clock.ahead_s:  # it takes a while to show that it has been put right
        rig.run(60)
    result = rig.scan(values=plain_spectrum(21))
    assert (result["status"], result["values"], result["live"]) == ("ok", {"fat": 21}, True)
