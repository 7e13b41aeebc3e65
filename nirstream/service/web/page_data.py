"""The operator's page: its files, and what its charts and lists show. Times are epoch seconds."""

import asyncio
import math
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.commands import Name, Time
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT, CusumPoint
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.status import AnalyteDetail
from nirstream.service import clock
from nirstream.service.web.handling import DAEMON, READER, line_of, query_of, reply_from_store
from nirstream.service.web.spectrum_view import SpectrumView, spectrum_view
from nirstream.service.web.trend import LONGEST_S, trend_view
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.recent_samples import recent_values
from nirstream.store.samples import StoredSamples
from nirstream.store.trends import BatchRow, Subject, latest_batches, latest_checks

_STATIC = Path(__file__).with_name("static")
_MOST_PAIRS = 60
_MOST_CHECKS = 100
_MOST_BATCHES = 6
_LISTED_FOR_S = 7 * 86400

_routes = web.RouteTableDef()


class Choice(Struct, frozen=True):
    """What to chart. A line's only product needs no name, and a trend without an `end` is live."""

    analyte: str = ""
    product: str = ""
    span_s: Annotated[int, Meta(ge=60, le=LONGEST_S)] = 300
    end: Time | None = None


class SampleSearch(Struct, frozen=True):
    sample_id: Name = ""
    time: Time | None = None


class DetailView(Struct, frozen=True):
    """`cusum` has a point for each of the `pairs`. The last two fields are the whole line's."""

    model_made: str
    spectrum: SpectrumView
    pairs: list[Pair]
    window_pairs: int
    cusum: list[CusumPoint]
    cusum_limit: float
    checks: list[CheckRecord]
    running_batches: list[BatchRow]
    batches: list[BatchRow]
    open_values: list[LabValue]
    awaited_samples: list[tuple[str, float]]


def add_page(app: web.Application) -> None:
    app[READER] = asyncio.Lock()
    app.router.add_static("/static", _STATIC)
    app.add_routes(_routes)


@_routes.get("/")
async def _index(_request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


@_routes.get("/api/lines/{line}/trend")
async def _trend(request: web.Request) -> web.Response:
    line, choice = line_of(request), query_of(request, Choice)
    chosen, end = _chosen(request), min(choice.end or math.inf, clock.now().wall)
    subject, start = Subject(line, chosen.product, chosen.analyte), end - choice.span_s
    delay_s = request.app[DAEMON].config.lines[line].transport_delay_s
    return await reply_from_store(request, lambda db: trend_view(db, subject, start, end, delay_s))


@_routes.get("/api/lines/{line}/detail")
async def _detail(request: web.Request) -> web.Response:
    line, chosen = line_of(request), _chosen(request)
    accuracy, since = chosen.accuracy, clock.now().wall - _LISTED_FOR_S
    subject = Subject(line, chosen.product, chosen.analyte)
    running = _batch_rows(request.app[DAEMON].running_batches(line), subject)

    def query(db: sqlite3.Connection) -> DetailView:
        return DetailView(
            model_made=chosen.model.provenance.created,
            spectrum=spectrum_view(chosen.model, chosen.spectrum),
            pairs=accuracy.pairs[-_MOST_PAIRS:] if accuracy else [],
            window_pairs=accuracy.window.count if accuracy else 0,
            cusum=accuracy.cusum[-_MOST_PAIRS:] if accuracy else [],
            cusum_limit=CUSUM_LIMIT,
            checks=latest_checks(db, subject, _MOST_CHECKS),
            running_batches=running,
            batches=latest_batches(db, subject, _MOST_BATCHES) if accuracy else [],
            open_values=StoredLabValues(db, line).needing_attention(since),
            awaited_samples=StoredSamples(db, line).awaited(since),
        )

    return await reply_from_store(request, query)


@_routes.get("/api/lines/{line}/samples")
async def _samples(request: web.Request) -> web.Response:
    line, search = line_of(request), query_of(request, SampleSearch)
    return await reply_from_store(request, lambda db: recent_values(db, line, search.sample_id))


@_routes.get("/api/lines/{line}/mark")
async def _mark(request: web.Request) -> web.Response:
    """The time of the "sample taken" event with this id that is nearest to a time, if any."""
    line, search = line_of(request), query_of(request, SampleSearch)
    key, near = sample_key(search.sample_id), search.time or clock.now().wall

    def query(db: sqlite3.Connection) -> dict[str, float | None]:
        mark = StoredSamples(db, line).mark_near(key, near)
        return {"time": mark.time if mark else None}

    return await reply_from_store(request, query)


def _batch_rows(records: Iterable[BatchRecord], subject: Subject) -> list[BatchRow]:
    return [
        BatchRow(
            kind=record.kind,
            batch=record.name,
            start=record.start,
            end=record.end,
            results=record.results,
            usable=tally.usable,
            mean=tally.mean,
            sd=tally.sd,
            least=tally.least,
            most=tally.most,
        )
        for record in records
        if record.product == subject.product and (tally := record.analytes.get(subject.analyte))
    ]


def _chosen(request: web.Request) -> AnalyteDetail:
    choice = query_of(request, Choice)
    return request.app[DAEMON].detail(line_of(request), choice.product, choice.analyte)
