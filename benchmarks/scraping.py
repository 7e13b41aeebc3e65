"""What `/metrics` does to results, at a usual size and at the limit of 200 lines of 100 analytes.

    python -m benchmarks.scraping [results | holds]

`results` sends 20 spectra a second, first with no scraper and then with one that never rests.
`holds` runs nothing but the web server, and times each turn of the loop during such scrapes.
"""

import asyncio
import gc
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from multiprocessing import Manager, Process
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.daemon import Bench
from harness import programs, synthetic
from nirstream import save_model
from nirstream.config.setup import load_setup
from nirstream.pipeline.crash_guard import CrashGuard
from nirstream.service.daemon import Daemon
from nirstream.service.web.server import serving
from nirstream.store.database import writing
from nirstream.store.transaction import transaction

_PHASE_S = 20
_LINES, _ANALYTES = 200, 100


def scrape(url, answers):
    deadline = time.monotonic() + 5 * _PHASE_S
    while (started := time.monotonic()) < deadline:
        status, text = programs.http(url)
        answers.append((status, text.count("\n"), time.monotonic() - started))


@contextmanager
def scraping(url):
    """Yields a list, which in the end holds each scrape's status, lines and seconds."""
    with Manager() as manager:
        answers, scrapes = manager.list(), []
        process = Process(target=scrape, args=(url, answers))
        process.start()
        try:
            yield scrapes
            scrapes += answers[:]
        finally:
            process.kill()
            process.join()
    assert {status for status, _, _ in scrapes} == {200}


def trips(bench):
    times = bench.round_trips_ms(20 * _PHASE_S, per_second=20)
    return " | ".join(f"{time:.0f}" for time in np.percentile(times, [50, 99, 100]))


def results():
    print("| Lines / analytes | Scrape | Median round trip, ms | 99th | Longest |")
    print("|---|---|---|---|---|")
    for lines, analytes in (10, 5), (_LINES, _ANALYTES):
        with ExitStack() as stack:
            bench = Bench(stack, "json", channels=100, analytes=analytes, lines=lines)
            bench.round_trips_ms(lines)
            print(f"| {lines} / {analytes} | none | {trips(bench)} |", flush=True)
            with scraping(bench.consumer.url + "/metrics") as scrapes:
                figures = trips(bench)
            _, size, seconds = np.median(scrapes, axis=0)
            print(
                f"| {lines} / {analytes} | {size:,.0f} lines in {seconds:.2f} s | {figures} |",
                flush=True,
            )


def holds():
    async def turns(daemon, url):
        async with serving(daemon, daemon.config.http, "token"):
            with scraping(url):
                longest, deadline = 0, time.monotonic() + _PHASE_S
                while time.monotonic() < deadline:
                    started = time.thread_time()
                    await asyncio.sleep(0)
                    longest = max(longest, time.thread_time() - started)
        return longest

    with TemporaryDirectory() as folder:
        save_model(synthetic.model(100, _ANALYTES), Path(folder) / "model.json")
        lines = {f"line{n}": {"model": "model.json"} for n in range(_LINES)}
        files = programs.Daemon(folder, programs.free_port(), lines)
        with writing(files.state_dir) as db, closing(CrashGuard(files.state_dir)) as guard:
            with transaction(db):
                daemon = Daemon(db, load_setup(files.config_path), guard)
            gc.freeze()
            longest = asyncio.run(turns(daemon, files.url + "/metrics"))
    print(f"\nThe longest turn of the loop took {longest * 1e3:.0f} ms of CPU.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (results, holds)}
    for name in sys.argv[1:] or parts:
        parts[name]()
