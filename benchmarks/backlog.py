"""100,000 spectra of 1,426 channels wait at the broker: how much memory does catching up take?"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from harness.client import Client
from harness.faults.load import WideInstrument, footprint, stored, wide_model
from harness.faults.site import SHIPPED_LIMITS
from harness.programs import Daemon, Mosquitto, wait_until
from nirstream.formats.model_file import save_model

PARTS = 5
LIMIT_MB = 250


def queue(port, lines, spectra):
    instrument, start = WideInstrument(), time.time() - spectra / 100
    with Client(port) as client:
        for n in range(spectra):
            seq, line = divmod(n, len(lines))
            payload = instrument.spectrum(seq, start + n / 100)
            wait = n % 500 == 0 or n == spectra - 1
            client.send(f"nirstream/{lines[line]}/spectrum", payload, wait=wait)


def catch_up(daemon, spectra):
    """The largest footprint in each part of the backlog."""
    parts, done, deadline = [[] for _ in range(PARTS)], 0, time.monotonic() + 1800
    while done < spectra:
        assert daemon.process.poll() is None, daemon.log
        assert time.monotonic() < deadline, f"only {done} were stored"
        parts[done * PARTS // spectra].append(footprint(daemon))
        time.sleep(0.05)
        done = stored(daemon)
    return [list(map(max, zip(*part, strict=True))) for part in parts if part]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectra", type=int, default=100_000)
    parser.add_argument("--lines", type=int, default=1)
    options = parser.parse_args()
    lines = [f"belt{n}" for n in range(options.lines)]
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder, SHIPPED_LIMITS) as broker:
        save_model(wide_model(), model := Path(folder) / "model.json")
        with Daemon(folder, broker.port, {name: {"model": model} for name in lines}) as daemon:
            daemon.stop()  # the sessions now exist, and the kernels are compiled
            queue(broker.port, lines, options.spectra)
            daemon.start()
            before, already = footprint(daemon), stored(daemon)
            parts = catch_up(daemon, options.spectra)
            wait_until(lambda: daemon.metric("outbox_results") == 0, 120, "the last results")
            after, total = footprint(daemon), stored(daemon)
    print("| Part of the backlog | Most RSS, MB | Most handles | Most WAL, MB |\n|---|---|---|---|")
    for number, (rss, _, handles, wal, *_) in enumerate(parts, 1):
        print(f"| {number} of {len(parts)} | {rss:.1f} | {handles} | {wal:.1f} |")
    cpu_us = 1e6 * (after.cpu_s - before.cpu_s) / (total - already)
    print(f"\n{total:,} spectra stored. Peak RSS {after.peak:.0f} MB; {cpu_us:.0f} us of CPU each.")
    sys.exit(total != options.spectra or after.peak > LIMIT_MB)


if __name__ == "__main__":
    main()
