"""MQTT: each result, and the retained topics that tell a new subscriber how things stand."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from urllib.parse import quote

import msgspec
from msgspec.structs import asdict, replace

from nirstream import __version__
from nirstream.config.schema import LineConfig
from nirstream.formats.payloads.batch_encoder import encode_batch
from nirstream.formats.payloads.result_encoder import encode_result
from nirstream.formats.times import format_time
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.moments import Now
from nirstream.monitor.result import Result
from nirstream.monitor.status import AlarmStatus, LineStatus
from nirstream.service import clock
from nirstream.service.mqtt.publisher import Publisher
from nirstream.service.ports import Output, StatusSource
from nirstream.service.steps import in_steps
from nirstream.store.committed import Committed
from nirstream.store.outbox import Outgoing

# Health is renewed this often, and holds for three such beats. A change goes out sooner.
_BEAT_S = 5
_CHECK_S = 1.0
_GOODBYE_S = 2.0


def encode_results(
    line: str,
    config: LineConfig,
    records: Sequence[Result | BatchRecord],
    first_serial: int,
    now: Now,
) -> list[Outgoing]:
    """One line's results, and the records of its batches, for the outbox."""
    topic, live_until = config.topic(line, "result"), now.steady + config.max_age_s
    return [
        Outgoing(serial, topic, encode_result(record), live_until if record.live else inf)
        if isinstance(record, Result)
        else Outgoing(serial, config.topic(line, "batch"), encode_batch(record), inf)
        for serial, record in enumerate(records, first_serial)
    ]


def daemon_message(daemon_id: str, *, online: bool) -> tuple[str, bytes]:
    content = {"state": "online" if online else "offline", "version": __version__}
    return f"nirstream/_daemon/{daemon_id}", msgspec.json.encode(content)


def health_message(line: LineStatus, daemon_id: str, now: Now) -> bytes:
    request = line.sample_request
    return msgspec.json.encode(
        {
            "status": line.condition,
            "reason": line.condition_reason,
            "analyte_health": line.analyte_health,
            "indicative": line.indicative,
            "state": line.state,
            "sample_request": request and asdict(request) | {"since": format_time(request.since)},
            "daemon": daemon_id,
            "valid_until": format_time((now.wall // _BEAT_S + 3) * _BEAT_S),
        }
    )


def alarm_message(line: str, alarm: AlarmStatus, config: LineConfig) -> tuple[str, bytes]:
    content = {"line": line, **asdict(alarm)}
    for key in ("since", "shelved_until"):
        content[key] = content[key] and format_time(content[key])
    levels = config.topic(line, "alarm"), alarm.alarm, _level(alarm.product), _level(alarm.analyte)
    return "/".join(levels), msgspec.json.encode(content)


class MqttOutput(Output):
    def __init__(self, publisher: Publisher, source: StatusSource, daemon_id: str) -> None:
        self._publisher, self._source, self._daemon_id = publisher, source, daemon_id
        self._closed = False

    def deliver(self, committed: Committed) -> None:
        if committed.outgoing:
            self._publisher.send(committed.outgoing)
        stirred = {logged.line for logged in committed.events}
        if committed.executed:
            stirred.add(committed.executed.line)
        if stirred and not self._closed:
            self._publisher.retain(dict(self._retained(stirred)))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._publisher.run())
            while not self._closed:
                await self._renew()
                self._publisher.keep_place()
                await asyncio.sleep(_CHECK_S)

    async def close(self) -> None:
        self._closed = True
        messages = {}
        for name, config in self._source.config.lines.items():
            line = self._source.line_status(name)
            stopped = replace(
                line,
                condition="failure",
                condition_reason="The daemon has stopped.",
                analyte_health=dict.fromkeys(line.analyte_health, "failure"),
                sample_request=None,
            )
            messages[config.topic(name, "health")] = health_message(
                stopped, self._daemon_id, clock.now()
            )
        self._publisher.retain(
            dict([*messages.items(), daemon_message(self._daemon_id, online=False)])
        )
        await self._publisher.catch_up(_GOODBYE_S, acknowledged=True)
        self._publisher.keep_place()

    async def _renew(self) -> None:
        """Every retained topic. Those that no longer exist are cleared."""
        publisher, online = self._publisher, daemon_message(self._daemon_id, online=True)
        publisher.retain(dict([online]))
        gone = publisher.retained_topics - {online[0]}
        async for line in in_steps(list(self._source.config.lines)):
            if self._closed:
                return
            publisher.retain(messages := dict(self._retained([line])))
            gone.difference_update(messages)
        publisher.retain(dict.fromkeys(gone, b""))

    def _retained(self, lines: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        source = self._source
        for name in source.config.lines.keys() & lines:
            config = source.config.lines[name]
            for alarm in source.alarm_statuses(name, ever_stirred=True):
                yield alarm_message(name, alarm, config)
            health = health_message(source.line_status(name), self._daemon_id, clock.now())
            yield config.topic(name, "health"), health


def _level(name: str) -> str:
    """A broker hangs up on a topic with a wildcard, or a character that is not printable."""
    return (
        "".join(c if c.isprintable() and c not in "/+#" else quote(c, safe="") for c in name) or "_"
    )
