"""Absorbance on the model's axis: of each result, and of each pair."""

import json
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.result import Result
from nirstream.store.collected_spectra import awaited_spectra
from nirstream.store.results import first_serial, last_serial, serials
from nirstream.store.rows import PAGE


class RawSpectrum(NamedTuple):
    """A raw spectrum, on the axis of its `model`."""

    id: str
    sample_id: str
    time: float
    product: str
    status: str
    model: str
    absorbance: Floats


def add_spectra(db: sqlite3.Connection, results: Iterable[Result]) -> None:
    db.executemany(
        "INSERT INTO spectra (serial, absorbance) VALUES (?, ?)",
        [(r.serial, r.scored.absorbance) for r in results if r.scored.absorbance is not None],
    )


def first_kept(db: sqlite3.Connection) -> int:
    """The serial before which all raw spectra have aged out."""
    # Messages without a usable spectrum never had one.
    query = """SELECT serial + 1 FROM results WHERE serial < ?
        AND status IN ('ok', 'outlier', 'collected') ORDER BY serial DESC LIMIT 1"""
    row = db.execute(query, (_first(db),)).fetchone()
    return row[0] if row else first_serial(db)


def spectra_of(db: sqlite3.Connection, serials: Sequence[int]) -> list[bytes]:
    """None at all if any has aged out, unless some were kept for a lab value that was awaited."""
    query = "SELECT absorbance FROM spectra WHERE serial IN (SELECT value FROM json_each(?))"
    raw = [blob for (blob,) in db.execute(query, (json.dumps(serials),))]
    if len(raw) == len(serials):
        return raw
    awaited = awaited_spectra(db, serials)
    return awaited + raw if awaited else []


def typical_spectrum(spectra: Sequence[bytes], robust: bool) -> bytes:
    """Their mean. The `robust` median leaves out a bare belt."""
    stored = [np.frombuffer(blob, "<f4") for blob in spectra]
    typical = (
        np.median(stored, axis=0) if robust else sum(stored, np.zeros(len(stored[0]))) / len(stored)
    )
    return bytes(typical.astype("<f4"))


def keep_pair_spectrum(db: sqlite3.Connection, number: int, absorbance: bytes | None) -> None:
    db.execute("DELETE FROM pair_spectra WHERE number = ?", (number,))
    if absorbance:
        query = "INSERT INTO pair_spectra (number, absorbance) VALUES (?, ?)"
        db.execute(query, (number, absorbance))


def pair_spectrum(db: sqlite3.Connection, value: LabValue) -> Floats | None:
    """The mean absorbance behind a pair, unless its spectra had aged out when it was made."""
    query = "SELECT absorbance FROM pair_spectra WHERE number = ?"
    row = db.execute(query, (value.number,)).fetchone()
    return _absorbance(row[0]) if row else None


def pair_scans(
    db: sqlite3.Connection, line: str, value: LabValue, window_s: float, most: int
) -> Floats | None:
    """Up to `most` of the spectra (scans, channels) behind a pair, unless they have aged out."""
    if value.until != value.sampled_at:  # only the mean stands for a whole composite
        return None
    query = "SELECT sample_key, moment FROM results JOIN spectra USING (serial) WHERE serial = ?"
    if not (first := db.execute(query, (value.first_result,)).fetchone()):
        return None
    key, moment = first
    if key and key == sample_key(value.sample_id):
        paired = "sample_key != '' AND sample_key = :key AND moment >= :moment"
    else:
        paired = "timed AND state = 'measuring' AND time BETWEEN :moment AND :moment + :window"
    query = f"""SELECT absorbance FROM results JOIN spectra USING (serial)
        WHERE line = :line AND {paired} AND model = :model AND product_sure
        AND state != 'maintenance'
        AND (status IN ('ok', 'collected') OR status = 'outlier' AND :outliers)
        ORDER BY moment LIMIT :count"""
    parameters = {
        "line": line,
        "key": key,
        "moment": moment,
        "window": window_s,
        "model": value.model,
        "outliers": value.with_outliers,
        "count": value.spectra,
    }
    rows = islice(db.execute(query, parameters), 0, None, -(-value.spectra // most))
    scans = [_absorbance(stored) for (stored,) in rows]
    return np.array(scans) if scans else None


def latest_spectra(
    db: sqlite3.Connection,
    line: str,
    products: Sequence[str],
    since: float,
    until: float,
    most: int,
) -> list[tuple[str, Floats]]:
    """A period's last measured spectra, oldest first, each with its model's id for the axis."""
    span = serials(db, since, until)
    query = """SELECT model, absorbance FROM results JOIN spectra USING (serial)
        WHERE serial >= ? AND serial < ? AND +line = ? AND +moment >= ?
        AND product IN (SELECT value FROM json_each(?))
        AND state = 'measuring' AND status IN ('ok', 'outlier', 'collected')
        ORDER BY serial DESC LIMIT ?"""
    start = max(span.start, _first(db))
    rows = db.execute(query, (start, span.stop, line, since, json.dumps(products), most)).fetchall()
    return [(model, _absorbance(stored)) for model, stored in reversed(rows)]


def measured_spectra(
    db: sqlite3.Connection,
    line: str,
    products: Sequence[str] | None,
    since: float,
    until: float,
    most: int | None,
    *,
    tagged: bool = False,
) -> tuple[str, Iterator[RawSpectrum]]:
    """The latest one's model, and a period's spectra of product, or `most` spread among them.

    If `tagged`, only those with a sample id.
    """
    span = serials(db, since, until)
    query = """SELECT serial FROM results WHERE serial >= ?1 AND serial < ?2 AND +line = ?3
        AND (?4 IS NULL OR product IN (SELECT value FROM json_each(?4))) AND product_sure
        AND status IN ('ok', 'outlier', 'collected')
        AND (state = 'measuring' OR state = 'changeover' AND sample_key != '')
        AND (NOT ?5 OR sample_key != '')"""
    chosen, listed = array("q"), products and json.dumps(products)
    for start in span[max(_first(db) - span.start, 0) :: PAGE]:
        page = db.execute(query, (start, min(start + PAGE, span.stop), line, listed, tagged))
        chosen.extend(serial for (serial,) in page)
    if most and len(chosen) > most:
        chosen = array("q", (chosen[n * len(chosen) // most] for n in range(most)))

    def read(serials: Sequence[int]) -> Iterator[RawSpectrum]:
        query = """SELECT id, sample_id, moment, product, status, model, absorbance
            FROM results JOIN spectra USING (serial)
            WHERE serial IN (SELECT value FROM json_each(?)) ORDER BY serial"""
        for start in range(0, len(serials), PAGE):
            page = db.execute(query, (json.dumps(list(serials[start : start + PAGE])),)).fetchall()
            yield from (RawSpectrum._make((*row, _absorbance(stored))) for *row, stored in page)

    return next((each.model for each in read(chosen[-1:])), ""), read(chosen)


def _absorbance(stored: bytes) -> Floats:
    return np.frombuffer(stored, "<f4").astype(np.float64)


def _first(db: sqlite3.Connection) -> int:
    first: int | None = db.execute("SELECT min(serial) FROM spectra").fetchone()[0]
    return first or last_serial(db) + 1
