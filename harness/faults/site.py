"""A daemon with all that is round it, where each part can be made to fail for real."""

import resource
import signal
import sqlite3
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness.client import Client
from harness.faults import shim
from harness.faults.network import Endpoint, Proxy
from harness.models import plain_model
from harness.programs import NIRSTREAM, Daemon, Mosquitto, wait_until
from nirstream.formats.model_file import save_model
from nirstream.store.database import FILE_NAME

KEEPALIVE_S = 2
SHIPPED_LIMITS = "max_queued_messages 10000000\nmax_inflight_messages 1000"
_ALLOW_ALL = "topic readwrite #\nuser reader\ntopic readwrite #\nuser daemon\ntopic readwrite #\n"


class Site(ExitStack):
    """The daemon reaches `broker` through `proxy`, and notifies `endpoint`.

    `client` is connected directly, and hears results and alarms. `lines` has each line's settings.
    """

    def __init__(self, folder, lines, broker_settings="", **mqtt):
        super().__init__()
        self.folder, self._lines = Path(folder), lines
        self._broker_settings, self._mqtt = broker_settings, mqtt

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        self.model_path, self._acl = self.folder / "model.json", self.folder / "acl"
        save_model(plain_model(), self.model_path)
        self._acl.write_text(_ALLOW_ALL)
        self._knobs = shim.open_knobs(self.folder / "knobs")
        with ExitStack() as stack:
            enter = stack.enter_context
            settings = f"acl_file {self._acl}\n{SHIPPED_LIMITS}\n{self._broker_settings}"
            self.broker = enter(Mosquitto(self.folder, settings))
            self.proxy, self.endpoint = enter(Proxy(self.broker.port)), enter(Endpoint())
            topics = [f"nirstream/+/{kind}" for kind in ("result", "batch", "alarm/#")]
            topics.append("nirstream/_daemon/+")
            # With an access list, a restarted Mosquitto queues nothing for anonymous sessions.
            reader = Client(self.broker.port, *topics, client_id="reader", login=["reader"])
            self.client = enter(reader)
            self.daemon = enter(self._new_daemon())
            self.push(stack.pop_all())
        return self

    def _new_daemon(self):
        daemon = Daemon(
            self.folder,
            self.proxy.port,
            {name: {"model": self.model_path} | line for name, line in self._lines.items()},
            env={"no_proxy": "127.0.0.1"},
            mqtt={"username": "daemon", "keepalive_s": KEEPALIVE_S} | self._mqtt,
            notifications={"operator": {"url": self.endpoint.url}},
        )
        wrapper = [sys.executable, shim.__file__, str(self.folder / "knobs")]
        daemon.command[: len(NIRSTREAM)] = wrapper
        return daemon

    def wait_for(self, condition, what, timeout_s=60):
        """As `wait_until`, but a daemon that has died fails at once, with its log."""

        def met():
            assert self.daemon.process.poll() is None, self.daemon.log[-3000:]
            return condition()

        return wait_until(met, timeout_s, what)

    def alarm(self, name, line="belt"):
        """A line's alarm, as last published."""
        return self.client.last(f"nirstream/{line}/alarm/{name}/_/_") or {}

    def slow_disk(self, commit_s=0.05):
        return self._turned(shim.COMMIT_S, commit_s)

    def stepped_clock(self, step_s):
        return self._turned(shim.CLOCK_STEP_S, step_s)

    @contextmanager
    def full_disk(self):
        """The kernel refuses the daemon's writes past the first few pages of any file."""
        pid, room = self.daemon.process.pid, self.daemon.log_path.stat().st_size + 16_000
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, before[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    @contextmanager
    def locked_database(self):
        path = self.daemon.state_dir / FILE_NAME
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def refused(self, topic):
        """The broker's access list keeps the daemon from this topic."""
        self._set_acl(f"{_ALLOW_ALL}topic deny {topic}\n")
        yield
        self._set_acl(_ALLOW_ALL)

    def _set_acl(self, text):
        reloads = self.broker.log.count("Reloading config")
        self._acl.write_text(text)
        self.broker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.broker.log.count("Reloading config") > reloads)

    @contextmanager
    def _turned(self, knob, value):
        self._knobs[knob] = value
        yield
        self._knobs[knob] = 0
