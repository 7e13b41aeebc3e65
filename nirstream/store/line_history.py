"""A line's past, as the monitor asks for it."""

import sqlite3

from nirstream.monitor.lab.history import History
from nirstream.store.checks import StoredChecks
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.pairable_results import PairableResults
from nirstream.store.sample_log import StoredSampleLog
from nirstream.store.samples import StoredSamples


def line_history(db: sqlite3.Connection, line: str) -> History:
    return History(
        PairableResults(db, line),
        StoredSamples(db, line),
        StoredLabValues(db, line),
        StoredSampleLog(db, line),
        StoredChecks(db, line),
    )
