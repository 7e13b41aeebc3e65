"""`nirstream send` on a folder of one-scan files, beside a plain script that records nothing.

    python -m benchmarks.sending

Both start a process, read each file, and wait for Mosquitto to accept its message.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness import synthetic
from harness.client import Client
from harness.programs import NIRSTREAM, Mosquitto

_FILES, _CHANNELS = 1000, 1426
_PLAIN = """
import asyncio, json, pathlib, sys, aiomqtt, numpy

async def main():
    async with aiomqtt.Client("127.0.0.1", int(sys.argv[2])) as client:
        for path in pathlib.Path(sys.argv[1]).iterdir():
            axis, values = numpy.loadtxt(path, delimiter=",", unpack=True).tolist()
            await client.publish("plain", json.dumps({"axis": axis, "values": values}), qos=1)

asyncio.run(main())
"""


def main():
    with TemporaryDirectory() as name, Mosquitto(name) as broker:
        (scans := Path(name) / "scans").mkdir()
        axis = 1000 + np.arange(_CHANNELS)
        for n, spectrum in enumerate(synthetic.spectra(_FILES, _CHANNELS)):
            np.savetxt(scans / f"{n}.csv", np.c_[axis, spectrum], "%g", ",")
        with Client(broker.port, "#", client_id="away"):
            pass  # the broker now queues the messages, as for a daemon that is stopped
        send = [*NIRSTREAM, "send", scans, "--line", "belt", "--port", broker.port]
        send += ["--settle", 0, "--state-dir", name]
        for label, command in (
            ("The plain script", [sys.executable, "-c", _PLAIN, scans, broker.port]),
            ("send", send),
            ("send again, with nothing new", send),
        ):
            started = time.perf_counter()
            subprocess.run(list(map(str, command)), check=True, capture_output=True)
            print(f"{label}: {time.perf_counter() - started:.1f} s for {_FILES:,} files")


if __name__ == "__main__":
    main()
