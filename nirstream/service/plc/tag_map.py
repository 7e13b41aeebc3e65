"""The stored addresses, arranged by line, and as the tables that `nirstream tags` prints."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nirstream.service.plc import tags
from nirstream.store.addresses import Address


@dataclass(frozen=True, eq=False)
class LineMap:
    """All that a line has ever had. `analytes` is by label, and `products` by code.

    A label is the analyte's name, and its unit too if the line has had the name in another.
    """

    name: str
    number: int
    analytes: dict[str, Address] = field(default_factory=dict)
    products: dict[int, Address] = field(default_factory=dict)

    def product_code(self, name: str) -> int:
        wanted = Address(self.name, "product", 0, name).identity
        return next((code for code, each in self.products.items() if each.identity == wanted), 0)


class TagRow(NamedTuple):
    """The Modbus columns are None for what lies past the limits of Modbus."""

    line: str
    analyte: str
    tag: str
    type: str
    modbus_unit: int | None
    modbus_address: int | None
    opcua_node: str


class CodeRow(NamedTuple):
    """`line` is empty where a code is the same on all lines. For `alarms` the code is a bit."""

    line: str
    tag: str
    code: int
    meaning: str


def map_lines(addresses: Iterable[Address]) -> dict[str, LineMap]:
    lines: dict[str, LineMap] = {}
    for address in (each for each in addresses if each.name):
        if address.kind == "line":
            lines[address.line] = LineMap(address.line, address.number)
        elif address.kind == "product":
            lines[address.line].products[address.number] = address
        else:
            analytes, label = lines[address.line].analytes, address.name
            while label.casefold() in map(str.casefold, analytes):
                label += f" ({address.unit or 'no unit'})"
            analytes[label] = address
    return lines


def tag_rows(addresses: Iterable[Address], in_use: Collection[Address]) -> Iterator[TagRow]:
    lines = map_lines(addresses)
    for line in (lines[address.line] for address in in_use if address.kind == "line"):
        on_modbus = line.number <= tags.MAX_UNIT
        for tag in (*tags.LINE_TAGS, *tags.WRITABLE_TAGS):
            yield _row(line, "", tag, 0 if on_modbus else None)
        for label, analyte in line.analytes.items():
            if analyte in in_use:
                fits = on_modbus and analyte.number <= tags.MAX_ANALYTE_NUMBER
                start = tags.analyte_register(analyte.number) if fits else None
                yield from (_row(line, label, tag, start) for tag in tags.ANALYTE_TAGS)


def code_rows(in_use: Iterable[Address]) -> Iterator[CodeRow]:
    for address in in_use:
        if address.kind == "product":
            yield CodeRow(address.line, "product", address.number, address.name)
    yield from (CodeRow("", "health", code, name) for name, code in tags.HEALTH_CODES.items())
    yield from (CodeRow("", "state", code, name) for name, code in tags.STATE_CODES.items())
    yield from (CodeRow("", "sample_request", n, name) for name, n in tags.REQUEST_CODES.items())
    yield from (CodeRow("", "alarms", bit, name) for name, bit in tags.ALARM_BITS.items())


def _row(line: LineMap, analyte: str, tag: tags.Tag, start: int | None) -> TagRow:
    name = tags.node_name(filter(None, (line.name, analyte, tag.name)))
    return TagRow(
        line=line.name,
        analyte=analyte,
        tag=tag.name,
        type=tag.type,
        modbus_unit=None if start is None else line.number,
        modbus_address=None if start is None else start + tag.offset,
        opcua_node=f"ns={tags.OPCUA_NAMESPACE};s={name}",
    )
