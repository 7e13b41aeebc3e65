"""Where the spectra go."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import NamedTuple

from pydantic import ValidationError

from nirstream.config.schema import Config
from nirstream.errors import InputError
from nirstream.service.mqtt.broker import Broker


class Destination(NamedTuple):
    broker: Broker
    topic: str

    @property
    def record_name(self) -> str:
        """Each has a record of its own of what was sent."""
        return f"sent-{blake2b(str(self).encode(), digest_size=8).hexdigest()}.db"

    def __str__(self) -> str:
        return f"{self.topic} at {self.broker}"


def find_destination(mqtt: Mapping[str, object], line: str, topic: str | None) -> Destination:
    """By the rules of the daemon's configuration, whose section of that name `mqtt` is."""
    settings = {"model": "unread", "topics": {"spectrum": topic} if topic else {}}
    try:
        config = Config.model_validate({"mqtt": mqtt, "lines": {line: settings}})
    except ValidationError as error:
        mistake = error.errors()[0]["msg"].removeprefix("Value error, ")
        hint = mistake.replace("set tls", "give --tls").replace("`tls: false`", "--no-tls")
        raise InputError(hint) from None
    return Destination(Broker(config.mqtt), config.lines[line].topic(line, "spectrum"))
