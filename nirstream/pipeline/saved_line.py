"""What a line keeps over a restart. It is stored as JSON, and so is a stored format."""

import sqlite3

import msgspec

from nirstream.errors import InputError
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.line_state import LineState
from nirstream.monitor.saved import Saved
from nirstream.pipeline.conditioning.averaging import AveragingState
from nirstream.pipeline.state_topic import HeardSignal
from nirstream.store.lines import line_state


class ShadowChoice(Saved):
    """A candidate `model`, which is tried on the lab values after the one with this number."""

    model: str
    since: float
    after_value: int


class ModelChoice(Saved):
    """`configured` is the id of the configuration's file when last read. The last `used` is active.

    So an activated model outlives restarts, until someone changes that file. While there is no
    model, `blank` is the id of what holds the axis of the spectra.
    """

    configured: str
    used: list[str]
    shadow: ShadowChoice | None = None
    blank: str = ""

    @property
    def active(self) -> str:
        return self.used[-1]


class SavedLine(Saved):
    """`counts` has each result status, `lab`, and each reason for which a message is ignored.

    `models` is by product, those that have gone included. `products` were configured last, and
    `renamed` gives the present name of those that had another.
    `heard` is by signal. `settings` are those that differ from the defaults, as the line last ran
    with them. `latest_time` is the latest of any spectrum. `batches` have not ended yet.
    """

    monitor: LineState = msgspec.field(default_factory=LineState)
    models: dict[str, ModelChoice] = {}
    products: list[str] = []
    renamed: dict[str, str] = {}
    counts: dict[str, int] = {}
    heard: dict[str, HeardSignal] = {}
    settings: dict[str, str] | None = None
    latest_time: float = 0.0
    averaging: AveragingState = msgspec.field(default_factory=AveragingState)
    batches: list[BatchRecord] = []
    axis_votes: int = 0


encode_line = msgspec.json.Encoder().encode


def decode_line(state: bytes | None) -> SavedLine:
    return msgspec.json.decode(state, type=SavedLine) if state else SavedLine()


def saved_line(db: sqlite3.Connection, line: str) -> SavedLine:
    if (state := line_state(db, line)) is None:
        raise InputError(f"the line {line} has not run yet")
    return decode_line(state)
