"""Which files are complete and still to be sent.

Folders are listed again and again, since no notice of a change crosses every network share.
"""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from time import monotonic

from nirstream.errors import InputError
from nirstream.formats.files import by_kind, natural_order
from nirstream.sender.scans import FileScan, read_scans
from nirstream.store.sent_files import FileVersion

log = logging.getLogger(__name__)

# Text that is cut short may still read as a spectrum. One that looks so waits this much longer.
_PATIENCE = 5
_TAIL_BYTES = 256


class Watcher:
    """`problems` has, by path, why something cannot be sent as it is. Each is logged once.

    `waiting` counts the files that may yet become ready, and `known` those that were sent before.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        pattern: str | None,
        settle_s: float,
        was_sent: Callable[[FileVersion], bool],
    ) -> None:
        self.problems: dict[Path, str] = {}
        self.waiting = self.known = 0
        self.found_any = False
        self._paths, self._pattern, self._settle_s = paths, pattern, settle_s
        self._was_sent, self._looked_at = was_sent, 0.0
        self._unchanged_since: dict[FileVersion, float] = {}
        self._done: set[FileVersion] = set()
        self._mixed: set[Path] = set()
        self._channels = 0

    def look(self) -> None:
        files = {file for path in self._paths for file in self._list(path)}
        now, before = monotonic(), self._unchanged_since
        sent = {f for f in files - self._done - before.keys() if self._was_sent(f)}
        self.known += len(sent)
        self.found_any |= bool(files)
        self._done = (self._done & files) | sent
        self._unchanged_since = {file: before.get(file, now) for file in files - self._done}
        self._looked_at = now

    def ready(self) -> Iterator[tuple[FileVersion, list[FileScan]]]:
        """Oldest first. A file counts as dealt with once the next one is asked for."""
        self.waiting = 0
        for file in sorted(self._unchanged_since, key=_age_order):
            quiet_s = self._looked_at - self._unchanged_since[file]
            try:
                scans = self._scans_if_complete(file, quiet_s)
            except InputError as error:  # it is read again when it changes
                self._note(file.path, str(error))
                self._done.add(file)
            except OSError as error:  # on Windows, a file is locked for as long as it is written
                self._note(file.path, f"{file.path}: {error.strerror}")
            else:
                if scans is None:
                    self.waiting += 1
                    continue
                yield file, scans
                self._done.add(file)
                self.problems.pop(file.path, None)

    def _scans_if_complete(self, file: FileVersion, quiet_s: float) -> list[FileScan] | None:
        if quiet_s < self._settle_s:
            return None
        scans = read_scans(file)
        if not scans:
            raise InputError(f"{file.path}: the file holds no spectrum")
        channels = len(scans[-1].values)
        if quiet_s < _PATIENCE * self._settle_s and self._looks_cut_short(file, channels):
            return None
        if _version(file.path, file.path.stat()) != file:
            return None
        self._channels = channels
        return scans

    def _looks_cut_short(self, file: FileVersion, channels: int) -> bool:
        """Text that ends within a number, or has fewer channels than the file before it."""
        with file.path.open("rb") as stream:
            stream.seek(max(file.size - _TAIL_BYTES, 0))
            tail = stream.read()
        within_number = tail[-1:] in b"0123456789.,"
        is_text = tail.isascii() and b"\0" not in tail
        return is_text and (within_number or channels < self._channels)

    def _list(self, path: Path) -> list[FileVersion]:
        try:
            return self._inside(path) if path.is_dir() else [_version(path, path.stat())]
        except OSError as error:
            self._note(path, f"{path}: {error.strerror}")
            return []

    def _inside(self, folder: Path) -> list[FileVersion]:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing if entry.is_file()}
        if self._pattern:
            names = [name for name in entries if fnmatch(name, self._pattern)]
        else:
            instruments, tables = by_kind(entries)
            names = instruments or tables
            if instruments and tables and folder not in self._mixed:
                self._mixed.add(folder)
                log.warning("%s: sending its instrument files, and not its tables", folder)
        found = []
        for name in names:
            with suppress(FileNotFoundError):  # it was moved away just now
                found.append(_version(folder / name, entries[name].stat()))
        self.problems.pop(folder, None)
        return found

    def _note(self, path: Path, problem: str) -> None:
        if self.problems.get(path) != problem:
            self.problems[path] = problem
            log.warning("not sent: %s", problem)


def _version(path: Path, status: os.stat_result) -> FileVersion:
    return FileVersion(path, status.st_size, status.st_mtime_ns)


def _age_order(file: FileVersion) -> tuple[int, str]:
    return file.modified_ns, natural_order(file.path)
