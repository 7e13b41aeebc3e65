"""A pipeline that shows what the daemon would make of a message, and changes nothing."""

import os
import sqlite3

from nirstream.config.setup import Setup
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now
from nirstream.pipeline.pipeline import Pipeline, started_pipeline
from nirstream.pipeline.saved_line import SavedLine, decode_line, encode_line
from nirstream.store.database import FILE_NAME, reading
from nirstream.store.held_arrays import HeldArrays
from nirstream.store.lines import line_state, save_line_state


def rehearsal_pipeline(db: sqlite3.Connection, setup: Setup, now: Now) -> Pipeline:
    """On an empty database. References come seldom, so it borrows the daemon's if it may."""
    config = setup.config
    counting = [name for name, line in config.lines.items() if line.quantity == "counts"]
    if counting and os.access(config.state_dir / FILE_NAME, os.R_OK):
        with reading(config.state_dir) as real:
            for name in counting:
                references = decode_line(line_state(real, name)).monitor.references
                save_line_state(db, name, encode_line(SavedLine(LineState(references=references))))
                HeldArrays(real, name).copy_to(db)
    return started_pipeline(db, setup, now)
