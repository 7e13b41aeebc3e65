"""A scrape. At 200 lines of 100 analytes it is seconds of work, and so is done in steps.

A thread would not do: scoring would wait for the interpreter's lock after each call to SQLite.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, Sample

from nirstream.service.clock import steady
from nirstream.service.outputs.prometheus.names import METRICS
from nirstream.service.outputs.prometheus.samples import Add, add_daemon, add_line
from nirstream.service.ports import Output, StatusSource
from nirstream.service.steps import in_steps
from nirstream.store.committed import Committed

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

_PIECE_SAMPLES = 100


class Metrics(Output):
    def __init__(self, source: StatusSource) -> None:
        self._source = source
        self._scrape: asyncio.Task[list[bytes]] | None = None
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._batch_seconds = Histogram(
            "nirstream_batch_seconds",
            "The time to decode, score and commit a batch of messages.",
            buckets=_BUCKETS,
            registry=self._registry,
        )

    def deliver(self, committed: Committed) -> None:
        if committed.messages:
            self._batch_seconds.observe(steady() - committed.began.steady)

    async def render(self) -> list[bytes]:
        """The text in pieces. Scrapes that overlap share one, so that they cannot pile up."""
        if self._scrape is None or self._scrape.done():
            self._scrape = asyncio.create_task(self._render())
        return await asyncio.shield(self._scrape)

    async def _render(self) -> list[bytes]:
        """The format wants each metric's samples together, under one HELP and one TYPE line."""
        texts: dict[str, list[bytes]] = defaultdict(list)
        async for piece in in_steps(self._pieces()):
            text, earlier = generate_latest(piece), texts[piece.name]
            earlier.append(text.split(b"\n", 2)[2] if earlier else text)
        return [*chain(*texts.values()), generate_latest(self._registry)]

    def _pieces(self) -> Iterator["_Piece"]:
        """Each line is read at one moment, so that a prediction goes with its own health."""
        source = self._source
        yield from _in_pieces(partial(add_daemon, status=source.status(with_lines=False)))
        for name in list(source.config.lines):
            if name in source.config.lines:  # a reload may come between two steps
                yield from _in_pieces(partial(add_line, source=source, name=name))


class _Piece(NamedTuple):
    """A collector of some of one metric's samples."""

    name: str
    samples: list[Sample]

    def collect(self) -> list[Metric]:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        family = kind(f"nirstream_{self.name}", METRICS[self.name])
        family.samples = self.samples
        return [family]


def _in_pieces(add_all: Callable[[Add], None]) -> Iterator[_Piece]:
    found: dict[str, list[Sample]] = defaultdict(list)

    def add(name: str, value: float | None, labels: dict[str, str]) -> None:
        if value is not None:
            found[name].append(Sample(f"nirstream_{name}", labels, value))

    add_all(add)
    for name, samples in found.items():
        for start in range(0, len(samples), _PIECE_SAMPLES):
            yield _Piece(name, samples[start : start + _PIECE_SAMPLES])
