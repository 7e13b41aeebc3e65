"""Taking the status of a running line: its latest verdicts, made worse by what has come since."""

import math
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.alarms.machine import Alarm, AlarmKey
from nirstream.monitor.analyte_watch import AnalyteWatch
from nirstream.monitor.collection import COLLECTING
from nirstream.monitor.health import Health, worst
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.products import product_named
from nirstream.monitor.result import Verdict
from nirstream.monitor.status import (
    AccuracyStatus,
    AlarmStatus,
    AnalyteDetail,
    AnalyteStatus,
    LineStatus,
    Link,
    ProductStatus,
)

_NO_VALUE = Health("failure", "There is no number until the next spectrum.")
_NOT_RUNNING = Health("function_check", "The product is not running.")
_OF_PRODUCT_SPECTRA = "spectral_drift", "out_of_spec"
_OF_ANY_SPECTRA = "bad_spectra", "clock_skew"


def line_status(
    monitor: LineMonitor, link: Link, counts: Mapping[str, int], now: Now
) -> LineStatus:
    condition, result, signals = (
        monitor.condition(now),
        monitor.prediction(now),
        monitor.state.signals,
    )
    verdicts: dict[str, Verdict] = {}
    if result:
        verdicts = {n: v.at_best(condition.analytes[n]) for n, v in result.verdicts.items()}
        shown = worst(Health(v.health, v.reason) for v in verdicts.values() if not v.indicative)
    else:  # an absent number is never a usable one
        shown = _NO_VALUE if condition.line.usable else condition.line
    running = next(iter(monitor.products)) if signals.product is None else signals.product
    products = [
        _product(name, watch, verdicts, shown, now)
        if name == running
        else _product(name, watch, {}, _NOT_RUNNING, now)
        for name, watch in monitor.products.items()
    ]
    analytes = next(product.analytes for product in products if product.name == running)
    lacking = worst([COLLECTING, condition.line]).status
    uncalibrated = dict.fromkeys(
        () if analytes else monitor.products[running].uncalibrated, lacking
    )
    return LineStatus(
        name=monitor.name,
        health=shown.status,
        reason=shown.reason,
        analyte_health={analyte.name: analyte.health for analyte in analytes} | uncalibrated,
        indicative=[analyte.name for analyte in analytes if analyte.indicative],
        condition=condition.line.status,
        condition_reason=condition.line.reason,
        state=signals.state,
        product=signals.product,
        batch=signals.batch,
        result=result.status if result else None,
        last_spectrum=_known(monitor.recent.result_at + now.wall - now.steady),
        old=bool(result and monitor.recent.pace.is_old(now.steady - monitor.recent.prediction_at)),
        connected=link.connected,
        lag_s=_known(link.lag_s),
        counts=dict(counts),
        missing=monitor.state.feed.missing,
        references=replace(monitor.state.references),
        products=products,
        alarms=_alarms(monitor, (alarm for alarm in monitor.alarms if alarm.state != "normal")),
        collecting=monitor.lab.collection.statuses,
        sample_request=monitor.requests.shown,
        standard=signals.standard,
        checks=monitor.checks.statuses(now),
        shadows=monitor.shadows,
    )


def alarm_statuses(monitor: LineMonitor, ever_stirred: bool = False) -> list[AlarmStatus]:
    """Every alarm that the line can have, or just those that were ever raised or shelved."""
    if ever_stirred:
        return _alarms(monitor, (a for a in monitor.alarms if a.since or a.shelved_until))
    return _alarms(monitor, map(monitor.alarms.get, monitor.alarm_keys))


def analyte_detail(monitor: LineMonitor, product: str, analyte: str, now: Now) -> AnalyteDetail:
    """Raises InputError for a product or analyte that the line does not have."""
    product = product_named(product, monitor.products)
    watch, latest = monitor.products[product], monitor.recent.result
    accuracy, spectrum = None, None
    if watch.analytes:
        analyte = watch.model.analyte(analyte).name
        accuracy = watch.analytes[analyte].accuracy
    if (
        latest
        and latest.live
        and not latest.scored.spectrum.standard
        and now.steady - monitor.recent.result_at <= monitor.settings.no_spectra_s
    ):
        model = latest.scored.model
        fits = model and (model.id == watch.model.id or not watch.analytes)
        if latest.scored.product == product and fits:
            spectrum = latest.scored
    return AnalyteDetail(product, analyte, watch.model, accuracy, spectrum)


def _alarms(monitor: LineMonitor, chosen: Iterable[Alarm]) -> list[AlarmStatus]:
    return [
        AlarmStatus(
            alarm=alarm.key.name,
            title=KINDS[alarm.key.name].title,
            product=alarm.key.product,
            analyte=alarm.key.analyte,
            state=alarm.state,
            active=alarm.active,
            present=alarm.present,
            severity=monitor.alarms.severity(alarm),
            message=_message(alarm, monitor),
            advice=KINDS[alarm.key.name].advice,
            since=alarm.since,
            shelved_until=alarm.shelved_until,
        )
        for alarm in chosen
    ]


def _message(alarm: Alarm, monitor: LineMonitor) -> str:
    """What only spectra can renew is not said of the present while none of them count."""
    if monitor.alarms.present(AlarmKey("no_spectra")):
        unwatched: tuple[str, ...] = (*_OF_PRODUCT_SPECTRA, *_OF_ANY_SPECTRA)
    else:
        unwatched = () if monitor.state.signals.state == "measuring" else _OF_PRODUCT_SPECTRA
    past = alarm.present and alarm.key.name in unwatched
    return f"When last measured: {alarm.message}" if past else alarm.message


def _product(
    name: str, watch: ProductWatch, verdicts: Mapping[str, Verdict], absent: Health, now: Now
) -> ProductStatus:
    """`absent` is the health of an analyte without a verdict."""
    trend = watch.trend if verdicts and watch.model.screening else None
    return ProductStatus(
        name=name,
        model=watch.model.id if watch.analytes else "",
        method=watch.model.provenance.method,
        t2=trend.t2 if trend else None,
        q=trend.q if trend else None,
        level=trend.level if trend else None,
        analytes=[
            _analyte(analyte, verdicts.get(key), absent, key in watch.indicative, now)
            for key, analyte in watch.analytes.items()
        ],
    )


def _analyte(
    watch: AnalyteWatch, verdict: Verdict | None, absent: Health, indicative: bool, now: Now
) -> AnalyteStatus:
    accuracy, unknown = watch.accuracy, watch.calibration.unknown(now)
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
        name=watch.analyte.name,
        unit=watch.analyte.unit,
        value=verdict.value if verdict else None,
        interval=verdict.interval if verdict else watch.calibration.expected.interval,
        usual_interval=watch.calibration.expected.interval,
        health=verdict.health if verdict else absent.status,
        reason=verdict.reason if verdict else absent.reason,
        indicative=indicative,
        out_of_range=bool(verdict and verdict.out_of_range),
        smoothed=watch.smoothed if verdict else None,
        low=watch.limits.low,
        high=watch.limits.high,
        sigma=accuracy.sigma.value,
        pairs=window.count,
        outlier_pairs=len(accuracy.apart),
        unknown=unknown,
        accuracy=statistics,
        last_lab=accuracy.pairs[-1].lab if accuracy.pairs else None,
        last_lab_time=accuracy.pairs[-1].sampled_at if accuracy.pairs else None,
    )


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None
