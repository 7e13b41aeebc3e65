"""Publishing each scan once.

A scan is recorded as sent after the broker has accepted it for a subscriber. One that is cut off in
between goes again with the same id and time, by which the daemon knows it.
"""

import asyncio
import logging
from collections.abc import Coroutine
from time import monotonic

from nirstream.errors import InputError
from nirstream.formats.tables.record import some
from nirstream.model.axis import describe_axis
from nirstream.sender.destination import Destination
from nirstream.sender.scans import FileScan
from nirstream.sender.watching import Watcher
from nirstream.service.mqtt.broker import BrokerError, reconnecting
from nirstream.service.mqtt.simple_client import SimpleClient, connected
from nirstream.store.sent_files import FileVersion, SentFiles

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.2

# A folder so large that listing it takes long is given this many times as much rest.
_REST = 4


class Sender:
    """With `again`, the record keeps no scan from being sent."""

    def __init__(
        self, destination: Destination, watcher: Watcher, record: SentFiles, *, again: bool
    ) -> None:
        self._destination, self._watcher, self._record = destination, watcher, record
        self._again, self._sent, self._problem = again, 0, ""

    def send_all(self) -> str:
        """Says what came of it, or raises InputError unless every file has now been sent."""
        try:
            _run(self._session(watch=False))
        except BrokerError as error:
            raise InputError(self._destination.broker.problem(str(error))) from None
        outcome = f"Sent {_spectra(self._sent)} to {self._destination}"
        if known := self._watcher.known:
            outcome += f". Files that had been sent before: {known:,}"
        if problems := self._watcher.problems:
            raise InputError(f"could not send {some(problems, width=None)}. {outcome}")
        if not self._watcher.found_any:
            raise InputError("found no instrument file or table. Name the files, or give --pattern")
        return outcome

    def watch(self) -> None:
        """For ever, whatever happens to the broker and the folders."""
        log.info("watching for files to send to %s", self._destination)
        _run(reconnecting(lambda: self._session(watch=True), self._failed))

    async def _session(self, *, watch: bool) -> None:
        async with connected(self._destination.broker) as client:
            while True:
                started = monotonic()
                self._watcher.look()
                rest_s = max(_REST * (monotonic() - started), _LOOK_EVERY_S)
                for file, scans in self._watcher.ready():
                    await self._send(client, file, scans)
                    self._record.add_file(file)
                if not (watch or self._watcher.waiting):
                    return
                await asyncio.sleep(rest_s)

    async def _send(self, client: SimpleClient, file: FileVersion, scans: list[FileScan]) -> None:
        path = file.path
        names = [path.name, *(old.name for old in self._record.like(file) if not old.exists())]
        known = () if self._again else names  # it may have been renamed
        new = [s for s in scans if not any(self._record.has_scan(s.key(name)) for name in known)]
        for scan in new:
            await client.deliver(self._destination.topic, scan.message(self._record.next_seq()))
            if client.unheard:
                raise BrokerError(
                    f"nobody subscribes to {self._destination.topic}. Check the line's name, and "
                    "that the daemon has been started"
                )
            self._record.add_scan(scan.key(path.name))
            self._sent += 1
            self._problem = ""
        if new:
            log.info("sent %s: %s", path, _describe(new))

    def _failed(self, why: str) -> None:
        if why != self._problem:
            self._problem = why
            log.warning("%s The files wait.", self._destination.broker.problem(why))


def _run(job: Coroutine[None, None, None]) -> None:
    """aiomqtt cannot use the loop that is the default on Windows."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(job)


def _spectra(count: int) -> str:
    return "1 spectrum" if count == 1 else f"{count:,} spectra"


def _describe(scans: list[FileScan]) -> str:
    table = scans[0].table
    return ", ".join(
        filter(None, (_spectra(len(scans)), table.quantity, describe_axis(table.axis)))
    )
