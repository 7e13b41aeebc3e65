"""The blocks of a JCAMP-DX file, each a set of records of the form `##LABEL= value`."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from nirstream.errors import InputError
from nirstream.formats.tables.numbers import read_number

# Values by label. A label is in capitals, without the spaces, _, - and / that do not count.
Block: TypeAlias = dict[str, str]

DATA_LABELS = ("XYDATA", "XYPOINTS")

_START = re.compile(r"(?:\s*+\$\$.*+)*+\s*+##")
_TELLING = re.compile(r"(?i)##\s*(?:JCAMP[ _-]?DX|XY[ _-]?(?:DATA|POINTS)|PEAK[ _-]?TABLE)\s*=")
_RECORD = re.compile(r"^[ \t]*##", re.MULTILINE)
_COMMENT = re.compile(r"\$\$.*")
_SHARED = ("XUNITS", "YUNITS", "XFACTOR", "YFACTOR")


def is_jcamp(text: str) -> bool:
    """Other exports also start their comments with ##."""
    return bool(_START.match(text) and _TELLING.search(text))


def read_blocks(text: str) -> Iterator[Block]:
    """Blocks may follow each other, or lie inside one that links them."""
    text = _COMMENT.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    block: Block = {}
    shared: Block = {}
    promised, found = 0.0, 0
    for record in _RECORD.split(text)[1:]:
        name, _, value = record.partition("=")
        label = re.sub(r"[\s_/-]", "", name).upper()
        if label == "END" or (label == "TITLE" and label in block):
            if "BLOCKS" in block and not any(data in block for data in DATA_LABELS):
                shared = {key: block[key] for key in _SHARED if key in block}
                promised += number(block, "BLOCKS") or 0
            elif block:
                found += 1
                yield shared | block
            block = {}
        if label in DATA_LABELS and label in block:
            raise InputError("a block holds two tables of values. Give each its own ##TITLE")
        if label != "END":
            block[label] = value.strip()
    if block and not text.endswith("\n"):
        raise InputError("the file is cut short: it has no ##END")
    if block:
        yield shared | block
    # Some programs count the linking block too.
    if found + bool(block) < promised and len(re.findall(r"(?i)##\s*END", text)) <= found:
        raise InputError(f"the file is cut short: it has {found} of its {promised:g} blocks")


def number(block: Block, label: str) -> float | None:
    """None if the record is absent or empty."""
    if not (text := block.get(label, "")):
        return None
    if (value := read_number(text)) is None:
        raise InputError(f"##{label} is {text[:40]!r}, which is not a number")
    return value[0]
