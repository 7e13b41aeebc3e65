"""From what a control system writes to a line's commands.

A PLC may write all its tags in every cycle. A signal becomes a command only if the line does not
have it already, and a sample is taken only when its tag changes.
"""

import logging
import sqlite3

from nirstream.errors import InputError
from nirstream.monitor.commands import MAX_NAME, SetState, Source, TakeSample
from nirstream.monitor.spectrum import Belt
from nirstream.service.logs import Throttle
from nirstream.service.plc.tag_map import LineMap
from nirstream.service.ports import Controls
from nirstream.store.plc_writes import Written, last_written, save_written
from nirstream.store.transaction import transaction

log = logging.getLogger(__name__)


class Writes:
    """Of one protocol, whose server has made sure that the client may write."""

    def __init__(self, db: sqlite3.Connection, controls: Controls, source: Source) -> None:
        self._db, self._controls, self._source = db, controls, source
        self._written = last_written(db, source)
        self._throttle = Throttle(log)

    def last(self, line: str) -> Written:
        """By tag, for those that were ever written."""
        return self._written.get(line, {})

    def carry_out(self, line: LineMap, values: Written, by: str) -> None:
        """Raises InputError if any value is bad, and StorageError if it is worth trying again."""
        if line.name not in self._controls.config.lines:
            raise InputError(f"the line {line.name} is no longer configured")
        values = {tag: _checked(tag, value) for tag, value in values.items()}
        last = self.last(line.name)
        changed = {tag: value for tag, value in values.items() if value != last.get(tag)}
        ended = {tag for tag, value in changed.items() if not value and last.get(tag)}

        state = SetState(
            belt=_belt(values),
            product=self._product(line, values, ended),
            maintenance=bool(values["set_maintenance"]) if "set_maintenance" in values else None,
            batch=_batch(values, ended),
            standard=_standard({**last, **values}),
            by=by,
            source=self._source,
        )
        if self._controls.is_news(line.name, state):
            self._controls.execute(line.name, state)
        if sample_id := _name(changed, "take_sample_id", "take_sample"):
            self._controls.execute(line.name, TakeSample(sample_id, by=by, source=self._source))
        if changed:
            self._written[line.name] = {**last, **changed}
            with transaction(self._db):
                save_written(self._db, self._source, line.name, self._written[line.name])

    def note_refusal(self, by: str, why: object) -> None:
        self._throttle.write(None, logging.WARNING, f"refused a write by {by}: {why}")

    def _product(self, line: LineMap, values: Written, ended: set[str]) -> str | None:
        """Even an unknown one: its spectra must be refused, not scored as the last product's."""
        if not self._controls.config.lines[line.name].products:
            return None
        if name := _name(values, "set_product_name"):
            return name
        if code := int(values.get("set_product", 0)):
            return line.products[code].name if code in line.products else f"code {code}"
        return "" if ended & {"set_product", "set_product_name"} else None


def _checked(tag: str, value: int | str) -> int | str:
    """Without the blanks with which a PLC may fill its text."""
    if tag in ("set_belt", "set_maintenance") and value not in (0, 1):
        raise InputError(f"{tag} must be 0 or 1")
    if isinstance(value, str) and not (value.isprintable() and len(value) <= MAX_NAME):
        raise InputError(f"{tag} must be text of at most {MAX_NAME} printable characters")
    return value.strip() if isinstance(value, str) else value


def _batch(values: Written, ended: set[str]) -> str | None:
    if name := _name(values, "set_batch_name", "set_batch"):
        return name
    return "" if ended & {"set_batch_name", "set_batch"} else None


def _standard(written: Written) -> str | None:
    tags = "set_standard_name", "set_standard"
    return _name(written, *tags) if written.keys() & tags else None


def _belt(values: Written) -> Belt | None:
    if "set_belt" not in values:
        return None
    return "loaded" if values["set_belt"] else "empty"


def _name(values: Written, *tags: str) -> str:
    """From the first of these tags that is neither empty nor 0."""
    return next((str(values[tag]) for tag in tags if values.get(tag)), "")
