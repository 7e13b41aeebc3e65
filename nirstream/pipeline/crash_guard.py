"""A message that ends the process must not end it for ever, as the broker would keep sending it.

A note in the state folder says what is being worked on. After a crash in a batch, messages are
taken one at a time for a while, so that the note names the message. One that is named at two
crashes is set aside. The notes are not synced: they need outlive only the process.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from nirstream.pipeline.intake import Message
from nirstream.store.transaction import StorageError

log = logging.getLogger(__name__)
T = TypeVar("T")

# More than a broker has in flight, and so more than it sends again.
_WARY_FOR = 5000
_CRASHES = 2
_IDLE, _BATCH = " " * 16, "batch".ljust(16)


class CrashGuard:
    def __init__(self, state_dir: Path) -> None:
        self._folder, self._list = state_dir / "set-aside", state_dir / ".crashes"
        self._note = os.open(state_dir / ".working", os.O_RDWR | os.O_CREAT, 0o640)
        last = os.pread(self._note, len(_IDLE), 0).decode(errors="replace").strip()
        self._list.touch(0o640)
        if last and last != _BATCH.strip():
            with self._list.open("a") as file:
                print(last, file=file)
        self._crashes = Counter(self._list.read_text(errors="replace").split())
        self._wary_for = _WARY_FOR if last or self._crashes else 0
        self._write(_IDLE)

    def close(self) -> None:
        os.close(self._note)

    def watch(self, batch: Callable[[], T]) -> T:
        """Runs a batch, which takes its messages through `parts` and is undone if it raises."""
        self._write(_BATCH)
        try:
            done = batch()
        except StorageError:
            self._write(_IDLE)
            raise
        except Exception:
            if self._wary_for:
                raise
            log.exception("a batch failed; trying its messages one at a time")
            self._wary_for = _WARY_FOR
            return self.watch(batch)
        self._write(_IDLE)
        return done

    def parts(self, line: str, messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
        if not self._wary_for:
            yield messages
            return
        for message in messages:
            name = sha256(f"{line} {message.kind} ".encode() + message.payload).hexdigest()[:16]
            if self._crashes[name] >= _CRASHES:
                self._wary_for = _WARY_FOR + len(messages)  # its sender may well repeat it
                message = replace(message, set_aside=self._keep(name, message))
            self._write(name)
            yield [message]
        self._write(_BATCH)
        self._wary_for = max(self._wary_for - len(messages), 0)
        if not self._wary_for:
            self._crashes.clear()
            with suppress(OSError):
                self._list.write_text("")

    def _keep(self, name: str, message: Message) -> str:
        with suppress(OSError):  # a full disk has an alarm of its own
            self._folder.mkdir(0o750, exist_ok=True)
            (self._folder / name).write_bytes(message.payload)
        return (
            f"A message on {message.kind} ended the daemon twice. It was not used, and is kept as "
            f"{self._folder.name}/{name} in the state folder."
        )

    def _write(self, note: str) -> None:
        with suppress(OSError):
            os.pwrite(self._note, note.encode(), 0)
