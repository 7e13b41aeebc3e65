"""The tags, with their places and codes. Plants build on each of these, so none may ever move."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, get_args

from nirstream.monitor.alarms.kinds import AlarmName
from nirstream.monitor.health import STATUSES
from nirstream.monitor.result import BELT_STATES
from nirstream.monitor.status import RequestReason

TagType: TypeAlias = Literal["uint16", "uint32", "float32", "string32"]
TagValue: TypeAlias = int | float | str

REGISTERS: dict[TagType, int] = {"uint16": 1, "uint32": 2, "float32": 2, "string32": 16}


class Tag(NamedTuple):
    """`offset` is its first register, counted from the start of its line or analyte."""

    name: str
    type: TagType
    offset: int
    description: str

    @property
    def blank(self) -> int | str:
        return "" if self.type == "string32" else 0


LINE_TAGS = (
    Tag("heartbeat", "uint16", 0, "Counts the seconds"),
    Tag("health", "uint16", 1, "The worst health of the line's numbers"),
    Tag("state", "uint16", 2, "What is on the belt"),
    Tag("product", "uint16", 3, "The code of the product that was last scored"),
    Tag("results", "uint16", 4, "Counts the results that have values"),
    Tag("sample_request", "uint16", 5, "Why the line asks for a lab sample, or 0 if it does not"),
    Tag("alarms", "uint32", 6, "A bit for each alarm that is raised and not shelved"),
    Tag("product_name", "string32", 9100, "The name of the product that was last scored"),
    Tag("batch", "string32", 9120, "The name of the batch that is running"),
)
ANALYTE_TAGS = (
    Tag("value", "float32", 0, "The latest prediction"),
    Tag("usable", "uint16", 2, "1 if the plant may act on the value, and else 0"),
    Tag("health", "uint16", 3, "How far the value can be trusted"),
    Tag("smoothed", "float32", 4, "The running average of the predictions"),
    Tag("interval", "float32", 6, "Half the width of the value's 95% interval"),
    Tag("last_usable", "float32", 8, "The latest value of this product that was usable"),
    Tag("age_s", "uint16", 10, "Seconds since the latest prediction"),
    Tag("last_usable_age_s", "uint16", 11, "Seconds since the latest usable prediction"),
)

# They lie side by side, so that one request can write them all.
WRITABLE_TAGS = (
    Tag("set_product", "uint16", 9000, "The product, by its code"),
    Tag("set_maintenance", "uint16", 9001, "1 during maintenance, and else 0"),
    Tag("take_sample", "uint32", 9002, "The number of a sample that is taken now"),
    Tag("set_batch", "uint32", 9004, "The number of the batch, or 0 to end it"),
    Tag("set_belt", "uint16", 9006, "1 while the belt is loaded, and 0 while it is empty"),
    Tag("set_product_name", "string32", 9007, "The product, by its name"),
    Tag("take_sample_id", "string32", 9023, "The id of a sample that is taken now"),
    Tag("set_batch_name", "string32", 9039, "The name of the batch, or no text to end it"),
    Tag("set_standard", "uint16", 9055, "The number of the standard being scanned, or 0 for none"),
    Tag("set_standard_name", "string32", 9056, "Its name, or no text for none"),
)

# The analytes follow the line's own tags, so that one request can read both.
_FIRST_ANALYTE, _ANALYTE_SIZE = 10, 12
MAX_ANALYTE_NUMBER = (WRITABLE_TAGS[0].offset - _FIRST_ANALYTE) // _ANALYTE_SIZE
MAX_UNIT = 247
END_OF_REGISTERS = 9200

# No code is 0, so that a PLC's memory says nothing good before it has been filled.
HEALTH_CODES = {status: code for code, status in enumerate(STATUSES, 1)}
STATE_CODES = {state: code for code, state in enumerate(BELT_STATES, 1)}
REQUEST_CODES = {reason: code for code, reason in enumerate(get_args(RequestReason), 1)}
ALARM_BITS: dict[AlarmName, int] = {name: bit for bit, name in enumerate(get_args(AlarmName))}

OPCUA_NAMESPACE = 2


def analyte_register(number: int) -> int:
    """Where the tags of the line's analyte of this number, from 1, begin."""
    return _FIRST_ANALYTE + _ANALYTE_SIZE * (number - 1)


def node_name(steps: Iterable[str]) -> str:
    """`belt1/fat/value`. A semicolon would end a node id that is written as text."""
    return "/".join(re.sub("[%/;]", lambda found: f"%{ord(found[0]):02X}", step) for step in steps)
