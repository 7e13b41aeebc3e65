"""The report on a period of one line."""

from collections import Counter
from collections.abc import Callable, Collection
from datetime import datetime, tzinfo
from typing import TypeAlias

from nirstream.monitor.health import STATUSES
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.moments import duration_text
from nirstream.monitor.result import RESULT_STATUSES
from nirstream.reports import agreement_charts, description
from nirstream.reports.agreement_charts import Points
from nirstream.reports.description import number
from nirstream.reports.page import render
from nirstream.reports.period import AnalyteRecord, ModelRecord, Period
from nirstream.reports.period_charts import model_marks, time_charts
from nirstream.reports.period_log import Episode

When: TypeAlias = Callable[[float], str]

# Of a longer list, the latest are shown.
_MOST_ROWS = 200


def period_page(period: Period, zone: tzinfo) -> str:
    def when(time: float) -> str:
        return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d\u00a0%H:%M}"

    models = {each.model.id: each.model for record in period.analytes for each in record.models}
    counted = {p.number for record in period.analytes for each in record.models for p in each.pairs}
    standings = {value: _standing(value, counted) for value in period.lab_values}
    return render(
        "period.html",
        line=period.line,
        span=f"{when(period.start)} to {when(period.end)}",
        facts=_facts(period, Counter(standings.values()), zone, when),
        sections=[_section(record, period, zone) for record in period.analytes],
        most=_MOST_ROWS,
        alarm_totals=_alarm_totals(period),
        alarms=[_alarm_row(episode, when) for episode in period.episodes],
        changes=[[when(c.time), c.person, c.what, c.why] for c in period.changes],
        left_out=[_lab_row(value, s, when) for value, s in standings.items() if s != "paired"],
        models=[description.model_facts(model) for model in models.values()],
    )


def _facts(period: Period, standings: Counter[str], zone: tzinfo, when: When) -> description.Facts:
    statuses: Counter[str] = Counter()
    healths: Counter[str] = Counter()
    for (status, health), count in period.results.items():
        statuses[status] += count
        healths[health] += count
    total = statuses.total()
    spectra = ", ".join(f"{statuses[s]:,} {s}" for s in RESULT_STATUSES if statuses[s]) or "none"
    if period.results_since:
        spectra += f" (those before {when(period.results_since)} have aged out)"
    shares = (f"{healths[h] / total:.1%} {h.replace('_', ' ')}" for h in STATUSES if healths[h])
    return [
        ("Period", f"{when(period.start)} to {when(period.end)}, in the time zone {zone}"),
        ("Spectra", spectra),
        ("Their health", ", ".join(shares) or "-"),
        ("Lab values", ", ".join(f"{n:,} {s}" for s, n in standings.most_common()) or "none"),
        ("Alarms", f"{len(period.episodes):,}" if period.episodes else "none"),
        ("Changes", f"{len(period.changes):,}" if period.changes else "none"),
    ]


def _section(record: AnalyteRecord, period: Period, zone: tzinfo) -> dict[str, object]:
    return {
        "title": f"{record.product} {description.title(record.analyte)}".strip(),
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


def _subject(episode: Episode) -> str:
    event = episode.raised
    return " ".join(filter(None, (event.alarm, event.product, event.analyte)))


def _alarm_totals(period: Period) -> list[list[str]]:
    times, seconds = Counter(map(_subject, period.episodes)), dict[str, float]()
    for episode in period.episodes:
        lasted_s = (episode.cleared or period.end) - max(episode.raised.time, period.start)
        seconds[_subject(episode)] = seconds.get(_subject(episode), 0) + max(lasted_s, 0)
    return [[name, f"{n:,}", duration_text(seconds[name])] for name, n in times.most_common()]


def _alarm_row(episode: Episode, when: When) -> list[str]:
    raised, attended, message = episode.raised, episode.attended, episode.raised.message
    if attended:
        message += f" {attended.change.capitalize()} {when(attended.time)}"
        message += f" by {attended.by}" if attended.by else ""
        message += f": {attended.why}" if attended.why else "."
    lasted = duration_text(episode.cleared - raised.time) if episode.cleared else "not cleared"
    return [when(raised.time), _subject(episode), lasted, message]


def _standing(value: LabValue, counted: Collection[int | None]) -> str:
    if value.value is None:
        return "withdrawn"
    if value.prediction is None:
        return "not paired"
    if value.number in counted:
        return "paired"
    return "of outliers" if value.with_outliers and not value.held else "held"


def _lab_row(value: LabValue, standing: str, when: When) -> list[str]:
    why = {
        "withdrawn": "Withdrawn",
        "held": f"Held as a likely typing error, predicted as {number(value.prediction or 0)}",
        "of outliers": f"Its spectra were outliers, predicted as {number(value.prediction or 0)}",
        "not paired": f"Not paired: {value.reason}",
    }[standing]
    shown = "" if value.value is None else f"{value.value:g}"
    return [when(value.sampled_at or value.received), value.sample_id, value.analyte, shown, why]
