"""Notifications through apprise, to a webhook on loopback."""

import json
import signal
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from harness.models import plain_spectrum
from harness.programs import Daemon, wait_until
from nirstream.monitor.alarms.machine import AlarmEvent
from nirstream.service.outputs.notifications import compose
from nirstream.store.alarm_events import LoggedEvent


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.working:
            self.server.titles.append((self.path, content["title"]))
        self.send_response(200 if self.server.working else 500)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.titles, server.working = [], True
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_alarms_are_routed_by_severity_and_retried_over_a_restart(
    tmp_path, broker, client, model_path, hook
):
    url = f"json://127.0.0.1:{hook.server_port}"
    routes = {
        "shift": {"url": f"{url}/secret-all"},
        "pager": {"url": f"{url}/secret-critical", "min_severity": "critical"},
    }
    lines = {"belt": {"model": model_path}}
    with Daemon(tmp_path, broker.port, lines, notifications=routes) as daemon:
        assert "Route pager: sent a test message" in daemon.cli("check", "--notify").stdout
        hook.titles, hook.working = [], False
        client.send("nirstream/belt/spectrum", {"sample_id": "A", "values": plain_spectrum()})
        client.send("nirstream/belt/lab", {"sample_id": "A", "values": {"fat": 225}})
        wait_until(lambda: daemon.metric("notifications_total", route="shift", outcome="failed"))
        daemon.stop(signal.SIGKILL)
        hook.working = True
        daemon.start()
        wait_until(lambda: hook.titles)
        client.send("nirstream/belt/lab", {"sample_id": "A", "values": {"fat": 22.5}})
        wait_until(lambda: len(hook.titles) == 2)
        assert hook.titles == [
            ("/secret-all", "belt fat: lab_held raised"),
            ("/secret-all", "belt fat: lab_held cleared"),
        ]
        assert "secret" not in daemon.log


def test_a_flood_becomes_one_message_with_what_is_still_raised_first():
    def event(line, change):
        content = AlarmEvent(0, "no_spectra", "", "", change, "active", "critical", "Silent.")
        return LoggedEvent(0, line, content)

    flapping = [event(f"line{n}", change) for n in range(50) for change in ("raised", "cleared")]
    notice = compose(flapping * 10 + [event("line49", "raised")])
    assert notice.title == "line49: no_spectra raised, and 49 more"
    assert "11 times" in notice.body
    assert len(notice.body) < 3000
