"""What commands print. Results go to stdout; notes and progress to stderr."""

import io
import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Users' text, on one line and without control codes."""
    return _CONTROL.sub("?", text.replace("\n", " "))


def say(text: str = "", *, err: bool = False) -> None:
    """A file's text never reaches the terminal as control codes."""
    click.echo(_CONTROL.sub("?", text), err=err)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", err=True)


def print_table(rows: Sequence[Sequence[str]], text_columns: Sequence[int] = (0,)) -> None:
    """Aligned columns that no terminal's width cuts short. Numbers stand to the right."""
    rows = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if column in text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say(("  " + "  ".join(cells)).rstrip())


def print_json(document: object) -> None:
    """NaN, a figure that the data cannot give, is written as null."""
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(document), indent=2))


def command_line() -> str:
    """The running command, as a report records it."""
    return shlex.join(["nirstream", *sys.argv[1:]])


def csv_stdout() -> TextIO:
    """Standard output as UTF-8, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    return sys.stdout


class _CompilingNotes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:  # a command that keeps a log has it there
            print(f"Note: {record.getMessage()}", file=sys.stderr)  # above any progress bar


def show_compiling() -> None:
    """From now on, says on stderr which kernel is being compiled."""
    log = logging.getLogger("nirstream.model.compiling")
    log.setLevel(logging.INFO)
    log.handlers = [_CompilingNotes()]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function to tell the steps done and the steps in all, or None if stderr is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
