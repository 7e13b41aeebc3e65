"""The retained topics: what a client that subscribes now should know."""

import re
from urllib.parse import quote

import msgspec

from nirstream import __version__
from nirstream.formats.times import format_time
from nirstream.monitor.health import Health
from nirstream.monitor.records import Now
from nirstream.pipeline.running_line import Line
from nirstream.service.snapshot import alarm_statuses

# Health is renewed this often, and holds for three such beats.
_BEAT_S = 5


def daemon_message(daemon_id: str, *, online: bool) -> tuple[str, bytes]:
    content = {"state": "online" if online else "offline", "version": __version__}
    return f"nirstream/_daemon/{daemon_id}", msgspec.json.encode(content)


def health_message(line: Line, health: Health, daemon_id: str, now: Now) -> tuple[str, bytes]:
    content = {
        "status": health.status,
        "reason": health.reason,
        "state": line.monitor.state.conveyor.state,
        "daemon": daemon_id,
        "valid_until": format_time((now.wall // _BEAT_S + 3) * _BEAT_S),
    }
    return line.config.topic(line.name, "health"), msgspec.json.encode(content)


def alarm_messages(line: Line) -> dict[str, bytes]:
    """One for each alarm that has ever been raised or shelved."""
    alarms, messages = line.monitor.alarms, {}
    stirred = (alarm for alarm in alarms if alarm.since or alarm.shelved_until)
    for status in alarm_statuses(alarms, stirred):
        content = {"line": line.name, **msgspec.structs.asdict(status)}
        for key in ("since", "shelved_until"):
            content[key] = content[key] and format_time(content[key])
        levels = [status.alarm, _level(status.product), _level(status.analyte)]
        topic = "/".join([line.config.topic(line.name, "alarm"), *levels])
        messages[topic] = msgspec.json.encode(content)
    return messages


def _level(name: str) -> str:
    return re.sub("[/+#]", lambda match: quote(match[0], safe=""), name) or "_"
