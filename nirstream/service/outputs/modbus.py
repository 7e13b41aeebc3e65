"""Modbus TCP: each line is a unit, whose registers functions 3 and 4 read alike.

pymodbus decodes and answers the requests. The connections are handled here, because its server
neither tells who is writing nor stops reading from a client that floods it.
"""

import asyncio
import struct
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from ipaddress import ip_address

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusIOException
from pymodbus.framer import FramerSocket
from pymodbus.pdu import PDUexception

from nirstream.config.plc import Modbus
from nirstream.errors import InputError
from nirstream.service.plc import tags
from nirstream.service.plc.clients import Clients, host_of, listen
from nirstream.service.plc.panel import Panel
from nirstream.service.plc.tag_map import LineMap
from nirstream.service.plc.tags import REGISTERS, Tag, TagValue
from nirstream.service.plc.writes import Writes
from nirstream.service.ports import Output
from nirstream.store.plc_writes import Written
from nirstream.store.transaction import StorageError

# The transaction, the protocol, the length of all that follows, the unit and the function.
_HEAD = struct.Struct(">HHHBB")
_MAX_LENGTH = 254

# Read holding and input registers, write one and several, and write and read in one.
_FUNCTIONS = (3, 4, 6, 16, 23)
_FORMATS = {"uint16": ">H", "uint32": ">I", "float32": ">f", "string32": "32s"}


class ModbusOutput(Output):
    def __init__(self, settings: Modbus, panel: Panel, writes: Writes) -> None:
        self._settings, self._panel, self._writes = settings, panel, writes
        self._clients, self._framer = Clients(), FramerSocket(True, None)

    async def open(self) -> None:
        self._socket = listen("modbus", self._settings.host, self._settings.port)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:

            def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                self._clients.admit(writer.transport)
                tasks.create_task(self._serve(reader, writer))

            with closing(await asyncio.start_server(connected, sock=self._socket)):
                await asyncio.Future()

    async def close(self) -> None:
        await self._clients.say_goodbye()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Until the client leaves, or sends what is not Modbus."""
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                head = await reader.readexactly(_HEAD.size)
                _, protocol, length, _, _ = _HEAD.unpack(head)
                if protocol != 0 or not 2 <= length <= _MAX_LENGTH:
                    break
                frame = head + await reader.readexactly(length - 2)
                self._clients.heard(writer.transport)
                async with self._clients.turns.take():
                    writer.write(await self._answer(frame, host_of(writer.transport)))
                await writer.drain()
        self._clients.drop(writer.transport)

    async def _answer(self, frame: bytes, host: str) -> bytes:
        transaction, _, _, unit, function = _HEAD.unpack_from(frame)

        def refusal(code: ExcCodes) -> bytes:
            refused = PDUexception(unit, function, code, transaction_id=transaction)
            return self._framer.buildFrame(refused)

        if function not in _FUNCTIONS:
            return refusal(ExcCodes.ILLEGAL_FUNCTION)
        line = next((line for line in self._panel.lines.values() if line.number == unit), None)
        if line is None or unit > tags.MAX_UNIT:
            return refusal(ExcCodes.GATEWAY_PATH_UNAVIABLE)
        try:
            _, request = self._framer.handleFrame(frame, 0, 0)
        except ModbusIOException:
            return refusal(ExcCodes.ILLEGAL_VALUE)
        assert request
        read, write = partial(self._read, line), partial(self._write, line, host)
        return self._framer.buildFrame(await request.build_response(read, write))

    async def _read(
        self, line: LineMap, _unit: int, _function: int, address: int, count: int
    ) -> list[int] | ExcCodes:
        """All from one reading. A register without a tag holds 0."""
        if address + count > tags.END_OF_REGISTERS:
            return ExcCodes.ILLEGAL_ADDRESS
        reading, written = self._panel.read(line.name), self._writes.last(line.name)
        placed = [(tag.offset, tag, reading.values[tag.name]) for tag in tags.LINE_TAGS]
        placed += [(t.offset, t, written.get(t.name, t.blank)) for t in tags.WRITABLE_TAGS]
        for label, analyte in line.analytes.items():
            if analyte.number <= tags.MAX_ANALYTE_NUMBER:
                start, values = (
                    tags.analyte_register(analyte.number),
                    reading.analytes[label].values,
                )
                placed += [(start + t.offset, t, values[t.name]) for t in tags.ANALYTE_TAGS]
        registers: dict[int, int] = {}
        for first, tag, value in placed:
            if address - REGISTERS[tag.type] < first < address + count:
                registers.update(enumerate(self._encode(tag, value), first))
        return [registers.get(each, 0) for each in range(address, address + count)]

    async def _write(
        self,
        line: LineMap,
        host: str,
        _unit: int,
        _function: int,
        address: int,
        words: Sequence[int],
    ) -> ExcCodes | None:
        by = f"Modbus client {host}"
        if not (host and any(ip_address(host) in net for net in self._settings.write_from)):
            self._writes.note_refusal(by, "it is not in modbus.write_from")
            return ExcCodes.ILLEGAL_FUNCTION
        try:
            if (values := self._written_tags(address, words)) is None:
                self._writes.note_refusal(by, f"no whole tags to write lie at {address}")
                return ExcCodes.ILLEGAL_ADDRESS
            self._writes.carry_out(line, values, by)
        except (InputError, UnicodeDecodeError) as error:
            self._writes.note_refusal(by, error)
            return ExcCodes.ILLEGAL_VALUE
        except StorageError:
            return ExcCodes.DEVICE_FAILURE
        return None

    def _written_tags(self, address: int, words: Sequence[int]) -> Written | None:
        """None unless each register belongs to a writable tag. Only text may end early."""
        values: dict[str, int | str] = {}
        for tag in tags.WRITABLE_TAGS:
            if words and tag.offset == address:
                size = REGISTERS[tag.type]
                if len(words) < size and tag.type != "string32":
                    return None
                values[tag.name] = self._decode(tag, words[:size])
                address, words = address + size, words[size:]
        return None if words else values

    def _encode(self, tag: Tag, value: TagValue) -> Sequence[int]:
        packed = struct.pack(
            _FORMATS[tag.type], value.encode() if isinstance(value, str) else value
        )
        return self._in_order(tag, struct.unpack(f">{REGISTERS[tag.type]}H", packed))

    def _decode(self, tag: Tag, words: Sequence[int]) -> int | str:
        packed = struct.pack(f">{len(words)}H", *self._in_order(tag, words))
        if tag.type == "string32":
            return packed.partition(b"\0")[0].decode()
        return int.from_bytes(packed)

    def _in_order(self, tag: Tag, words: Sequence[int]) -> Sequence[int]:
        swapped = self._settings.word_order == "low_first" and tag.type != "string32"
        return words[::-1] if swapped else words
