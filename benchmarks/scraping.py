"""What `/metrics` does to results, at a usual size and at the limit of 200 lines of 100 analytes.

    python -m benchmarks.scraping

It sends 20 spectra a second, first with no scraper and then with one that never rests.
"""

import time
from contextlib import ExitStack, contextmanager
from multiprocessing import Manager, Process

import numpy as np

from benchmarks.daemon import Bench
from harness import programs

_PHASE_S = 20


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


if __name__ == "__main__":
    print("| Lines / analytes | Scrape | Median round trip, ms | 99th | Longest |")
    print("|---|---|---|---|---|")
    for lines, analytes in (10, 5), (200, 100):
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
