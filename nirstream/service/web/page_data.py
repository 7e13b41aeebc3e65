"""The operator's page: its files, and what its charts and lab list show.

Times are epoch seconds. The store is read in a thread, one request at a time, so that no number
of open pages holds up scoring.
"""

import asyncio
import math
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from aiohttp import web
from msgspec import Meta, Struct

from nirstream.model.model import Model
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT, CusumPoint
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.spectrum import ScoredSpectrum
from nirstream.monitor.status import AnalyteDetail
from nirstream.service import clock
from nirstream.service.threads import in_thread
from nirstream.service.web import trend
from nirstream.service.web.handling import DAEMON, line_of, reply
from nirstream.store.database import reading
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.samples import StoredSamples

T = TypeVar("T")

_STATIC = Path(__file__).with_name("static")
_READER = web.AppKey("reader", asyncio.Lock)
_MOST_CHANNELS = 1000
_MOST_PAIRS = 60
_UNFAMILIAR_SPREADS = 4


class Choice(Struct, frozen=True):
    """A request's query. A line's only product needs no name."""

    analyte: str
    product: str = ""
    span_s: Annotated[int, Meta(ge=60, le=trend.LONGEST_S)] = 300


class TrendView(Struct, frozen=True):
    """`lab` holds times and values."""

    start: float
    end: float
    summarised: bool
    points: list[trend.Point]
    lab: list[tuple[float, float]]


class SpectrumView(Struct, frozen=True):
    """Absorbance on a rising axis. `low` and `high` are the calibration's envelope.

    A change of shape can hide within the envelope, so `unfamiliar` marks the channels behind a
    Q that is over its limit.
    """

    unit: str
    axis: list[float]
    current: list[float] | None
    low: list[float] | None
    high: list[float] | None
    unfamiliar: list[bool]


class DetailView(Struct, frozen=True):
    """`cusum` has a point for each of the `pairs`. The last two fields are the whole line's."""

    spectrum: SpectrumView
    pairs: list[Pair]
    window_pairs: int
    cusum: list[CusumPoint]
    cusum_limit: float
    open_values: list[LabValue]
    awaited_samples: list[tuple[str, float]]


def add_page(app: web.Application) -> None:
    app[_READER] = asyncio.Lock()
    app.router.add_get("/", _index)
    app.router.add_static("/static", _STATIC)
    app.router.add_get("/api/lines/{line}/trend", _trend)
    app.router.add_get("/api/lines/{line}/detail", _detail)


async def _index(_request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _trend(request: web.Request) -> web.Response:
    line, chosen, span_s = _chosen(request)
    subject, end = trend.Subject(line, chosen.product, chosen.analyte), clock.now().wall
    start, delay_s = end - span_s, request.app[DAEMON].config.lines[line].transport_delay_s

    def query(db: sqlite3.Connection) -> TrendView:
        points = trend.predictions(db, subject, start, end, chosen.behind_s)
        taken = StoredLabValues(db, line).points(
            chosen.product, chosen.analyte, start + delay_s, end + delay_s
        )
        lab = [(time - delay_s, value) for time, value in taken]  # when it passed the instrument
        return TrendView(start, end, trend.is_summarised(span_s), points, lab)

    return reply(await _read(request, query))


async def _detail(request: web.Request) -> web.Response:
    line, chosen, _ = _chosen(request)
    accuracy, since = chosen.accuracy, clock.now().wall - trend.LONGEST_S

    def query(db: sqlite3.Connection) -> DetailView:
        return DetailView(
            spectrum=_spectrum(chosen.model, chosen.spectrum),
            pairs=accuracy.pairs[-_MOST_PAIRS:],
            window_pairs=accuracy.window.count,
            cusum=accuracy.cusum[-_MOST_PAIRS:],
            cusum_limit=CUSUM_LIMIT,
            open_values=StoredLabValues(db, line).needing_attention(since),
            awaited_samples=StoredSamples(db, line).awaited(since),
        )

    return reply(await _read(request, query))


def _chosen(request: web.Request) -> tuple[str, AnalyteDetail, int]:
    line, choice = line_of(request), msgspec.convert(dict(request.query), Choice, strict=False)
    return line, request.app[DAEMON].detail(line, choice.product, choice.analyte), choice.span_s


async def _read(request: web.Request, query: Callable[[sqlite3.Connection], T]) -> T:
    state_dir = request.app[DAEMON].config.state_dir

    def run() -> T:
        with reading(state_dir) as db:
            return query(db)

    async with request.app[_READER]:
        return await in_thread(run)


def _spectrum(model: Model, current: ScoredSpectrum | None) -> SpectrumView:
    axis, screening = model.positions, model.screening
    absorbance = current.absorbance if current else None
    unfamiliar = np.zeros(len(axis), np.bool_)
    if current and screening and current.q > screening.q_limit:
        residual = screening.residuals(np.array([absorbance], np.float64), axis)[0]
        usual = _UNFAMILIAR_SPREADS * np.array(screening.residual_spread)
        unfamiliar[screening.pretreatment.channels(axis)] = np.abs(residual) > usual
    shown = np.argsort(axis)[:: math.ceil(len(axis) / _MOST_CHANNELS)]
    return SpectrumView(
        unit=model.axis_unit,
        axis=axis[shown].tolist(),
        current=None if absorbance is None else absorbance[shown].tolist(),
        low=[screening.envelope_low[i] for i in shown] if screening else None,
        high=[screening.envelope_high[i] for i in shown] if screening else None,
        unfamiliar=unfamiliar[shown].tolist(),
    )
