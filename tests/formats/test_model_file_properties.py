"""A model file is either refused with one message, or is a model that a line can run.

NIRSTREAM_EXAMPLES sets how many cases each test tries.
"""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given
from hypothesis import strategies as st
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum
from harness.properties import repeatable
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.formats.model_file import decode_model, encode_model
from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.model.analyte import Curve
from nirstream.model.head import Head
from nirstream.model.leverage import Leverage
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay
from nirstream.model.term import Term

seeded = repeatable(100, suppress_health_check=list(HealthCheck))


def _with_every_part():
    model = plain_model()
    [fat] = model.analytes
    pretreatments = (
        Pretreatment(scatter="snv", detrend=1, savgol=SavitzkyGolay(3, 2, 1)),
        Pretreatment(ranges=((1100, 1300),), scatter="msc", reference=(0.5, 0.6, 0.8)),
    )
    terms = [Term(pretreatment=p, channels=(1, 2), coefficients=(1.0, -1.0)) for p in pretreatments]
    curve = Curve(centre=25, quadratic=0.01, low=10, high=40)
    parts = (fat.score.scaled(0.01, 0),)
    head = Head(
        share=0.5,
        value_scale=0.1,
        inputs=parts,
        trend=fat.score,
        centres=((2, 0.2),),
        weights=(1,),
        reach=1,
    )
    leverage = Leverage(probes=parts, gauges=parts, limit=2)
    whole = replace(fat, terms=(*fat.terms, *terms), curve=curve, head=head, leverage=leverage)
    return replace(model, analytes=(whole,))


def _places(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from _places(node[key], (*path, key))


FILE = encode_model(_with_every_part())
REMOVE, REPEAT = "(remove)", "(repeat)"
odd = st.sampled_from(
    [
        *(REMOVE, REPEAT, None, True, [], {}, [[]], "", "msc", "snv", "none", "reflectance"),
        *(0, -1, 1, 2, 3, 4, 201, 2**31, 2**63, -(2**63), 10**30),
        *(5e-324, 1e-300, 1e-160, 1e38, 1e160, 1e300, 1.7e308, -1.7e308),
    ]
)
changes = st.tuples(
    st.sampled_from(list(_places(json.loads(FILE)))), odd | st.floats() | st.text(max_size=70)
)


def changed(edits):
    document = json.loads(FILE)
    for (*way, key), value in edits:
        if (*way, key) in _places(document):
            node = document
            for step in way:
                node = node[step]
            if value == REMOVE:
                del node[key]
            elif value == REPEAT and isinstance(node, list):
                node.append(node[key])
            else:
                node[key] = value
    return json.dumps(document).encode()


def read(content):
    """The model, or None if it is refused with a message that names the file."""
    try:
        return decode_model(content, "fat.json")
    except InputError as error:
        message = str(error)
    assert message.startswith("fat.json: ")
    assert len(message) < 500
    return None


def test_every_half_written_file_is_refused():
    assert read(FILE)
    for end in range(len(FILE)):
        with pytest.raises(InputError, match="not a valid nirstream model"):
            decode_model(FILE[:end], "fat.json")


@seeded
@given(st.integers(0, len(FILE) - 1), st.binary(max_size=2))
def test_damaged_bytes_are_refused_or_give_a_model_that_keeps_its_id(at, damage):
    if model := read(FILE[:at] + damage + FILE[at + 1 :]):
        assert read(encode_model(model)).id == model.id
        assert (model.id == read(FILE).id) == (encode_model(model) == encode_model(read(FILE)))


@seeded
@given(st.lists(changes, min_size=1, max_size=2))
def test_a_model_that_is_accepted_scores_pairs_and_survives_a_restart(edits):
    if not (model := read(changed(edits))):
        return
    assert not np.isinf(model.predict(np.resize(plain_spectrum(), len(model.axis)))).any()
    rig = Rig(model, min_pairs=2)
    for n in range(12):
        rig.time += 10
        rig.scan(20 + n, sample_id=f"S{n}", outlier=n > 2)
        if n < 3:
            rig.lab(20 - n, model.names[0], sample_id=f"S{n}")
    rig.tick()
    msgspec.json.encode(rig.status)
    for row in rig.rows("outbox"):
        as_backlog(row["payload"])
    rig.restart()
    assert rig.scan()["model"] == model.id
