"""The `nirstream` program."""

import atexit
import gc
import os
import sys

import click

from nirstream import __version__
from nirstream.cli.group import ModuleGroup
from nirstream.cli.printing import show_compiling
from nirstream.errors import InputError

_CALIBRATE = ["select", "fit", "predict", "validate", "convert", "model"]
_OPERATE = [
    "run",
    "check",
    "status",
    "lab",
    "alarm",
    "line",
    "standard",
    "tags",
    "send",
    "simulate",
]
_LOOK_BACK = ["export", "report", "replay", "backup"]

command = click.version_option(__version__, prog_name="nirstream")(
    ModuleGroup(
        "nirstream.cli",
        ["demo", *_CALIBRATE, *_OPERATE, *_LOOK_BACK],
        help="Inline near-infrared analysis: calibrate, score spectra, watch the accuracy.",
    )
)


def _tune_process() -> None:
    """Together these spare a short command a third of its CPU time."""
    # The matrices are small, and fits have their own workers. Idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # numba makes a million objects that last. The collector need not keep visiting them.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def main() -> None:
    _tune_process()
    if sys.stderr.isatty():
        show_compiling()
    try:
        command(prog_name="nirstream")
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}")
