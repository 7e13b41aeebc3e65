"""A large LIMS export, imported beside a daemon that is scoring 20 spectra a second.

    python -m benchmarks.lab_import

Each row has an id, a time to the minute and three analytes. The latest pair with stored spectra.
It exits with an error if a result waits over a second, or twice the rows take 2.5 times as long.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import NIRSTREAM, Daemon, Mosquitto, wait_until
from nirstream import save_model

ANALYTES = ("fat", "protein", "moisture")
SPECTRA = 20_000


def measure(folder, rows):
    """The seconds that the import takes, the longest that a result waits, and the pairs made."""
    save_model(plain_model(names=ANALYTES), folder / "model.json")
    rng, now = np.random.default_rng(0), time.time() // 60 * 60
    with (folder / "lims.csv").open("w") as file:
        print("Sample ID,Sampled (UTC)", *ANALYTES, sep=",", file=file)
        for n in range(rows):
            taken = time.strftime("%Y-%m-%d %H:%M", time.gmtime(now - 60 * (rows - n)))
            print(f"S-{n}", taken, *rng.normal(20, 1, 3).round(2), sep=",", file=file)
    with (
        Mosquitto(folder) as broker,
        Daemon(folder, broker.port, {"belt": {"model": "model.json"}}) as daemon,
    ):
        with Client(broker.port) as client:
            daemon.stop()
            for n in range(SPECTRA):
                spectrum = {"id": n, "time": now - SPECTRA + n, "values": plain_spectrum()}
                sent = client.send("nirstream/belt/spectrum", spectrum, wait=False)
            sent.wait_for_publish(120)
        daemon.start()
        wait_until(lambda: daemon.metric("spectra_total") == SPECTRA, 120)
        wait_until(lambda: daemon.metric("outbox_results") == 0, 120)
        with Client(broker.port, "nirstream/belt/result") as client:
            command = [*NIRSTREAM, "lab", "import", folder / "lims.csv", "-c", daemon.config_path]
            started, longest_s = time.monotonic(), 0.0
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as importing:
                while importing.poll() is None and time.monotonic() - started < 1800:
                    count, sent_at = len(client.received), time.monotonic()
                    client.send("nirstream/belt/spectrum", {"values": plain_spectrum()})
                    wait_until(lambda n=count: len(client.received) > n)
                    longest_s = max(longest_s, time.monotonic() - sent_at)
                    time.sleep(0.03)
            seconds = time.monotonic() - started
        assert importing.returncode == 0
        assert len(daemon.export("lab")) == rows * len(ANALYTES)
        return seconds, longest_s, len(daemon.export("pairs"))


def main(sizes=(25_000, 50_000, 100_000)):
    print("| Rows | Import, s | Longest wait for a result, s | Pairs |\n|--:|--:|--:|--:|")
    figures = []
    for rows in sizes:
        with TemporaryDirectory() as folder:
            figures.append(measure(Path(folder), rows))
        print("| {:,} | {:.0f} | {:.2f} | {:,} |".format(rows, *figures[-1]), flush=True)
    seconds, waits, _ = np.transpose(figures)
    if waits.max() > 1 or (seconds[1:] > 2.5 * seconds[:-1]).any():
        sys.exit("The target is missed")


if __name__ == "__main__":
    main(*([list(map(int, sys.argv[1:]))] if sys.argv[1:] else []))
