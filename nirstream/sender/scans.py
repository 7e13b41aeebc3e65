"""From a file to the messages of its scans."""

import time
from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from nirstream.formats.files import read_file
from nirstream.formats.payloads.encoding import axis_fields
from nirstream.formats.tables.ids import with_ids
from nirstream.formats.tables.record import Table, name_key
from nirstream.formats.times import format_time
from nirstream.model.arrays import Floats
from nirstream.monitor.commands import MAX_NAME
from nirstream.sender.row_times import row_times
from nirstream.store.sent_files import FileVersion


class FileScan(NamedTuple):
    """`copy` counts the scans with the same values that came before it in its file."""

    id: str
    sample_id: str
    time: float
    table: Table
    values: Floats
    copy: int = 0

    def key(self, file_name: str) -> bytes:
        """The same wherever its row moves to, as in a log that drops its oldest rows."""
        place = f"{file_name}/{self.copy}/".encode(errors="replace")
        return blake2b(place + self.values.tobytes(), digest_size=16).digest()

    def message(self, seq: int) -> bytes:
        """A value that is missing becomes null."""
        fields = {"id": self.id, "time": format_time(self.time), "seq": seq}
        fields["held_s"] = round(max(time.time() - self.time, 0), 3)
        stated = {"sample_id": self.sample_id, "quantity": self.table.quantity}
        fields |= {name: text for name, text in stated.items() if text}
        numbers = {**axis_fields(self.table), "values": self.values.tolist()}
        return msgspec.json.encode({**fields, **numbers})


def read_scans(file: FileVersion) -> list[FileScan]:
    """Oldest first. Raises InputError or OSError."""
    scans = [
        scan
        for table in read_file(file.path, spectra=True, sheet=None)
        for scan in _rows(table, file.modified_ns / 1e9)
    ]
    name = file.path.name.encode(errors="replace").decode()
    ids_differ = len({scan.id for scan in scans}) == len(scans)
    copies: Counter[bytes] = Counter()
    named = []
    for place, scan in enumerate(scans, 1):
        id = name if len(scans) == 1 else f"{name}/{scan.id if ids_differ else place}"
        named.append(scan._replace(id=id[-MAX_NAME:], copy=copies[key := scan.key("")]))
        copies[key] += 1
    return sorted(named, key=lambda scan: scan.time)


def _rows(table: Table, modified: float) -> list[FileScan]:
    table = with_ids(table, None) if table.numbered else table
    stated = (cells for header, cells in table.columns.items() if name_key(header) == "sampleid")
    sample_ids, times = next(stated, [""] * len(table)), row_times(table, modified)
    return [
        FileScan(id, sample_id[:MAX_NAME], taken, table, values)
        for id, sample_id, taken, values in zip(
            table.ids, sample_ids, times, table.spectra, strict=True
        )
    ]
