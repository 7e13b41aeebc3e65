"""Starting, reloading and stopping the daemon."""

import asyncio
import gc
import logging
import signal
from contextlib import suppress
from pathlib import Path

from nirstream import __version__
from nirstream.config.setup import Setup, load_setup
from nirstream.errors import InputError
from nirstream.pipeline.pipeline import Pipeline, StorageError
from nirstream.service import clock, systemd
from nirstream.service.daemon import Daemon
from nirstream.service.mqtt.broker import Broker
from nirstream.service.outputs.notifications import Channel, open_channels
from nirstream.service.threads import in_thread
from nirstream.service.warming import fill_cache, warm_up
from nirstream.service.web.access import ensure_token
from nirstream.service.web.server import serving
from nirstream.store.database import writing

log = logging.getLogger(__name__)

_NEED_RESTART = ("mqtt", "http", "state_dir")


class _Stopped(Exception):
    """Ends the daemon's tasks."""


def run(config_path: Path) -> None:
    """Until SIGTERM or SIGINT. A bug in any task ends the process, for systemd to restart."""
    fill_cache(config_path)
    setup, channels = _prepare(config_path)
    broker = Broker(setup.config.mqtt)
    with writing(setup.config.state_dir) as db:
        pipeline = Pipeline(db, setup, clock.now())
        gc.freeze()  # so that a full collection need not visit numba's million objects
        try:
            asyncio.run(_serve(config_path, pipeline, setup, broker, channels))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None  # so that a user's mistake reads as one
        with suppress(StorageError), pipeline.transaction([], clock.now()):
            pass  # records what was published last
    log.info("stopped")


def _prepare(config_path: Path) -> tuple[Setup, dict[str, Channel]]:
    setup = load_setup(config_path)
    warm_up(setup)
    return setup, open_channels(setup.config.notifications)


async def _serve(
    config_path: Path,
    pipeline: Pipeline,
    setup: Setup,
    broker: Broker,
    channels: dict[str, Channel],
) -> None:
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    daemon, http = Daemon(pipeline, setup, broker), setup.config.http
    token = ensure_token(setup.config.state_dir)
    try:
        async with asyncio.TaskGroup() as tasks:
            daemon.start(channels, tasks)
            async with serving(daemon, http, token):
                log.info("nirstream %s is at http://%s:%d/", __version__, http.host, http.port)
                systemd.notify("READY=1")
                while await signals.get() == signal.SIGHUP:
                    await _reload(config_path, daemon, tasks)
                systemd.notify("STOPPING=1")
            await daemon.finish()
            raise _Stopped
    except* _Stopped:
        pass


async def _reload(config_path: Path, daemon: Daemon, tasks: asyncio.TaskGroup) -> None:
    daemon.reloading = True
    systemd.notify("RELOADING=1")
    try:
        setup, channels = await in_thread(lambda: _prepare(config_path))
        for key in _NEED_RESTART:
            if getattr(setup.config, key) != getattr(daemon.config, key):
                raise InputError(f"{config_path}: a change to {key} needs a restart")
        daemon.pipeline.configure(setup, clock.now())
    except (InputError, OSError) as error:
        daemon.reload_error = " ".join(str(error).split())
        log.error("reload refused, and the running configuration stays: %s", daemon.reload_error)
    else:
        daemon.reload_error = ""
        daemon.follow(setup.config, channels, tasks)
        log.info("reloaded %s", config_path)
    daemon.reloading = False
    systemd.notify("READY=1")
