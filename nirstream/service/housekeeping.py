"""Summarising and pruning in the background, a small step at a time."""

import asyncio
import logging
import sqlite3
from contextlib import suppress
from os.path import samestat

from nirstream.config.schema import Config
from nirstream.errors import InputError
from nirstream.service import clock
from nirstream.store.database import FILE_NAME
from nirstream.store.retention import Usage, measure, prune
from nirstream.store.summaries import summarise
from nirstream.store.transaction import StorageError, transaction

log = logging.getLogger(__name__)

_REST_S = 1.0
_LOG_EVERY_S = 86400


class Housekeeper:
    """`warning` says why storage is low, if it is."""

    def __init__(self, db: sqlite3.Connection, config: Config) -> None:
        self._db, self.config = db, config
        self._logged_at = -float("inf")
        self._path = config.state_dir / FILE_NAME
        self._file = self._path.stat()
        self.usage: Usage | None = None
        self.warning = ""

    async def run(self) -> None:
        while True:
            more, started = False, clock.steady()
            with suppress(StorageError):  # the ticks and batches raise the alarm
                more = self.step()
            # Even with much to do, half of the time is left for scoring.
            await asyncio.sleep(clock.steady() - started if more else _REST_S)

    def step(self) -> bool:
        """True if there is more to do."""
        # SQLite would go on writing to a file that no longer has a name.
        if not (self._path.exists() and samestat(self._path.stat(), self._file)):
            raise InputError(f"{self._path} was removed or replaced while the daemon ran")
        db, storage, now = self._db, self.config.storage, clock.now()
        with transaction(db):
            usage = self.usage = measure(db, self.config.state_dir, int(storage.budget_gb * 1e9))
            self.warning = usage.warning(storage.min_history_days * 86400, now.wall)
            more = summarise(db) | prune(db, usage, self.config.lines)
        if usage.results_since and now.steady - self._logged_at > _LOG_EVERY_S:
            self._logged_at = now.steady
            log.info("storage: %s", usage)
        return more
