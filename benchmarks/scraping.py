"""What `/metrics` does to results, at a usual size and at the limit of 200 lines of 100 analytes.

    python -m benchmarks.scraping

Spectra go round one line at a time, first with no scraper and then with one that never rests.
"""

import time
from contextlib import ExitStack, contextmanager
from multiprocessing import Event, Process, Queue

import numpy as np

from benchmarks.daemon import Bench
from harness.programs import http

_PHASE_S = 20


def scrape(url, stop, answers):
    times, deadline = [], time.monotonic() + 5 * _PHASE_S
    while not stop.is_set() and time.monotonic() < deadline:
        started = time.perf_counter()
        status, text = http(url)
        assert status == 200
        times.append(time.perf_counter() - started)
    answers.put(f"{text.count(chr(10)):,} lines in {np.median(times):.2f} s")


@contextmanager
def scraping(url):
    """Yields a list, which in the end holds a scrape's size and time."""
    stop, answers, outcome = Event(), Queue(), []
    process = Process(target=scrape, args=(url, stop, answers))
    process.start()
    try:
        yield outcome
        stop.set()
        outcome.append(answers.get(timeout=60))
    finally:
        process.kill()
        process.join()


def trips(bench):
    times = bench.round_trips_ms(20 * _PHASE_S, per_second=20)
    return " | ".join(f"{time:.0f}" for time in np.percentile(times, [50, 99, 100]))


if __name__ == "__main__":
    print("| Lines / analytes | Scrape | Median round trip, ms | 99th | Longest |")
    print("|---|---|---|---|---|")
    for lines, analytes in (10, 5), (200, 100):
        with ExitStack() as stack:
            bench = Bench(stack, "json", channels=100, analytes=analytes, lines=lines)
            bench.round_trips_ms(lines)
            print(f"| {lines} / {analytes} | none | {trips(bench)} |", flush=True)
            with scraping(bench.consumer.url + "/metrics") as outcome:
                figures = trips(bench)
            print(f"| {lines} / {analytes} | {outcome[0]} | {figures} |", flush=True)
