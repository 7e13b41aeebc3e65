"""A period's tables as text. The first row of each is its header."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import tzinfo
from math import nan
from typing import Literal, TypeAlias

from nirstream.model.figures import figure, padded_figure, signed_figure
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.batch_record import Tally
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.health import STATUSES
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.moments import duration_text
from nirstream.reports.period.log import Episode
from nirstream.reports.period.records import Period
from nirstream.reports.wording import reworded, share, when

Rows: TypeAlias = list[list[str]]
LabStanding: TypeAlias = Literal[
    "paired", "collected", "withdrawn", "not paired", "of outliers", "held"
]


def analyte_title(product: str, analyte: str, unit: str = "") -> str:
    return " ".join(filter(None, (product, analyte, unit and f"({unit})")))


def health_rows(period: Period) -> Rows:
    indicative = {(r.product, r.analyte.name) for r in period.analytes if r.limits.indicative}
    rows = [["Analyte", "Predictions", *(s.replace("_", " ").capitalize() for s in STATUSES)]]
    for key, counts in sorted(period.verdicts.items()):
        name = analyte_title(*key, "indicative" if key in indicative else "")
        total = counts.total()
        rows.append([name, f"{total:,}", *(share(counts[s], total) for s in STATUSES)])
    return rows


def lab_standings(period: Period) -> dict[LabValue, LabStanding]:
    counted = {p.number for record in period.analytes for each in record.models for p in each.pairs}

    def standing(value: LabValue) -> LabStanding:
        if value.value is None:
            return "withdrawn"
        if not value.spectra:
            return "held" if value.held else "not paired"
        if value.prediction is None:
            return "collected"
        if value.number in counted:
            return "paired"
        return "of outliers" if value.with_outliers and not value.held else "held"

    return {value: standing(value) for value in period.lab_values}


def collected_rows(standings: Mapping[LabValue, LabStanding]) -> Rows:
    found: dict[str, list[float]] = defaultdict(list)
    for value, standing in standings.items():
        if standing == "collected":
            found[analyte_title(value.product, value.analyte)].append(value.value or 0)
    return [
        ["Analyte", "Samples", "Lowest lab value", "Highest lab value"],
        *(
            [name, f"{len(values):,}", figure(min(values), 6), figure(max(values), 6)]
            for name, values in sorted(found.items())
        ),
    ]


def left_out_rows(standings: Mapping[LabValue, LabStanding], zone: tzinfo) -> Rows:
    rows = [["Sampled", "Sample", "Analyte", "Value", "Reason"]]
    for value, standing in standings.items():
        predicted = f"predicted as {padded_figure(value.prediction or 0)}"
        reasons = {
            "withdrawn": "Withdrawn",
            "held": f"Held as a likely typing error, {predicted}",
            "of outliers": f"Its spectra were outliers, {predicted}",
            "not paired": f"Not paired: {reworded(value.reason, zone)}",
        }
        if standing in reasons:
            sampled = when(value.sampled_at, zone) if value.sampled_at else "unknown"
            shown = "" if value.value is None else figure(value.value, 6)
            rows.append([sampled, value.sample_id, value.analyte, shown, reasons[standing]])
    return rows


def batch_rows(period: Period, zone: tzinfo) -> Rows:
    rows = [["Name", "Start", "Lasted", "Analyte", "Results", "Usable", "Mean", "SD", "Min", "Max"]]
    for batch in period.batches:
        lasted = "running" if batch in period.running else duration_text(batch.end - batch.start)
        for name, tally in (batch.analytes or {"": Tally("")}).items():
            figures = tally.mean, tally.sd, tally.least, tally.most
            rows.append(
                [
                    batch.name,
                    when(batch.start, zone),
                    lasted,
                    analyte_title(batch.product, name, tally.unit),
                    f"{batch.results:,}",
                    share(tally.usable, batch.results),
                    *(padded_figure(nan if each is None else each) for each in figures),
                ]
            )
    return rows


def check_totals(period: Period) -> Rows:
    found: dict[tuple[str, str], list[CheckRecord]] = defaultdict(list)
    for check in period.checks:
        if check.analyte:
            found[check.standard, _checked(check)].append(check)
    rows = [
        ["Standard", "Analyte", "Checks", "Passed", "Suspect", "Failed", "Latest move", "Limit"]
    ]
    for key, checks in sorted(found.items()):
        n = Counter(check.outcome for check in checks)
        counts = len(checks), n["baseline"] + n["passed"], n["suspect"], n["failed"]
        rows.append([*key, *map(str, counts), *_move_and_limit(checks[-1])])
    return rows


def unpassed_check_rows(period: Period, zone: tzinfo) -> Rows:
    rows = [["Time", "Standard", "Analyte", "Move", "Limit", "Outcome"]]
    for check in period.checks:
        if check.outcome not in ("baseline", "passed"):
            outcome = ": ".join(filter(None, (check.outcome.capitalize(), check.reason)))
            first = when(check.time, zone), check.standard, _checked(check)
            rows.append([*first, *_move_and_limit(check), reworded(outcome, zone)])
    return rows


def _checked(check: CheckRecord) -> str:
    return analyte_title(check.product, check.analyte, check.unit)


def _move_and_limit(check: CheckRecord) -> tuple[str, str]:
    if check.move is None or check.limit is None:
        return "-", "-"
    return signed_figure(check.move), f"± {figure(check.limit)}"


def alarm_totals(period: Period) -> Rows:
    times, seconds = Counter(map(_alarm_title, period.episodes)), defaultdict[str, float](float)
    for episode in period.episodes:
        lasted_s = (episode.cleared or period.end) - max(episode.raised.time, period.start)
        seconds[_alarm_title(episode)] += max(lasted_s, 0)
    return [
        ["Alarm", "Times", "Present in this period for"],
        *([name, f"{n:,}", duration_text(seconds[name])] for name, n in times.most_common()),
    ]


def alarm_rows(period: Period, zone: tzinfo) -> Rows:
    rows = [["Raised", "Alarm", "Lasted", "Message at that time"]]
    for episode in period.episodes:
        raised, attended = episode.raised, episode.attended
        message = reworded(raised.message, zone)
        if attended:
            message += f" {attended.change.capitalize()} {when(attended.time, zone)}"
            message += f" by {attended.by}" if attended.by else ""
            message += f": {attended.why}" if attended.why else "."
        lasted = duration_text(episode.cleared - raised.time) if episode.cleared else "not cleared"
        rows.append([when(raised.time, zone), _alarm_title(episode), lasted, message])
    return rows


def _alarm_title(episode: Episode) -> str:
    event = episode.raised
    subject = analyte_title(event.product, event.analyte)
    return ": ".join(filter(None, (KINDS[event.alarm].title, subject)))


def change_rows(period: Period, zone: tzinfo) -> Rows:
    return [
        ["Time", "By", "What", "Why"],
        *([when(c.time, zone), c.person, reworded(c.what, zone), c.why] for c in period.changes),
    ]
