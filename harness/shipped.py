"""The programs round the daemon, run from the files in deploy/.

Only addresses, paths and waiting times are changed.
"""

import getpass
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

from harness.programs import Program, free_port, http, listening, make_certificate, need

DEPLOY = Path(__file__).parents[1] / "deploy"


def login(user):
    return user, f"{user}'s password"


def _copy(name, folder, *replacements):
    """Each replacement is a regular expression that must occur, and its substitute."""
    text = (DEPLOY / name).read_text()
    for pattern, substitute in replacements:
        text, count = re.subn(pattern, substitute, text, flags=re.MULTILINE)
        assert count, f"{name} has no {pattern}"
    folder.mkdir(exist_ok=True)
    (path := folder / Path(name).name).write_text(text)
    return path


class ShippedBroker(Program):
    def __init__(self, folder):
        folder, self.port, self.tls_port = folder / "mosquitto", free_port(), free_port()
        debian = f"user {getpass.getuser()}\npersistence_location {folder}/"
        config = _copy(
            "mosquitto/nirstream.conf",
            folder,
            ("^listener 1883 127.0.0.1$", f"{debian}\nlistener {self.port} 127.0.0.1"),
            ("^listener 8883$", f"listener {self.tls_port} 127.0.0.1"),
            ("/etc/mosquitto", str(folder)),
            (r"^autosave_interval \d+$", "autosave_interval 1"),
        )
        users = re.findall("^user (.+)", _copy("mosquitto/nirstream.acl", folder).read_text(), re.M)
        passwords = folder / "nirstream.passwords"
        passwords.write_text("".join(":".join(login(user)) + "\n" for user in users))
        subprocess.run([need("mosquitto_passwd", "mosquitto"), "-U", passwords], check=True)
        make_certificate(folder, "nirstream")
        self.certificate = folder / "nirstream.crt"
        self.saved = folder / "mosquitto.db"
        super().__init__([need("mosquitto", "mosquitto"), "-c", config], folder / "log")

    def ready(self):
        return listening(self.port) and listening(self.tls_port)


class _Server(Program):
    def __init__(self, program, config, *options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        common = [f"--config.file={config}", f"--web.listen-address=127.0.0.1:{self.port}"]
        super().__init__([need(program, program), *common, *options], config.parent / "log")

    def ready(self):
        return http(self.url + "/-/ready")[0] == 200

    def get(self, path, **query):
        status, text = http(f"{self.url}{path}?{urlencode(query)}")
        assert status == 200, (query, text)
        return json.loads(text)


class Alertmanager(_Server):
    def __init__(self, folder, webhook_port):
        folder /= "alertmanager"
        config = _copy(
            "alertmanager/alertmanager.yml",
            folder,
            ("127.0.0.1:5001", f"127.0.0.1:{webhook_port}"),
            (r"(group_wait|group_interval): \w+", r"\1: 1s"),
        )
        options = f"--storage.path={folder}", "--cluster.listen-address="
        super().__init__("prometheus-alertmanager", config, *options)

    def alerts(self):
        return self.get("/api/v2/alerts")


class Prometheus(_Server):
    def __init__(self, folder, daemon_ports, alertmanager_port):
        folder /= "prometheus"
        _copy("prometheus/nirstream.rules.yml", folder, (r" for: \w+", " for: 2s"))
        config = _copy(
            "prometheus/prometheus.yml",
            folder,
            ("127.0.0.1:17800", ", ".join(f"127.0.0.1:{port}" for port in daemon_ports)),
            ("127.0.0.1:9093", f"127.0.0.1:{alertmanager_port}"),
            (r"(_interval): \w+", r"\1: 1s"),
        )
        options = f"--storage.tsdb.path={folder}/data", "--rules.alert.resend-delay=1s"
        super().__init__("prometheus", config, *options)

    def query(self, expression):
        return self.get("/api/v1/query", query=expression)["data"]["result"]


class Webhook(HTTPServer):
    """Keeps the JSON that is posted to each path."""

    class _Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.posts.append((self.path, json.loads(body)))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self._Handler)
        self.posts = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def on(self, path):
        return [content for where, content in list(self.posts) if where == path]
