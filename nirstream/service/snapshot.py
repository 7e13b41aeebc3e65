"""Taking the status of a running line."""

import math
from collections.abc import Iterable

from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.alarms.machine import Alarm, Alarms
from nirstream.monitor.analyte_watch import AnalyteWatch
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.records import Now, Result
from nirstream.monitor.status import (
    AccuracyStatus,
    AlarmStatus,
    AnalyteStatus,
    LineStatus,
    ProductStatus,
)
from nirstream.pipeline.running_line import Line


def alarm_statuses(alarms: Alarms, chosen: Iterable[Alarm]) -> list[AlarmStatus]:
    return [
        AlarmStatus(
            *alarm.key,
            alarm.state,
            alarm.active,
            alarm.present,
            alarms.severity(alarm),
            alarm.message,
            KINDS[alarm.key.name].advice,
            alarm.since,
            alarm.shelved_until,
        )
        for alarm in chosen
    ]


def line_status(line: Line, connected: bool, lag_s: float, now: Now) -> LineStatus:
    """`alarms` lists those that are not normal."""
    monitor = line.monitor
    health, result, recent = monitor.health(now), monitor.prediction(now), monitor.recent
    return LineStatus(
        name=line.name,
        health=health.status,
        reason=health.reason,
        state=monitor.state.conveyor.state,
        product=monitor.state.conveyor.product,
        result=result.status if result else None,
        last_spectrum=_known(recent.result_at + now.wall - now.steady),
        connected=connected,
        lag_s=_known(lag_s),
        counts=dict(line.saved.counts),
        missing=monitor.state.feed.missing,
        products=[
            _product(
                name, watch, result if result and result.reading.product == name else None, now
            )
            for name, watch in monitor.products.items()
        ],
        alarms=alarm_statuses(monitor.alarms, (a for a in monitor.alarms if a.state != "normal")),
    )


def _product(name: str, watch: ProductWatch, result: Result | None, now: Now) -> ProductStatus:
    trend = watch.state.trend if result and watch.model.screening else None
    return ProductStatus(
        name=name,
        model=watch.model.id,
        method=watch.model.provenance.method,
        t2=trend.t2 if trend else None,
        q=trend.q if trend else None,
        level=trend.level if trend else None,
        analytes=[_analyte(analyte, result, now) for analyte in watch.analytes.values()],
    )


def _analyte(watch: AnalyteWatch, result: Result | None, now: Now) -> AnalyteStatus:
    name, accuracy, unknown = watch.analyte.name, watch.accuracy, watch.unknown(now)
    window, statistics = accuracy.window, None
    if not unknown:
        high, low = accuracy.cusum[-1]
        statistics = AccuracyStatus(
            mse=window.mse,
            rmse=window.rmse,
            rmse_limit=accuracy.rmse_limit,
            bias=window.bias,
            sep=_known(window.sep),
            slope=_known(window.slope),
            cusum=high if high >= low else -low,
            cusum_limit=CUSUM_LIMIT,
        )
    return AnalyteStatus(
        name=name,
        unit=watch.analyte.unit,
        value=result.values.get(name) if result else None,
        interval=watch.interval,
        out_of_range=bool(result and name in result.out_of_range),
        smoothed=watch.state.smoothed if result else None,
        low=watch.limits.low,
        high=watch.limits.high,
        sigma=accuracy.sigma.value,
        pairs=window.count,
        unknown=unknown,
        accuracy=statistics,
        last_lab=accuracy.pairs[-1].lab if accuracy.pairs else None,
        last_lab_time=accuracy.pairs[-1].sampled_at if accuracy.pairs else None,
    )


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
