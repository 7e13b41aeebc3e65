"""Brokers other than Mosquitto, on loopback. Each is used if a variable names its installation.

NIRSTREAM_RABBITMQ   the folder with rabbitmq-server and erl, such as conda-forge's `bin`
NIRSTREAM_AEDES      a folder in which `npm install aedes` was run
"""

import os
import signal
from pathlib import Path

import psutil
import pytest

from harness.programs import Program, free_port, listening, need

_AEDES = """
import { createServer } from "node:net";
const { Aedes } = await import(process.argv[1]);
createServer((await Aedes.createBroker()).handle).listen(Number(process.argv[2]), "127.0.0.1");
"""


def _installed(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


class Aedes(Program):
    """It lets new messages overtake a resumed session's queue."""

    def __init__(self, folder):
        module, self.port = (
            _installed("NIRSTREAM_AEDES") / "node_modules/aedes/aedes.js",
            free_port(),
        )
        command = [need("node", "nodejs"), "--input-type=module", "-e", _AEDES, module, self.port]
        super().__init__(command, Path(folder) / "aedes.log")

    def ready(self):
        return listening(self.port)


class RabbitMq(Program):
    """It makes slashes of dots, and grants sessions of a day."""

    def __init__(self, folder):
        programs, folder, self.port = _installed("NIRSTREAM_RABBITMQ"), Path(folder), free_port()
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp = none\nmqtt.listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            "distribution.listener.interface = 127.0.0.1\n"
        )
        (folder / "plugins").write_text("[rabbitmq_mqtt].")
        env = {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
        }
        # Started here, since the one that Erlang would start outlives it.
        self._port_mapper = Program([programs / "epmd"], folder / "epmd.log", env)
        super().__init__([programs / "rabbitmq-server"], folder / "rabbitmq.log", env)

    def launch(self):
        self._port_mapper.start()
        super().launch()

    def ready(self):
        return listening(self.port)

    def stop(self, number=signal.SIGTERM):
        for child in psutil.Process(self.process.pid).children(recursive=True):
            child.kill()
        self._port_mapper.stop(signal.SIGKILL)
        return super().stop(number)
