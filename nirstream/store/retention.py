"""Keeping the database within its budget for years, in steps too small to stall scoring.

Raw spectra go first, down to half of what is stored; then single results. SQLite reuses the freed
pages, so the file stops growing. Everything else is kept for good.
"""

import shutil
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nirstream.monitor.moments import clock_text, duration_text
from nirstream.monitor.settings import MonitorSettings
from nirstream.store.collected_spectra import forget_unmarked, keep_awaited
from nirstream.store.results import first_serial, last_serial
from nirstream.store.summaries import summarised_upto

_STEP_RESULTS = 2_000
_STEP_BYTES = 4_000_000
_RESULT_BYTES = 250

# These stay whatever the budget: without them, a redelivered spectrum would be scored twice.
KEPT_RESULTS = 10_000

# The file does not grow into the last of the disk, and the alarm comes well before that.
RESERVE_BYTES = 250_000_000
_LOW_BYTES = 4 * RESERVE_BYTES


@dataclass(frozen=True, slots=True)
class Usage:
    """Sizes in bytes. The two times say when the oldest result and spectrum were received."""

    used: int
    spectra: int
    budget: int
    disk_free: int
    results_since: float | None
    spectra_since: float | None
    pruned: bool

    def __str__(self) -> str:
        kinds = ("results", self.results_since), ("raw spectra", self.spectra_since)
        reach = [f"{kind} reach back to {clock_text(since)}" for kind, since in kinds if since]
        return "; ".join([f"{self.used / 1e9:.2f} of {self.budget / 1e9:.3g} GB used", *reach])

    def warning(self, min_history_s: float, now: float) -> str:
        """Why a late lab value may soon find nothing to pair with, if so."""
        if self.disk_free < _LOW_BYTES:
            return f"The disk has only {self.disk_free / 1e6:,.0f} MB free."
        results, share = self.used - self.spectra, self.budget / 2
        if self.results_since is None or results < share / 4:
            return ""
        reach_s = (now - self.results_since) * (1 if self.pruned else max(share / results, 1))
        if reach_s >= min_history_s:
            return ""
        return (
            f"At this rate the budget of {self.budget / 1e9:.3g} GB holds results for only "
            f"{duration_text(reach_s)}. A later lab value will find nothing to pair with."
        )


def measure(db: sqlite3.Connection, state_dir: Path, budget: int) -> Usage:
    pages, free_pages, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    disk_free = shutil.disk_usage(state_dir).free
    first_spectrum, spectrum_bytes = _spectra(db)
    oldest = "SELECT received, serial FROM results WHERE serial >= ? ORDER BY serial LIMIT 1"
    first_result = db.execute(oldest, (0,)).fetchone()
    with_spectrum = db.execute(oldest, (first_spectrum,)).fetchone()
    used = (pages - free_pages) * page_size
    return Usage(
        used=used,
        spectra=min(int(spectrum_bytes * (last_serial(db) + 1 - (first_spectrum or 0))), used),
        budget=min(budget, pages * page_size + max(disk_free - RESERVE_BYTES, 0)),
        disk_free=disk_free,
        results_since=first_result[0] if first_result else None,
        spectra_since=with_spectrum[0] if with_spectrum else None,
        pruned=bool(first_result and first_result[1] > 1),
    )


def prune(db: sqlite3.Connection, usage: Usage, lines: Mapping[str, MonitorSettings]) -> bool:
    """Deletes a step of the oldest data, if the budget asks for it. True if it did."""
    # A little early, so that new data find free pages and the file never passes the budget.
    excess = min(usage.used - 0.98 * usage.budget, _STEP_BYTES)
    if excess <= 0:
        return False
    collecting = {name: settings for name, settings in lines.items() if settings.collect}
    first_spectrum, spectrum_bytes = _spectra(db)
    if first_spectrum is not None and usage.spectra > usage.used / 2:
        upto = first_spectrum + excess // spectrum_bytes
        keep_awaited(db, collecting, int(upto))
        return db.execute("DELETE FROM spectra WHERE serial <= ?", (upto,)).rowcount > 0
    first = first_serial(db)
    step = min(_STEP_RESULTS, excess // (_RESULT_BYTES + spectrum_bytes) + 1)
    upto = min(first + step, summarised_upto(db), last_serial(db) - KEPT_RESULTS)
    keep_awaited(db, collecting, int(upto) - 1)
    forget_unmarked(db, int(upto))
    for table in ("results", "spectra", "outbox"):
        db.execute(f"DELETE FROM {table} WHERE serial < ?", (upto,))
    return bool(upto > first)


def _spectra(db: sqlite3.Connection) -> tuple[int | None, float]:
    """The first stored spectrum's serial, and the bytes of spectra that a result has there."""
    first, size = db.execute(
        """SELECT min(serial), total(size) / (max(serial) - min(serial) + 1) FROM
        (SELECT serial, length(absorbance) AS size FROM spectra ORDER BY serial LIMIT 100)"""
    ).fetchone()
    return first, size or 0.0
