"""From a file to the messages of its scans."""

from hashlib import blake2b
from typing import NamedTuple

import msgspec

from nirstream.formats.files import read_file
from nirstream.formats.payloads.encoding import axis_fields
from nirstream.formats.tables.ids import with_ids
from nirstream.formats.tables.record import Table
from nirstream.formats.times import format_time
from nirstream.model.arrays import Floats
from nirstream.monitor.commands import MAX_NAME
from nirstream.store.sent_files import FileVersion


class FileScan(NamedTuple):
    """`key` is the same for the same values at the same place in a file of the same name."""

    key: bytes
    id: str
    time: float
    table: Table
    values: Floats

    def message(self, seq: int) -> bytes:
        """A value that is missing becomes null."""
        fields = {"id": self.id, "time": format_time(self.time), "seq": seq}
        if self.table.quantity:
            fields["quantity"] = self.table.quantity
        numbers = {**axis_fields(self.table), "values": self.values.tolist()}
        return msgspec.json.encode({**fields, **numbers})


def read_scans(file: FileVersion) -> list[FileScan]:
    """They date from the file's last change. Raises InputError or OSError."""
    tables = [
        with_ids(table, None) if table.numbered else table
        for table in read_file(file.path, spectra=True, sheet=None)
    ]
    rows = [(t, id, values) for t in tables for id, values in zip(t.ids, t.spectra, strict=True)]
    name = file.path.name.encode(errors="replace").decode()
    ids_differ = len({id for _, id, _ in rows}) == len(rows)
    scans = []
    for place, (table, own_id, values) in enumerate(rows, 1):
        id = name if len(rows) == 1 else f"{name}/{own_id if ids_differ else place}"
        key = blake2b(f"{name}/{place}/".encode() + values.tobytes(), digest_size=16).digest()
        scans.append(FileScan(key, id[-MAX_NAME:], file.modified_ns / 1e9, table, values))
    return scans
