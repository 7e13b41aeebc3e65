"""The tags as nodes: an object for each line, with one for each of its analytes."""

import math
from collections.abc import Iterator
from datetime import UTC
from typing import NamedTuple

from asyncua import Node, Server, ua

from nirstream.monitor.health import USABLE, HealthStatus
from nirstream.service.plc import tags
from nirstream.service.plc.panel import AnalyteReading, LineReading
from nirstream.service.plc.tag_map import LineMap
from nirstream.service.plc.tags import Tag, TagValue
from nirstream.store.addresses import UNIT_TO_COME
from nirstream.store.plc_writes import Written

_OWN_URI, _DI_URI = "urn:nirstream", "http://opcfoundation.org/UA/DI/"
_UNITS_URI = "http://www.opcfoundation.org/UA/units/un/cefact"
_DI = tags.OPCUA_NAMESPACE + 1
_DEVICE_HEALTH_TYPE = ua.NodeId(ua.Int32(6244), ua.Int16(_DI))

# DI's names for the statuses of NE 107, in the order of their numbers.
_DEVICE_HEALTH: dict[HealthStatus, str] = {
    "good": "NORMAL",
    "failure": "FAILURE",
    "function_check": "CHECK_FUNCTION",
    "out_of_specification": "OFF_SPEC",
    "maintenance_required": "MAINTENANCE_REQUIRED",
}
_STATUS_CODES: dict[HealthStatus, int] = {
    "good": ua.StatusCodes.Good,
    "maintenance_required": ua.StatusCodes.Good,
    "out_of_specification": ua.StatusCodes.UncertainSensorNotAccurate,
    "function_check": ua.StatusCodes.BadOutOfService,
    "failure": ua.StatusCodes.BadDeviceFailure,
}
_TYPES = {
    "uint16": ua.VariantType.UInt16,
    "uint32": ua.VariantType.UInt32,
    "float32": ua.VariantType.Float,
    "string32": ua.VariantType.String,
}

# A unit's id is its UNECE code read as a number, or -1 if it has none here.
_UNIT_IDS = {"%": int.from_bytes(b"P1")}


class _Shown(NamedTuple):
    """What a node holds. Without a `time` of its own, it dates from when it changed."""

    value: TagValue | None
    type: ua.VariantType
    status: int = ua.StatusCodes.Good
    time: float | None = None


class Nodes:
    """`lines` has the line of each node, and `writable` the tag of those that can be written."""

    def __init__(self, server: Server, *, any_writer: bool) -> None:
        self.lines: dict[ua.NodeId, str] = {}
        self.writable: dict[ua.NodeId, Tag] = {}
        self._server, self._any_writer = server, any_writer
        self._ids: dict[tuple[str, ...], ua.NodeId] = {}
        self._shown: dict[tuple[str, ...], _Shown] = {}

    async def add_types(self) -> None:
        for uri in (_OWN_URI, _DI_URI):
            await self._server.register_namespace(uri)
        name = ua.QualifiedName("DeviceHealthEnumeration", _DI)
        health = await self._server.nodes.enum_data_type.add_data_type(_DEVICE_HEALTH_TYPE, name)
        texts = [ua.LocalizedText(text) for text in _DEVICE_HEALTH.values()]
        await health.add_property(ua.NodeId(ua.Int32(6450), ua.Int16(_DI)), "0:EnumStrings", texts)

    async def add(self, line: LineMap) -> None:
        """Whatever the line does not have yet."""
        if (line.name, "") not in self._ids:
            parent = await self._add_object(self._server.nodes.objects, line.name)
            for tag in (*tags.LINE_TAGS, *tags.WRITABLE_TAGS):
                await self._add_tag(parent, (line.name, tag.name), tag)
            await parent.add_variable(
                self._new_id(line.name, "DeviceHealth"),
                ua.QualifiedName("DeviceHealth", _DI),
                ua.Variant(1, ua.VariantType.Int32),
                datatype=_DEVICE_HEALTH_TYPE,
            )
        for label, analyte in line.analytes.items():
            if (line.name, label, "") not in self._ids:
                parent = self._server.get_node(self._ids[line.name, ""])
                parent = await self._add_object(parent, line.name, label)
                for tag in tags.ANALYTE_TAGS:
                    await self._add_tag(parent, (line.name, label, tag.name), tag)
            for tag in tags.ANALYTE_TAGS if analyte.unit not in ("", UNIT_TO_COME) else ():
                if tag.type == "float32" and (line.name, label, tag.name, "unit") not in self._ids:
                    await self._add_unit((line.name, label, tag.name), analyte.unit)

    async def show(self, line: str, reading: LineReading, written: Written) -> None:
        """Nothing in here gives up the loop, so no client sees a part of it."""
        now = ua.DateTime.now(UTC)
        for steps, shown in _contents(line, reading, written):
            if steps in self._ids and shown != self._shown.get(steps):
                self._shown[steps] = shown
                kind = ua.VariantType.Null if shown.value is None else shown.type
                value = ua.DataValue(
                    ua.Variant(shown.value, kind),
                    StatusCode=ua.StatusCode(ua.UInt32(shown.status)),
                    SourceTimestamp=ua.DateTime.fromtimestamp(shown.time, UTC)
                    if shown.time
                    else now,
                    ServerTimestamp=now,
                )
                await self._server.write_attribute_value(self._ids[steps], value)

    def _new_id(self, *steps: str) -> ua.NodeId:
        id = ua.NodeId(ua.String(tags.node_name(steps)), ua.Int16(tags.OPCUA_NAMESPACE))
        self._ids[steps], self.lines[id] = id, steps[0]
        return id

    async def _add_object(self, parent: Node, *steps: str) -> Node:
        """Its id ends in a slash, since an analyte may have the name of one of its line's tags."""
        return await parent.add_object(self._new_id(*steps, ""), _browse_name(steps[-1]))

    async def _add_tag(self, parent: Node, steps: tuple[str, ...], tag: Tag) -> None:
        id, blank = self._new_id(*steps), ua.Variant(tag.blank, _TYPES[tag.type])
        node = await parent.add_variable(id, _browse_name(tag.name), blank)
        description = ua.DataValue(ua.Variant(ua.LocalizedText(tag.description)))
        await node.write_attribute(ua.AttributeIds.Description, description)
        if tag in tags.WRITABLE_TAGS:
            self.writable[id] = tag
            await node.set_writable(self._any_writer)

    async def _add_unit(self, steps: tuple[str, ...], unit: str) -> None:
        node, text = self._server.get_node(self._ids[steps]), ua.LocalizedText(unit)
        units = ua.EUInformation(_UNITS_URI, ua.Int32(_UNIT_IDS.get(unit, -1)), text, text)
        await node.add_property(self._new_id(*steps, "unit"), "0:EngineeringUnits", units)


def _browse_name(name: str) -> ua.QualifiedName:
    return ua.QualifiedName(name, tags.OPCUA_NAMESPACE)


def _contents(
    line: str, reading: LineReading, written: Written
) -> Iterator[tuple[tuple[str, ...], _Shown]]:
    for tag in tags.LINE_TAGS:
        yield (line, tag.name), _Shown(reading.values[tag.name], _TYPES[tag.type])
    for tag in tags.WRITABLE_TAGS:
        yield (line, tag.name), _Shown(written.get(tag.name, tag.blank), _TYPES[tag.type])
    number = list(_DEVICE_HEALTH).index(reading.health)
    yield (line, "DeviceHealth"), _Shown(number, ua.VariantType.Int32)
    for label, analyte in reading.analytes.items():
        for tag in tags.ANALYTE_TAGS:
            yield (line, label, tag.name), _analyte_content(tag, analyte)


def _analyte_content(tag: Tag, analyte: AnalyteReading) -> _Shown:
    """A number has the status of its verdict. What tells of it is Good, as Bad has no value."""
    value, kind = analyte.values[tag.name], _TYPES[tag.type]
    if not isinstance(value, float):
        return _Shown(value, kind)
    status, time = _STATUS_CODES[analyte.health], analyte.time
    if tag.name == "last_usable":
        time = analyte.last_usable_time
        if analyte.health not in USABLE:
            status = ua.StatusCodes.UncertainLastUsableValue
    if ua.StatusCode(ua.UInt32(status)).is_bad():
        return _Shown(None, kind, status)
    if math.isnan(value):
        return _Shown(None, kind, ua.StatusCodes.BadWaitingForInitialData)
    return _Shown(value, kind, status, time)
