"""An hour at 500 spectra a second on 20 lines: do memory, file handles and the WAL stay flat?

Everything but OPC UA is on. The lines keep shifts, and one each has batches and checks, averages,
takes counts, resamples, collects, has a shadow model or goes in and out of spec. Prometheus scrapes
the daemon, a PLC and an operator's page ask every second, and alarms go to a webhook. The storage
budget is so small that pruning runs.
"""

import argparse
import random
import socket
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from harness.client import Client
from harness.faults.load import CHANNELS, WideInstrument, footprint, query, stored, wide_model
from harness.plc import modbus_request
from harness.programs import Daemon, Mosquitto, free_port, http, wait_until
from harness.shipped import Webhook
from harness.standards import tile
from nirstream.formats.model_file import save_model

LINES = [f"belt{n}" for n in range(20)]
RATE = 500
LAB_EVERY = 1009  # spectra; a prime, so that the lines take turns
LAB_DELAY_S = 45
SCRAPE_EVERY_S = 15
PAGE = ["/api/status", *(f"/api/lines/belt0/{part}?analyte=fat" for part in ("trend", "detail"))]
BATCH_S, CHECK_EVERY_S, AVERAGE = 60, 300, 4
DARK, WHITE = 1000, 4_001_000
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


def settings(model):
    shifts = {"time_zone": "UTC", "shifts": {f"h{h}": f"{h:02}:00" for h in range(0, 24, 8)}}
    lines = {name: {"model": model, **shifts} for name in LINES}
    lines["belt1"] |= {"average": AVERAGE}
    lines["belt2"] |= {"quantity": "counts"}
    lines["belt3"] |= {"resample": True, "axis": (wide_model().positions + 0.01).tolist()}
    lines["belt4"] = {"collect": ["fat (%)"]}
    lines["belt5"] |= {"smoothing_s": 0.2, "analytes": {"fat": {"high": 19.5, "deadband": 0}}}
    lines["belt5"]["alarms"] = {"out_of_spec": {"delay_s": 2, "clear_delay_s": 0.5}}
    return lines


def start_shadow(daemon):
    model = wide_model()
    [fat] = model.analytes
    candidate = replace(model, analytes=(replace(fat, intercept=fat.intercept + 0.1),))
    save_model(candidate, path := daemon.folder / "candidate.json")
    daemon.cli("model", "shadow", path, "--line", "belt6")


def play(client, plc, daemon, seconds):
    """Yields the number of spectra sent and the daemon's footprint, once a second."""
    instruments, noise = dict.fromkeys(LINES, WideInstrument()), random.Random(0)
    instruments["belt2"] = WideInstrument(
        convert=lambda a: (DARK + (WHITE - DARK) * 10**-a).round()
    )
    client.send(
        "nirstream/belt2/spectrum", {"dark": [DARK] * CHANNELS, "white": [WHITE] * CHANNELS}
    )
    start, sent = time.monotonic(), 0
    for second in range(1, seconds + 1):
        while sent < second * RATE:
            time.sleep(max(start + sent / RATE - time.monotonic(), 0))
            for _ in LINES:
                seq, line = divmod(sent, len(LINES))
                topic = f"nirstream/{LINES[line]}"
                client.send(
                    f"{topic}/spectrum",
                    instruments[LINES[line]].spectrum(seq, time.time()),
                    wait=False,
                )
                sent += 1
                if sent % LAB_EVERY == 0 and second > LAB_DELAY_S:
                    lab = {"time": time.time() - LAB_DELAY_S, "values": {"fat": noise.gauss(20, 1)}}
                    client.send(f"{topic}/lab", lab, wait=False)
        if second % BATCH_S == 0:
            client.send("nirstream/belt0/state", {"batch": f"B{second}"})
        if second % CHECK_EVERY_S == 0:
            scan = [value + noise.gauss(0, 1e-5) for value in tile(CHANNELS).tolist()]
            client.send("nirstream/belt0/spectrum", {"standard": "tile", "values": scan})
        plc.sendall(modbus_request(1, 3, 0, 22))
        assert len(plc.recv(1000)) > 44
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
        config = {"storage": {"budget_gb": options.budget_gb}, "modbus": {"port": free_port()}}
        with (
            Webhook() as hook,
            Daemon(
                folder,
                broker.port,
                settings(model),
                notifications={"hook": {"url": f"json://127.0.0.1:{hook.server_port}/"}},
                **config,
            ) as daemon,
            socket.create_connection(("127.0.0.1", config["modbus"]["port"])) as plc,
            Reader(broker.port) as reader,
            Client(broker.port) as sender,
        ):
            start_shadow(daemon)
            print("| Until minute | Spectra | Most RSS, MB | Most handles | Most WAL, MB ", end="")
            print("| Database, MB | CPU, % |\n|---|---|---|---|---|---|---|")
            period, cpu_s = [], footprint(daemon).cpu_s
            for second, (sent, now) in enumerate(play(sender, plc, daemon, options.seconds), 1):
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
            averaged = sent // len(LINES)
            due = sent - averaged + averaged // AVERAGE + options.seconds // CHECK_EVERY_S
            wait_until(lambda: reader.results >= due, 120, "the last results")
            [(labs, paired)] = query(daemon, "SELECT count(*), sum(spectra > 0) FROM lab_values")
            peak, total = footprint(daemon).peak, stored(daemon)
            print(
                f"\n{sent:,} spectra sent. Of {due:,} results, {total:,} stored "
                f"and {reader.results:,} "
                f"read ({reader.late:,} not live). {paired:,} of {labs:,} lab values paired. "
                f"Peak RSS {peak:.0f} MB; {len(hook.posts)} notifications; "
                f"{daemon.log.count(chr(10))} lines of log."
            )
            sys.exit(total != due or paired != labs or peak > LIMIT_MB)


if __name__ == "__main__":
    main()
