"""Starting, reloading and stopping the daemon."""

import asyncio
import gc
import logging
import signal
import sqlite3
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from pathlib import Path

from nirstream import __version__
from nirstream.config.setup import Setup, load_setup
from nirstream.errors import InputError
from nirstream.pipeline.crash_guard import CrashGuard
from nirstream.service import systemd
from nirstream.service.daemon import Daemon
from nirstream.service.threads import in_thread
from nirstream.service.warming import fill_cache, warm_up
from nirstream.service.web.access import ensure_token
from nirstream.service.web.server import serving
from nirstream.store.database import writing
from nirstream.store.transaction import transaction

log = logging.getLogger(__name__)

_NEED_RESTART = ("mqtt", "http", "modbus", "opcua", "state_dir")

# New objects, as in Python's default. Once it has started, a daemon should not keep garbage long.
_COLLECT_AFTER = 700


class _Stopped(Exception):
    """Ends the daemon's tasks."""


def run(config_path: Path) -> None:
    """Until SIGTERM or SIGINT. A bug in any task ends the process, for systemd to restart."""
    # numba loads SciPy's BLAS if it can, for 6 MB, although no scoring kernel calls it.
    sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
    fill_cache(config_path)
    setup = load_setup(config_path)
    warm_up(setup)
    state_dir = setup.config.state_dir
    with writing(state_dir) as db, closing(CrashGuard(state_dir)) as guard:
        try:
            asyncio.run(_serve(config_path, setup, db, guard))
        except ExceptionGroup as errors:
            raise _first_of(errors) from None  # so that a user's mistake reads as one
    log.info("stopped")


async def _serve(
    config_path: Path, setup: Setup, db: sqlite3.Connection, guard: CrashGuard
) -> None:
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    http, token = setup.config.http, ensure_token(setup.config.state_dir)
    try:
        async with asyncio.TaskGroup() as tasks:
            async with AsyncExitStack() as server:
                # An upgrade takes effect only once all that can stop a start has gone well.
                with transaction(db):
                    daemon = Daemon(db, setup, guard)
                    setup.data.clear()
                    await daemon.open()
                    await server.enter_async_context(serving(daemon, http, token))
                systemd.notify("READY=1")
                gc.freeze()  # so that a full collection need not visit numba's million objects
                gc.set_threshold(_COLLECT_AFTER)
                tasks.create_task(daemon.run())
                log.info("nirstream %s is at http://%s:%d/", __version__, http.host, http.port)
                while await signals.get() == signal.SIGHUP:
                    await _reload(config_path, daemon)
                systemd.notify("STOPPING=1")
            await daemon.finish()
            raise _Stopped
    except* _Stopped:
        pass


async def _reload(config_path: Path, daemon: Daemon) -> None:
    def prepare() -> tuple[Setup, list[Callable[[], None]]]:
        setup = load_setup(config_path)
        for key in _NEED_RESTART:
            if getattr(setup.config, key) != getattr(daemon.config, key):
                raise InputError(f"{config_path}: a change to {key} needs a restart")
        warm_up(setup)
        return setup, daemon.prepare(setup.config)

    daemon.reloading = True
    systemd.notify("RELOADING=1")
    try:
        daemon.reload(*await in_thread(prepare))
    except (InputError, OSError) as error:
        daemon.reload_error = " ".join(str(error).split())
        log.error("reload refused, and the running configuration stays: %s", daemon.reload_error)
    else:
        daemon.reload_error = ""
        log.info("reloaded %s", config_path)
    daemon.reloading = False
    systemd.notify("READY=1")


def _first_of(error: Exception) -> Exception:
    return _first_of(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
