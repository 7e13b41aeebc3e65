"""An hour at 500 spectra a second on 20 lines: do memory, file handles and the WAL stay flat?

Every setting is the default, but for a storage budget so small that pruning runs. Prometheus
scrapes it, and an operator's page asks for its data every second.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from harness.client import Client
from harness.faults.load import WideInstrument, footprint, query, stored, wide_model
from harness.programs import Daemon, Mosquitto, http, wait_until
from nirstream.formats.model_file import save_model

LINES = [f"belt{n}" for n in range(20)]
RATE = 500
LAB_EVERY = 1009  # spectra; a prime, so that the lines take turns
LAB_DELAY_S = 45
SCRAPE_EVERY_S = 15
PAGE = ["/api/status", *(f"/api/lines/belt0/{part}?analyte=fat" for part in ("trend", "detail"))]
PERIODS = 6
LIMIT_MB = 250


class Reader(Client):
    """Counts results, as an hour of them is too much to keep."""

    def __init__(self, port):
        super().__init__(port, "nirstream/+/result")
        self.results = self.late = 0
        self.paho.on_message = self._count

    def _count(self, _client, _data, message):
        self.results += 1
        self.late += b'"live":false' in message.payload


def play(client, daemon, seconds):
    """Yields the number of spectra sent and the daemon's footprint, once a second."""
    instrument, noise = WideInstrument(), random.Random(0)
    start, sent = time.monotonic(), 0
    for second in range(1, seconds + 1):
        while sent < second * RATE:
            time.sleep(max(start + sent / RATE - time.monotonic(), 0))
            for _ in LINES:
                seq, line = divmod(sent, len(LINES))
                topic = f"nirstream/{LINES[line]}"
                client.send(f"{topic}/spectrum", instrument.spectrum(seq, time.time()), wait=False)
                sent += 1
                if sent % LAB_EVERY == 0 and second > LAB_DELAY_S:
                    lab = {"time": time.time() - LAB_DELAY_S, "values": {"fat": noise.gauss(20, 1)}}
                    client.send(f"{topic}/lab", lab, wait=False)
        for path in PAGE + ["/metrics"] * (second % SCRAPE_EVERY_S == 0):
            assert http(daemon.url + path)[0] == 200, daemon.log
        yield sent, footprint(daemon)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--budget-gb", type=float, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        save_model(wide_model(), model := Path(folder) / "model.json")
        lines = {name: {"model": model} for name in LINES}
        with (
            Daemon(folder, broker.port, lines, storage={"budget_gb": options.budget_gb}) as daemon,
            Reader(broker.port) as reader,
            Client(broker.port) as sender,
        ):
            print("| Until minute | Spectra | Most RSS, MB | Most handles | Most WAL, MB ", end="")
            print("| Database, MB | CPU, % |\n|---|---|---|---|---|---|---|")
            period, cpu_s = [], footprint(daemon).cpu_s
            for second, (sent, now) in enumerate(play(sender, daemon, options.seconds), 1):
                period.append(now)
                if second % (options.seconds // PERIODS) == 0:
                    rss, _, handles, wal, database, _ = map(max, zip(*period, strict=True))
                    share = 100 * (now.cpu_s - cpu_s) / len(period)
                    print(
                        f"| {second / 60:.3g} | {sent:,} | {rss:.1f} | {handles} | {wal:.1f} "
                        f"| {database:,.0f} | {share:.0f} |",
                        flush=True,
                    )
                    period, cpu_s = [], now.cpu_s
            wait_until(lambda: reader.results >= sent, 120, "the last results")
            [(labs, paired)] = query(daemon, "SELECT count(*), count(prediction) FROM lab_values")
            peak, total = footprint(daemon).peak, stored(daemon)
            print(
                f"\n{sent:,} spectra sent, {total:,} stored, {reader.results:,} results read "
                f"({reader.late:,} not live). {paired:,} of {labs:,} lab values paired. "
                f"Peak RSS {peak:.0f} MB; {daemon.log.count(chr(10))} lines of log."
            )
            sys.exit(total != sent or paired != labs or peak > LIMIT_MB)


if __name__ == "__main__":
    main()
