"""Prometheus metrics, made from the status at each scrape. Every label comes from the
configuration or a model, so no message can add one."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from nirstream.monitor.health import RANK
from nirstream.monitor.result import BELT_STATES, RESULT_STATUSES
from nirstream.monitor.status import AnalyteStatus, LineStatus, ProductStatus
from nirstream.service.clock import steady
from nirstream.service.ports import DaemonStatus, Output, StatusSource
from nirstream.store.committed import Committed

# Each name after `nirstream_`, with its help. One that ends in _total is a counter.
METRICS = {
    "info": "The daemon's id and version.",
    "ready": "1 while every line is subscribed and results can be stored.",
    "reload_failed": "1 if the last reload was refused, so that an older configuration is running.",
    "outbox_results": "Results that the broker has not yet acknowledged.",
    "storage_used_bytes": "The size of the stored data.",
    "storage_budget_bytes": "The size at which the oldest data are deleted.",
    "disk_free_bytes": "Free space on the disk of the state folder.",
    "history_start_timestamp_seconds": "When the oldest stored result or raw spectrum arrived.",
    "notifications_total": "Notifications sent, or failed and to be tried again.",
    "spectra_total": "Spectra by the status of their result.",
    "spectra_missing_total": "Spectra that the sequence numbers show never arrived.",
    "messages_ignored_total": "Messages that were duplicates, retained, refused, or "
    "another probe's.",
    "lab_messages_total": "Lab messages taken from the broker.",
    "health": "NE 107: 0 good, 1 maintenance required, 2 out of specification, "
    "3 function check, 4 failure.",
    "line_state": "1 for the state that the line is in.",
    "broker_connected": "1 while the line is subscribed and its results are accepted.",
    "lag_seconds": "The longest that a message now being read can have waited at the broker.",
    "last_spectrum_timestamp_seconds": "When the latest spectrum arrived.",
    "white_level_counts": "The mean of white less dark, which falls as the lamp ages.",
    "reference_timestamp_seconds": "When the dark or white reference in use was measured.",
    "alarm_active": "1 while the alarm is raised and not shelved.",
    "model_info": "The active model.",
    "t2_ratio": "Running average of Hotelling's T2 as a share of its limit.",
    "q_ratio": "Running average of the spectral residual Q as a share of its limit.",
    "level_deviation": "Running average of the mean absorbance, in the calibration's spreads.",
    "prediction": "The latest live prediction.",
    "prediction_health": "The health of that very prediction, numbered as for the line.",
    "analyte_health": "The same, but also while there is no prediction: then it is 3 or 4.",
    "analyte_indicative": "1 if the analyte stays out of the line's health.",
    "prediction_smoothed": "The running average that out_of_spec watches.",
    "prediction_interval": "Half the width of a prediction's 95% interval.",
    "spec_low": "The lower limit of the specification.",
    "spec_high": "The upper limit of the specification.",
    "sigma": "The expected standard deviation of the residuals.",
    "window_pairs": "The number of lab pairs behind the rolling statistics.",
    "lab_value": "The lab value of the latest pair.",
    "lab_timestamp_seconds": "When the sample of the latest pair was taken.",
    "mse": "Rolling mean squared residual.",
    "rmse": "Rolling root mean squared residual.",
    "rmse_limit": "The RMSE above which rmse_high is raised.",
    "bias": "Rolling mean of lab minus prediction.",
    "sep": "Rolling standard deviation of the residuals.",
    "slope": "Rolling slope of lab on prediction.",
    "cusum": "The larger CUSUM in sigmas, negative if the lab is below the predictions.",
    "cusum_limit": "The size of CUSUM above which residual_drift is raised.",
}
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

Add = Callable[[str, float | None, dict[str, str]], None]


class Metrics(Collector, Output):
    def __init__(self, source: StatusSource) -> None:
        self._source = source
        self._registry = CollectorRegistry()
        self._registry.register(self)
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

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}

        def add(name: str, value: float | None, labels: dict[str, str]) -> None:
            if value is not None:
                if name not in families:
                    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                    families[name] = kind(f"nirstream_{name}", METRICS[name], labels=list(labels))
                families[name].add_metric(list(labels.values()), value)

        status = self._source.status()
        _add_daemon(add, status)
        for line in status.lines:
            _add_line(add, line)
            for alarm in self._source.alarm_statuses(line.name):
                where = {"line": line.name, "product": alarm.product, "analyte": alarm.analyte}
                add(
                    "alarm_active",
                    alarm.active,
                    where | {"alarm": alarm.alarm, "severity": alarm.severity},
                )
        yield from families.values()


def _add_daemon(add: Add, status: DaemonStatus) -> None:
    add("info", 1, {"daemon": status.id, "version": status.version})
    add("ready", status.ready, {})
    add("reload_failed", bool(status.reload_error), {})
    add("outbox_results", status.outbox, {})
    for route, counts in status.routes.items():
        add("notifications_total", counts.sent, {"route": route, "outcome": "sent"})
        add("notifications_total", counts.failed, {"route": route, "outcome": "failed"})
    if usage := status.storage:
        add("storage_used_bytes", usage.used, {})
        add("storage_budget_bytes", usage.budget, {})
        add("disk_free_bytes", usage.disk_free, {})
        add("history_start_timestamp_seconds", usage.results_since, {"data": "results"})
        add("history_start_timestamp_seconds", usage.spectra_since, {"data": "spectra"})


def _add_line(add: Add, line: LineStatus) -> None:
    labels = {"line": line.name}
    for status in RESULT_STATUSES:
        add("spectra_total", line.counts.get(status, 0), labels | {"status": status})
    for reason in ("duplicate", "retained", "refused", "other_probe"):
        add("messages_ignored_total", line.counts.get(reason, 0), labels | {"reason": reason})
    for state in BELT_STATES:
        add("line_state", line.state == state, labels | {"state": state})
    add("spectra_missing_total", line.missing, labels)
    add("lab_messages_total", line.counts.get("lab", 0), labels)
    add("health", RANK[line.condition], labels)
    add("broker_connected", line.connected, labels)
    add("lag_seconds", line.lag_s, labels)
    add("last_spectrum_timestamp_seconds", line.last_spectrum, labels)
    add("white_level_counts", line.references.level, labels)
    for reference, time in line.references.times.items():
        add("reference_timestamp_seconds", time, labels | {"reference": reference})
    for product in line.products:
        _add_product(add, product, labels | {"product": product.name}, line)


def _add_product(
    add: Add, product: ProductStatus, labels: dict[str, str], line: LineStatus
) -> None:
    add("model_info", 1, labels | {"model": product.model})
    if line.state == "measuring":
        add("t2_ratio", product.t2, labels)
        add("q_ratio", product.q, labels)
        add("level_deviation", product.level, labels)
    for analyte in product.analytes:
        _add_analyte(add, analyte, labels | {"analyte": analyte.name}, line)


def _add_analyte(
    add: Add, analyte: AnalyteStatus, labels: dict[str, str], line: LineStatus
) -> None:
    if line.state == "measuring" and analyte.value is not None:
        add("prediction", analyte.value, labels)
        add("prediction_health", RANK[analyte.health], labels)
        add("prediction_smoothed", analyte.smoothed, labels)
    add("analyte_health", RANK[analyte.health], labels)
    add("analyte_indicative", analyte.indicative, labels)
    add("prediction_interval", analyte.interval, labels)
    add("spec_low", analyte.low, labels)
    add("spec_high", analyte.high, labels)
    add("sigma", analyte.sigma, labels)
    add("window_pairs", analyte.pairs, labels)
    add("lab_value", analyte.last_lab, labels)
    add("lab_timestamp_seconds", analyte.last_lab_time, labels)
    if accuracy := analyte.accuracy:
        for name in accuracy.__struct_fields__:
            add(name, getattr(accuracy, name), labels)
