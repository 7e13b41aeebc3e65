"""Messages as a broken instrument, gateway or lab system might send them."""

import json

_ODD = (
    *(b"null", b"true", b"NaN", b"-Infinity", b'""', b'"2"', b"[]", b"{}", b"[[1]]", b"[null]"),
    *(b"0", b"-1", b"-0.0", b"5e-324", b"1e29", b"3.4028235e38", b"1e154", b"1e308", b"1e999"),
    *(b"9223372036854775807", b"18446744073709551615", b"18446744073709551616", b"9" * 5000),
    *(b"946684800", b"4102444799.9999995", b'"0001-01-01T00:00:00+23:59"', b'"2027-03-28 02:30"'),
    *(b'"9999-12-31T23:59:59-23:59"', b'"2027-01-02T08:00:60Z"', b'"empty"', b'"\\u0000"'),
    *(b'"\\ud800"', b'"\xff\xfe"', b'"\\n#/+\\u001b[2J"', b'"%s{0}\'--"', b'"' + b"x" * 300 + b'"'),
    *(b"[" * 1000 + b"]" * 1000, b'{"a":' * 1000 + b"1" + b"}" * 1000, b"[" * 5000),
)
_FIELDS = ["id", "time", "seq", "sample_id", "product", "belt", "axis", "values", "revision"]
_MARK = "\ue000"


def mutate(content, dice):
    """The message with one to three changes, to its fields or to its bytes."""
    content, damage = json.loads(json.dumps(content)), []
    for _ in range(dice.randint(1, 3)):
        if dice.random() < 0.6:
            _change_field(content, dice)
        else:
            damage.append(_change_bytes)
    first, *rest = json.dumps(content).encode().split(json.dumps(_MARK).encode())
    payload = first + b"".join(dice.choice(_ODD) + part for part in rest)
    for change in damage:
        payload = change(payload, dice)
    return payload


def _change_field(content, dice):
    values, way = content.get("values"), dice.randrange(5)
    if way == 0:
        content.pop(dice.choice(_FIELDS), None)
    elif way == 1 and isinstance(values, list) and values:
        values[dice.randrange(len(values))] = _MARK
    elif way == 1 and isinstance(values, dict):
        values[dice.choice([*values, "FAT ", "", _MARK])] = _MARK
    elif way == 2 and isinstance(values, list):
        content[dice.choice(["values", "axis"])] = (values * 2)[
            : dice.randrange(2 * len(values) + 1)
        ]
    else:
        content[dice.choice([*_FIELDS, _MARK])] = _MARK


def _change_bytes(payload, dice):
    at = dice.randint(0, len(payload))
    head, tail = payload[:at], payload[at:]
    return dice.choice(
        [
            head,
            head + tail[dice.randint(1, 8) :],
            head + dice.randbytes(1) + tail[1:],
            head + bytes([dice.choice(b'0123456789-e.,:"[]{}\\')]) + tail,
            head + payload,
            b"\xef\xbb\xbf" + payload,
            payload.decode("latin-1").encode("utf-16"),
        ]
    )
