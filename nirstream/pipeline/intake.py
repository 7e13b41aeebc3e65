"""From one line's messages, in their order, to its spectra and commands."""

import sqlite3
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.monitor.commands import AddLab, DoubtProduct, LoseSession, SetState
from nirstream.monitor.moments import Now
from nirstream.monitor.spectrum import Spectrum
from nirstream.monitor.timing import BACKLOG_S
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.state_topic import HeardSignal
from nirstream.store.refusals import add_refusal


class Message(Struct, frozen=True, gc=False):
    """`kind` is one of the input topics' kinds, `resumed`, `session_lost`, or else a strange topic.

    It reached the broker no earlier than `not_before`, on the steady clock. `repeated` says that
    it may have been delivered before, and `lossy` that it came at QoS 0. `set_aside` says why it
    must not even be read.
    """

    kind: str
    payload: bytes
    not_before: float
    retained: bool = False
    repeated: bool = False
    lossy: bool = False
    set_aside: str = ""


class Intake:
    """Of one line, in one transaction. It has a complaint for each message that was of no use.

    `signals_wanted` says that the broker's retained state should be fetched again.
    """

    def __init__(self, line: RunningLine, db: sqlite3.Connection, now: Now) -> None:
        self._line, self._db, self._now = line, db, now
        self.complaints: list[str] = []
        self.signals_wanted = False

    def take(self, messages: Iterable[Message]) -> None:
        line = self._line
        for (kind, retained), run in groupby(messages, attrgetter("kind", "retained")):
            if retained and kind != "state":
                for _ in run:  # sent again at every subscription, and so no new measurement
                    line.count("retained")
            elif kind == "spectrum":
                self._take_spectra(run)
            else:
                for message in run:
                    self._take_other(message)

    def _take_spectra(self, messages: Iterable[Message]) -> None:
        line, now, spectra = self._line, self._now, []
        for message in messages:
            waited_s = now.steady - message.not_before
            if message.set_aside:
                line.monitor.note_set_aside(message.set_aside, now)
                spectra.append(Spectrum(None, fault="it was set aside", waited_s=waited_s))
            else:
                spectra += line.decoder.decode(message.payload, now.wall, waited_s)
        feed = line.saved.monitor.feed
        missing, judged = feed.missing, len(line.results)
        line.take_scans(spectra, now)
        self.signals_wanted |= feed.missing > missing
        results = line.results[judged:]
        self.complaints += [f"rejected a spectrum: {r.reason}" for r in results if r.reason]

    def _take_other(self, message: Message) -> None:
        line, now, refusal = self._line, self._now, ""
        try:
            self._carry_out(message)
        except InputError as error:
            refusal = str(error)
            line.count("refused")
            add_refusal(self._db, line.name, now.wall, message.kind, refusal, message.payload)
            self.complaints.append(f"refused a message on {message.kind}: {refusal}")
        line.monitor.note_message(message.kind, refusal, now)

    def _carry_out(self, message: Message) -> None:
        line, now = self._line, self._now
        if message.set_aside:
            line.monitor.note_set_aside(message.set_aside, now)
            if message.kind == "state":
                self._doubt_product("a state message was set aside")
            raise InputError("it was set aside")
        match message.kind:
            case "lab":
                sample = decode_lab(message.payload, line.config)
                line.execute(AddLab((sample,), message.repeated, by="mqtt", source="mqtt"), now)
                line.count("lab")
            case "sample":
                delayed = now.steady - message.not_before > BACKLOG_S
                mark = decode_sample(message.payload, line.config, now.wall, delayed)
                line.execute(replace(mark, repeated=message.repeated), now)
            case "state":
                self._take_state(message)
            case "resumed":
                if line.saved.heard.get("product", HeardSignal()).lossy:
                    self._doubt_product("it is sent at QoS 0, and the daemon was away")
            case "session_lost":
                line.execute(LoseSession(by="mqtt", source="daemon"), now)
            case _:
                raise InputError("the line has no such topic")

    def _take_state(self, message: Message) -> None:
        line = self._line
        state, faults = decode_state(message.payload, line.config)
        if faults.keys() & {"product", ""}:
            garbled = line.saved.heard.setdefault("garbled", HeardSignal())
            if garbled.hear_unreadable(message.payload, retained=message.retained):
                self._doubt_product("a state message could not be read")
        if not line.config.products:  # its one model scores whatever the plant calls the product
            state = replace(state, product=None)
        line.execute(self._news(state, message), self._now)
        if faults:
            raise InputError(next(iter(faults.values())))

    def _news(self, state: SetState, message: Message) -> SetState:
        """Without the retained signals that would undo a later message or command."""
        saved = self._line.saved
        for name in "belt", "product", "maintenance", "batch", "standard":
            if (value := getattr(state, name)) is None:
                continue
            heard = saved.heard.setdefault(name, HeardSignal())
            if not message.retained:
                self.signals_wanted |= heard.hear(value, lossy=message.lossy)
            elif (finding := heard.hear_again(value)) != "news":
                state = replace(state, **{name: None})
                if name == "product" and finding == "confirmed":
                    state = replace(state, product=saved.monitor.signals.ordered_product)
                elif name == "product" and finding == "unclear":
                    self._doubt_product(f"the broker has retained {value!r}")
        return state

    def _doubt_product(self, why: str) -> None:
        self._line.execute(DoubtProduct(by="mqtt", why=why, source="daemon"), self._now)
