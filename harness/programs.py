"""Real programs, each started on a free loopback port and ended by its process id."""

import csv
import getpass
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

NIRSTREAM = [sys.executable, "-m", "nirstream"]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def need(program, package):
    """The program's path. Without it the test is skipped, or fails if all are required."""
    if found := shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
        return found
    return lacking(f"{program} is missing: install the Debian package {package}")


def lacking(reason):
    return (pytest.fail if os.environ.get("NIRSTREAM_REQUIRE_PROGRAMS") else pytest.skip)(reason)


def make_certificate(folder, name):
    """NAME.crt, self-signed for 127.0.0.1, and NAME.key."""
    subprocess.run(
        f"{need('openssl', 'openssl')} req -x509 -nodes -newkey ec -pkeyopt "
        f"ec_paramgen_curve:P-256 -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
        f"-keyout {name}.key -out {name}.crt".split(),
        cwd=folder,
        check=True,
        capture_output=True,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=30, what=""):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def http(url, body=None, headers=None):
    """The status and text of the answer; status 0 if nothing listens."""
    try:
        with _direct.open(urllib.request.Request(url, body, headers or {}), timeout=20) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError:
        return 0, ""


def nirstream(*arguments, check=True):
    done = subprocess.run([*NIRSTREAM, *map(str, arguments)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == check, done.stdout + done.stderr
    return done


class Program:
    """A process with a log file. As a context manager it is started, and killed at the end."""

    def __init__(self, command, log_path, env=None):
        self.command, self.log_path, self.env = list(map(str, command)), Path(log_path), env or {}
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return self.log_path.read_text()

    def launch(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | self.env
            )

    def start(self):
        def up():
            assert self.process.poll() is None, self.log
            return self.ready()

        self.launch()
        try:
            wait_until(up, 90, f"{self.command} to start")
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def ready(self):
        return True

    def stop(self, number=signal.SIGTERM):
        """Returns the exit code."""
        if self.process is None:
            return None
        self.process.send_signal(number)
        return self.process.wait(60)


class Mosquitto(Program):
    """Keeps its sessions over a restart, and drops nothing. `extra` adds or overrides settings."""

    def __init__(self, folder, extra=""):
        folder = Path(folder) / "mosquitto"
        folder.mkdir(exist_ok=True)
        self.port, self.folder = free_port(), folder
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"persistence true\npersistence_location {folder}/\nset_tcp_nodelay true\n"
            f"max_queued_messages 0\n{extra}\n"
        )
        command = [need("mosquitto", "mosquitto"), "-c", folder / "mosquitto.conf"]
        super().__init__(command, folder / "log")

    def ready(self):
        return listening(self.port)


class Daemon(Program):
    """`nirstream run` with these lines, and otherwise the defaults unless `config` says so."""

    def __init__(self, folder, broker_port, lines, env=None, **config):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(exist_ok=True)
        self.config_path, self.state_dir = self.folder / "nirstream.yaml", self.folder / "state"
        self.url = f"http://127.0.0.1:{self.port}"
        mqtt = {"host": "127.0.0.1", "port": broker_port} | config.pop("mqtt", {})
        self.config = {"mqtt": mqtt, "http": {"port": self.port}, "lines": lines} | config
        self.write_config()
        super().__init__([*NIRSTREAM, "run", "-c", self.config_path], self.folder / "log", env)

    def write_config(self):
        self.config_path.write_text(
            yaml.safe_dump(json.loads(json.dumps(self.config, default=str)))
        )

    def ready(self):
        return http(self.url + "/readyz")[0] == 200

    def status(self):
        return json.loads(http(self.url + "/api/status")[1])

    def metric(self, name, **labels):
        """The sum of the matching samples, or None without any."""
        values = [
            sample.value
            for family in text_string_to_metric_families(http(self.url + "/metrics")[1])
            for sample in family.samples
            if sample.name == f"nirstream_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def post(self, path, content):
        token = (self.state_dir / "token").read_text().strip()
        status, text = http(
            self.url + path, json.dumps(content).encode(), {"Authorization": f"Bearer {token}"}
        )
        return status, json.loads(text)

    def cli(self, *arguments, check=True):
        return nirstream(*arguments, "-c", self.config_path, check=check)

    def export(self, what):
        return list(csv.DictReader(io.StringIO(self.cli("export", what).stdout)))
