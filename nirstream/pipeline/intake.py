"""From one line's messages, in their order, to its spectra and commands."""

import sqlite3
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.monitor.commands import AddLab, LoseSession, SetState
from nirstream.monitor.records import Now
from nirstream.monitor.timing import BACKLOG_S
from nirstream.pipeline.running_line import Line
from nirstream.store.journal import add_refusal


class Message(Struct, frozen=True, gc=False):
    """`kind` is one of the input topics' kinds, `session_lost`, or else the unexpected topic.

    It reached the broker no earlier than `not_before`, on the steady clock. `repeated` says that
    it may have been delivered before.
    """

    kind: str
    payload: bytes
    not_before: float
    retained: bool = False
    repeated: bool = False


def take_messages(
    line: Line, messages: Iterable[Message], db: sqlite3.Connection, now: Now
) -> list[str]:
    """Returns a complaint for each message that was of no use."""
    complaints = []
    for (kind, retained), run in groupby(messages, attrgetter("kind", "retained")):
        if retained and kind != "state":
            for _ in run:  # sent again at every subscription, and so no new measurement
                line.count("retained")
        elif kind == "spectrum":
            decode = line.decoder.decode
            taken = line.take_spectra(
                [(decode(message.payload), now.steady - message.not_before) for message in run], now
            )
            complaints += [f"rejected a spectrum: {r.reason}" for r in taken if r.reason]
        else:
            for message in run:
                try:
                    _carry_out(line, message, now)
                except InputError as error:
                    line.count("refused")
                    add_refusal(db, line.name, now.wall, kind, str(error), message.payload)
                    complaints.append(f"refused a message on {kind}: {error}")
    return complaints


def _carry_out(line: Line, message: Message, now: Now) -> None:
    match message.kind:
        case "lab":
            sample = decode_lab(message.payload, line.config)
            line.execute(
                AddLab((sample,), message.repeated and sample.time is None, by="mqtt"), now
            )
            line.count("lab")
        case "sample":
            delayed = now.steady - message.not_before > BACKLOG_S
            line.execute(decode_sample(message.payload, line.config, delayed=delayed), now)
        case "state":
            state, fault = decode_state(message.payload)
            line.execute(_news(state, message, line), now)
            if fault:
                raise InputError(fault)
        case "session_lost":
            line.execute(LoseSession(by="mqtt"), now)
        case _:
            raise InputError("the line no longer uses this topic")


def _news(state: SetState, message: Message, line: Line) -> SetState:
    """A retained signal comes again at each reconnection, and must not undo a later one."""
    heard = line.saved.signals.setdefault(line.config.topic(line.name, "state"), {})
    for name in "belt", "product", "maintenance":
        value = getattr(state, name)
        if message.retained and name in heard and (message.repeated or heard[name] == value):
            state = replace(state, **{name: None})
        elif value is not None:
            heard[name] = value
    return state
