"""The output itself: it keeps the nodes up to date, and turns writes into commands."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from asyncua import ua
from asyncua.crypto.permission_rules import User

from nirstream.config.plc import OpcUa
from nirstream.errors import InputError
from nirstream.service.outputs.opcua.nodes import Nodes
from nirstream.service.outputs.opcua.security import Logins, load_identity
from nirstream.service.outputs.opcua.server import MIN_INTERVAL_S, PlantServer
from nirstream.service.plc.clients import listen
from nirstream.service.plc.panel import Panel
from nirstream.service.plc.tag_map import LineMap
from nirstream.service.plc.tags import REGISTERS, Tag
from nirstream.service.plc.turns import Turns
from nirstream.service.plc.writes import Writes
from nirstream.service.ports import Output
from nirstream.store.transaction import StorageError

log = logging.getLogger(__name__)


class OpcUaOutput(Output):
    """A line's nodes are refreshed for each read, and all the time once one is subscribed to."""

    def __init__(self, settings: OpcUa, state_dir: Path, panel: Panel, writes: Writes) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # any client could fill the log
        self._settings, self._panel, self._writes = settings, panel, writes
        self._identity, self._logins = load_identity(settings, state_dir), Logins(settings)
        self._server = PlantServer(self._logins, self)
        any_writer = any(user.write for user in settings.users.values())
        self._nodes = Nodes(self._server, any_writer=any_writer)
        self._added: dict[str, LineMap] = {}
        self._subscribed: set[str] = set()

    async def open(self) -> None:
        self._socket = listen("opcua", self._settings.host, self._settings.port)
        await self._server.set_up(self._settings, self._identity)
        await self._nodes.add_types()
        log.info("the OPC UA certificate has the thumbprint %s", self._identity.thumbprint)

    async def run(self) -> None:
        await self._add_nodes()
        turns = Turns()  # of its own, so that no flood of requests delays a change of status
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._server.serve(self._socket))
            while True:
                await asyncio.sleep(MIN_INTERVAL_S)
                await self._add_nodes()
                for line in list(self._subscribed):
                    async with turns.take():
                        await self._show(line)

    async def close(self) -> None:
        await self._server.clients.say_goodbye()

    async def refresh(self, nodes: Iterable[ua.NodeId], *, from_now_on: bool = False) -> None:
        lines = {self._nodes.lines[node] for node in nodes if node in self._nodes.lines}
        for line in lines:
            await self._show(line)
        if from_now_on:
            self._subscribed |= lines

    async def write(self, user: User, items: Sequence[ua.WriteValue]) -> list[int]:
        """All that a request writes to one line counts as one write."""
        by = f"OPC UA user {user.name}" if user.name else "an anonymous OPC UA client"
        if not self._logins.may_write(user):
            self._writes.note_refusal(by, "it is not among the opcua.users that may write")
            return [ua.StatusCodes.BadUserAccessDenied] * len(items)
        codes: dict[int, int] = {}
        values: dict[str, dict[str, int | str]] = defaultdict(dict)
        for i, item in enumerate(items):
            tag = self._nodes.writable.get(item.NodeId)
            if not tag or item.AttributeId != ua.AttributeIds.Value or item.IndexRange:
                codes[i] = ua.StatusCodes.BadNotWritable
            elif (value := _value_for(tag, item.Value)) is None:
                codes[i] = ua.StatusCodes.BadTypeMismatch
            else:
                values[self._nodes.lines[item.NodeId]][tag.name] = value
        outcomes = {line: self._carry_out(line, each, by) for line, each in values.items()}
        return [
            codes[i] if i in codes else outcomes[self._nodes.lines[item.NodeId]]
            for i, item in enumerate(items)
        ]

    def _carry_out(self, line: str, values: dict[str, int | str], by: str) -> int:
        try:
            self._writes.carry_out(self._panel.lines[line], values, by)
        except InputError as error:
            self._writes.note_refusal(by, error)
            return ua.StatusCodes.BadOutOfRange
        except StorageError:
            return ua.StatusCodes.BadResourceUnavailable
        return ua.StatusCodes.Good

    async def _add_nodes(self) -> None:
        for name, line in self._panel.lines.items():
            if line is not self._added.get(name):
                self._added[name] = line
                await self._nodes.add(line)
                await asyncio.sleep(0)

    async def _show(self, line: str) -> None:
        await self._nodes.show(line, self._panel.read(line), self._writes.last(line))


def _value_for(tag: Tag, written: ua.DataValue) -> int | str | None:
    """None unless it is Good and fits the tag. A whole number of any type will do, or a Boolean."""
    if written.Value is None or (written.StatusCode and not written.StatusCode.is_good()):
        return None
    value = written.Value.Value
    if tag.type == "string32":
        is_text = written.Value.VariantType == ua.VariantType.String and not written.Value.is_array
        return (value or "") if is_text else None
    fits = isinstance(value, int) and 0 <= value < 1 << 16 * REGISTERS[tag.type]
    return int(value) if fits else None
