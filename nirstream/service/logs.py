"""Log lines that read well in a terminal and in the journal, and cannot be flooded or forged."""

import logging
import os
import sys

from nirstream.service.clock import steady

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}
_COLOURS = {logging.WARNING: "\x1b[33m", logging.ERROR: "\x1b[1;31m"}
_QUIET_S = 10.0


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        status = os.fstat(2)
        self._journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
        self._colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")

    def format(self, record: logging.LogRecord) -> str:
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in record.getMessage())
        if record.exc_info:
            text += "\n" + self.formatException(record.exc_info)
        if self._journal:
            return f"<{_PRIORITIES.get(record.levelno, 2)}>{text}"
        text = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:<7} {text}"
        if self._colour and record.levelno in _COLOURS:
            return f"{_COLOURS[record.levelno]}{text}\x1b[0m"
        return text


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("nirstream").setLevel(level)


class Throttle:
    """Lets one message on each subject through every few seconds, and counts the rest."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._subjects: dict[object, tuple[float, int]] = {}

    def write(self, subject: object, level: int, message: str, count: int = 1) -> None:
        quiet_until, skipped = self._subjects.get(subject, (0.0, 0))
        if steady() < quiet_until:
            self._subjects[subject] = quiet_until, skipped + count
            return
        more = skipped + count - 1
        self._log.log(level, "%s%s", message, f" ({more:,} more not shown)" if more else "")
        self._subjects[subject] = steady() + _QUIET_S, 0
