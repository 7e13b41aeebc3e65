"""The report on a period of one line."""

from collections import Counter
from collections.abc import Iterable, Sized
from datetime import tzinfo

from nirstream.monitor.health import STATUSES
from nirstream.monitor.result import RESULT_STATUSES
from nirstream.reports import agreement_charts, description
from nirstream.reports.agreement_charts import Points
from nirstream.reports.page import render
from nirstream.reports.period import tables
from nirstream.reports.period.records import AnalyteRecord, ModelRecord, Period
from nirstream.reports.period.time_charts import model_marks, time_charts
from nirstream.reports.wording import share, when

# Of a longer list, the latest are shown.
_MOST_ROWS = 200

# The others are called by their names.
_SPECTRA = {
    "ok": "familiar",
    "outlier": "outliers",
    "no_product": "of an empty belt",
    "standard": "of a standard",
}


def period_page(period: Period, zone: tzinfo) -> str:
    standings = tables.lab_standings(period)
    return render(
        "period.html",
        zone,
        line=period.line,
        span=f"{when(period.start, zone)} to {when(period.end, zone)}",
        facts=_facts(period, standings.values(), zone),
        aged_out=_aged_out(period, zone),
        health=tables.health_rows(period),
        collecting=any(status == "collected" for status, _ in period.results),
        collected=tables.collected_rows(standings),
        sections=[_section(record, period, zone) for record in period.analytes],
        most=_MOST_ROWS,
        batches=tables.batch_rows(period, zone),
        check_totals=tables.check_totals(period),
        unpassed_checks=tables.unpassed_check_rows(period, zone),
        alarm_totals=tables.alarm_totals(period),
        alarms=tables.alarm_rows(period, zone),
        changes=tables.change_rows(period, zone),
        left_out=tables.left_out_rows(standings, zone),
        models=[description.model_facts(model, zone, from_file=False) for model in period.models],
    )


def _facts(period: Period, standings: Iterable[str], zone: tzinfo) -> description.Facts:
    statuses: Counter[str] = Counter()
    healths: Counter[str] = Counter()
    for (status, health), count in period.results.items():
        statuses[status] += count
        healths[health] += count
    spectra = [f"{statuses[s]:,} {_SPECTRA.get(s, s)}" for s in RESULT_STATUSES if statuses[s]]
    shares = [
        f"{share(healths[health], healths.total())} {health.replace('_', ' ')}"
        for health in STATUSES
        if healths[health]
    ]
    lab = [f"{n:,} {standing}" for standing, n in Counter(standings).most_common()]
    checks = {(check.time, check.standard) for check in period.checks}
    failed = {(check.time, check.standard) for check in period.checks if check.outcome == "failed"}
    facts = [
        ("Time zone", str(zone)),
        ("Spectra", ", ".join(spectra) or ("aged out" if period.results_since else "none")),
        ("Their health", ", ".join(shares)),
        ("Lab values", ", ".join(lab) or "none"),
        ("Checks", f"{len(checks):,}, of which {_count(failed)} failed" if checks else ""),
        ("Alarms", _count(period.episodes)),
        ("Changes", _count(period.changes)),
    ]
    return [(name, value) for name, value in facts if value]


def _count(things: Sized) -> str:
    return f"{len(things):,}" if len(things) else "none"


def _aged_out(period: Period, zone: tzinfo) -> str:
    if not period.results_since:
        return ""
    return (
        f"Single results from before {when(period.results_since, zone)} have aged out, and are "
        "missing from the counts of spectra and of their health. All else covers the whole period."
    )


def _section(record: AnalyteRecord, period: Period, zone: tzinfo) -> dict[str, object]:
    return {
        "title": tables.analyte_title(record.product, record.analyte.name, record.analyte.unit),
        "charts": time_charts(record, period, zone),
        "models": [_model_part(each, *mark) for each, mark in model_marks(record.models)],
    }


def _model_part(record: ModelRecord, colour: str, marker: str) -> dict[str, object]:
    test = record.test
    points = [Points("", test.reference, test.predicted, colour, marker)]
    return {
        "id": record.model.id,
        "test": test,
        "charts": [
            agreement_charts.prediction_chart(test.analyte, points, "The line is agreement."),
            agreement_charts.residual_chart(test.analyte, points),
        ],
    }
