"""The status as samples. Labels come from the configuration, a model or a line's few standards, so
messages cannot add series without end. That is why a batch has no name here."""

from collections.abc import Callable
from typing import get_args

from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.checks.records import StandardStatus
from nirstream.monitor.health import RANK
from nirstream.monitor.result import BELT_STATES, RESULT_STATUSES
from nirstream.monitor.shadow import ShadowStatus
from nirstream.monitor.status import AnalyteStatus, LineStatus, ProductStatus, RequestReason
from nirstream.service.ports import DaemonStatus, StatusSource

# Takes a metric's name, its value or None if that is unknown, and its labels.
Add = Callable[[str, float | None, dict[str, str]], None]

_CHECK_OUTCOMES = {"baseline": 0, "passed": 0, "suspect": 1, "failed": 2, "void": 3}
_SHADOW_VERDICTS = {"too_few": 0, "better": 1, "alike": 2, "worse": 3}


def add_daemon(add: Add, status: DaemonStatus) -> None:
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


def add_line(add: Add, source: StatusSource, name: str) -> None:
    _add_status(add, source.line_status(name))
    for alarm in source.alarm_statuses(name):
        where = {"line": name, "product": alarm.product, "analyte": alarm.analyte}
        add(
            "alarm_active", alarm.active, where | {"alarm": alarm.alarm, "severity": alarm.severity}
        )
    # For a moment, the late results of a shift can reopen its record beside the present one's.
    batches = sorted(source.running_batches(name), key=lambda batch: batch.start)
    for batch in {(batch.kind, batch.product): batch for batch in batches}.values():
        _add_batch(add, batch, {"line": name, "product": batch.product, "kind": batch.kind})


def _add_status(add: Add, line: LineStatus) -> None:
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
        if product.model:
            _add_product(add, product, labels | {"product": product.name}, line)
    for standard in line.checks:
        _add_standard(add, standard, labels | {"standard": standard.name})
    for shadow in line.shadows:
        _add_shadow(add, shadow, labels | {"product": shadow.product})
    _add_sampling(add, line, labels)


def _add_sampling(add: Add, line: LineStatus, labels: dict[str, str]) -> None:
    asked = line.sample_request.reason if line.sample_request else None
    for reason in get_args(RequestReason):
        add("sample_requested", reason == asked, labels | {"reason": reason})
    for analyte in line.collecting:
        own = labels | {"analyte": analyte.name}
        add("collected_samples", analyte.samples, own)
        add("collected_low", analyte.low, own)
        add("collected_high", analyte.high, own)


def _add_standard(add: Add, standard: StandardStatus, labels: dict[str, str]) -> None:
    add("check_outcome", _CHECK_OUTCOMES[standard.outcome], labels)
    add("check_timestamp_seconds", standard.checked or None, labels)
    add("check_due_timestamp_seconds", standard.due or None, labels)
    for check in standard.moves:
        own = labels | {"product": check.product, "analyte": check.analyte}
        add("check_move", check.move, own)
        add("check_limit", check.limit, own)


def _add_shadow(add: Add, shadow: ShadowStatus, labels: dict[str, str]) -> None:
    add("shadow_info", 1, labels | {"model": shadow.model})
    for analyte in shadow.analytes:
        own = labels | {"analyte": analyte.name}
        add("shadow_pairs", analyte.pairs, own)
        add("shadow_verdict", _SHADOW_VERDICTS[analyte.verdict], own)
        for role, errors in ("candidate", analyte.candidate), ("active", analyte.active):
            if errors:
                add("shadow_rmse", errors.rmse, own | {"role": role})
                add("shadow_bias", errors.bias, own | {"role": role})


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


def _add_batch(add: Add, batch: BatchRecord, labels: dict[str, str]) -> None:
    add("batch_start_timestamp_seconds", batch.start, labels)
    for name, tally in batch.analytes.items():
        own = labels | {"analyte": name}
        add("batch_mean", tally.mean, own)
        add("batch_sd", tally.sd, own)
        add("batch_usable_ratio", tally.usable / batch.results, own)
