"""The commands and web requests of a running plant, small and large, beside baselines.

    python -m benchmarks.commands

Commands are timed as whole processes, as the best of three.
"""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.daemon import Bench
from harness.programs import http
from nirstream.formats.times import format_time

NIRSTREAM = Path(sys.executable).with_name("nirstream")
PANDAS_EXPORT = """
import sqlite3, sys, pandas
table = pandas.read_sql("SELECT * FROM results", sqlite3.connect(sys.argv[1]))
table["time"] = pandas.to_datetime(table["time"], unit="s", utc=True)
table.to_csv(sys.stdout, index=False)
"""
BARE_START = "import aiomqtt, scipy.signal, sklearn.linear_model"


def best_s(call, times=3):
    def once():
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return min(once() for _ in range(times))


def process_s(*command, times=3):
    run = partial(subprocess.run, list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return best_s(run, times)


def show(what, seconds, baseline="", baseline_s=None):
    against = f"{baseline}: {baseline_s * 1e3:,.0f} ms" if baseline else ""
    print(f"| {what} | {seconds * 1e3:,.1f} ms | {against} |", flush=True)


def requests(lines, analytes):
    with ExitStack() as stack:
        bench = Bench(stack, "json", analytes=analytes, lines=lines)
        bench.throughput(5000)
        daemon, size = bench.consumer, f"{lines} x {analytes} analytes"
        for path in "/metrics", "/api/status", "/api/lines/line0/detail?analyte=a0":
            assert http(daemon.url + path)[0] == 200
            show(f"`{path.split('?')[0]}`, {size}", best_s(partial(http, daemon.url + path), 20))

        def start():
            daemon.stop()
            started = time.perf_counter()
            daemon.start()
            return time.perf_counter() - started

        imports_s = process_s(sys.executable, "-c", BARE_START)
        show(
            f"`run` until ready, {size}",
            min(start() for _ in range(3)),
            "the plain script's imports",
            imports_s,
        )


def looking_back(results, lab_values):
    with ExitStack() as stack:
        bench, started = Bench(stack, "json"), time.time()
        for _ in range(0, results, 20_000):
            bench.throughput(min(results, 20_000))
        daemon, step_s = bench.consumer, (time.time() - started) / lab_values
        config, folder = ("-c", daemon.config_path), daemon.folder
        rows = (
            f"S{n},{format_time(started + n * step_s)},{20 + n % 3}\n" for n in range(lab_values)
        )
        (folder / "lab.csv").write_text("sample_id,time,a0\n" + "".join(rows))
        # A narrower window, since these spectra came a hundred times as fast as on a line.
        daemon.config["lines"]["line0"]["window_s"] = 0.02
        daemon.write_config()
        daemon.stop()
        daemon.start()

        imported_s = process_s(NIRSTREAM, "lab", "import", folder / "lab.csv", *config, times=1)
        show(f"`lab import`, {lab_values:,} values", imported_s)
        pandas_s = process_s(sys.executable, "-c", PANDAS_EXPORT, daemon.state_dir / "nirstream.db")
        exported_s = process_s(NIRSTREAM, "export", "results", *config)
        show(f"`export results`, {results:,}", exported_s, "pandas", pandas_s)
        show(f"`replay`, {results:,} spectra", process_s(NIRSTREAM, "replay", *config))
        reported_s = process_s(NIRSTREAM, "report", "-o", folder / "report.html", *config)
        show(f"`report`, {lab_values:,} lab values", reported_s)
        if results < 10_000:
            show("`status`", process_s(NIRSTREAM, "status", *config))
        assert json.loads(daemon.cli("status", "--json").stdout)["lines"][0]["counts"]["ok"]


if __name__ == "__main__":
    print("\n| What | Time | Baseline |\n|---|---|---|")
    numpy_s = process_s(sys.executable, "-c", "import numpy", times=20)
    show("`nirstream --help`", process_s(NIRSTREAM, "--help", times=20), "`import numpy`", numpy_s)
    requests(lines=1, analytes=1)
    requests(lines=50, analytes=10)
    looking_back(results=1000, lab_values=10)
    looking_back(results=100_000, lab_values=2000)
