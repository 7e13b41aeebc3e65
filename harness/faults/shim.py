"""`nirstream`, on a computer whose disk can turn slow and whose wall clock can be stepped.

Run as a script, with the knobs' file as the first argument. The product knows nothing of it.
"""

import mmap
import sqlite3
import sys
import time
from functools import partial
from pathlib import Path

COMMIT_S, CLOCK_STEP_S = range(2)


def open_knobs(path):
    """Numbers that the processes share, and that outlive them."""
    with Path(path).open("a+b") as file:
        file.truncate(16)
        return memoryview(mmap.mmap(file.fileno(), 16)).cast("d")


def _install(knobs):
    class SlowDisk(sqlite3.Connection):
        """The wait follows the write, so that a kill often falls between commit and reply."""

        _committed = 0

        def execute(self, sql, *parameters):
            cursor = super().execute(sql, *parameters)
            if sql == "COMMIT" and self.total_changes != self._committed:
                self._committed = self.total_changes
                time.sleep(knobs[COMMIT_S])
            return cursor

    real_time = time.time
    time.time = lambda: real_time() + knobs[CLOCK_STEP_S]
    sqlite3.connect = partial(sqlite3.connect, factory=SlowDisk)


if __name__ == "__main__":
    _install(open_knobs(sys.argv.pop(1)))

    from nirstream.cli.main import main

    main()
