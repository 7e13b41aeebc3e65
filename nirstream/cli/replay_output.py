"""What `replay` prints: a column for each trial."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

import msgspec

from nirstream.cli.printing import plain, print_table, say
from nirstream.formats.times import format_time
from nirstream.model.figures import padded_figure
from nirstream.monitor.alarms.machine import AlarmEvent, AlarmKey
from nirstream.monitor.moments import clock_text, duration_text
from nirstream.monitor.result import RESULT_STATUSES
from nirstream.replay.from_store import Reach
from nirstream.replay.from_tables import START
from nirstream.replay.recording import AnalyteOutcome, Outcome, agreement
from nirstream.reports.description import title

_MOST_EVENTS = 40

_FIGURES: dict[str, Callable[[AnalyteOutcome], str]] = {
    "model": lambda a: a.model.id,
    "pairs": lambda a: f"{a.overall.count:,}",
    "RMSE": lambda a: padded_figure(a.overall.rmse),
    "bias": lambda a: padded_figure(a.overall.bias),
    "SEP": lambda a: padded_figure(a.overall.sep),
    "slope": lambda a: padded_figure(a.overall.slope),
    "rolling RMSE at the end": lambda a: (
        "-" if a.seen_in_window else padded_figure(a.accuracy.window.rmse)
    ),
    "its limit": lambda a: padded_figure(a.accuracy.rmse_limit) if a.overall.count else "-",
}


def describe_reach(reach: Reach, replayed: int) -> list[str]:
    notes = []
    if reach.lost:
        total = replayed + reach.lost
        notes.append(
            f"Only {replayed:,} of the period's {total:,} stored results ({replayed / total:.0%}) "
            f"could be replayed: raw spectra from before {clock_text(reach.start)} have aged out."
        )
    if reach.results_since:
        notes.append(f"Nothing is left of the results before {clock_text(reach.results_since)}.")
    return notes


def doubts(outcomes: Sequence[Outcome]) -> list[str]:
    """What could make the figures mislead."""
    reasons = Counter(v.reason for v in outcomes[0].lab_values if v.reason and v.value is not None)
    notes = [
        f"Not paired, {count:,} lab {'values' if count > 1 else 'value'}: {reason}."
        for reason, count in reasons.most_common()
    ]
    for outcome in outcomes:
        if seen := {pair.sampled_at for each in outcome.analytes for pair in each.seen}:
            notes.append(
                f"{outcome.name}: the model was made from {len(seen):,} of these samples. They are "
                "left out of its errors, but still flatter its alarms. `nirstream model shadow` "
                "tries it on new ones."
            )
    return notes


def document(outcomes: Sequence[Outcome], notes: Sequence[str]) -> dict[str, object]:
    return {
        "start": format_time(outcomes[0].start),
        "end": format_time(outcomes[0].end),
        "notes": notes,
        "trials": [
            {
                "name": outcome.name,
                "spectra": {status: outcome.spectra[status] for status in RESULT_STATUSES},
                "analytes": list(map(_figures, outcome.analytes)),
                "alarms": [alarm.key._asdict() for alarm in outcome.alarms],
                "events": [
                    msgspec.structs.asdict(event) | {"time": format_time(event.time)}
                    for event in outcome.events
                ],
            }
            for outcome in outcomes
        ],
    }


def print_outcomes(outcomes: Sequence[Outcome], notes: Sequence[str], *, dated: bool) -> None:
    first, when = outcomes[0], _date if dated else _elapsed
    span = f"from {when(first.start)} to {when(first.end)} UTC"
    say(
        f"Replayed {first.spectra.total():,} spectra and {len(first.lab_values):,} lab values "
        + (span if dated else f"over {duration_text(first.end - first.start)}")
    )
    for note in notes:
        say(plain(note))
    names = [plain(outcome.name) for outcome in outcomes]
    say()
    print_table([["", *names], *_statistics(outcomes), *_alarm_counts(outcomes)])

    cells: dict[tuple[float, AlarmKey, str], list[str]] = {}
    for column, outcome in enumerate(outcomes):
        for event in outcome.events:
            row = cells.setdefault((event.time, _key(event), event.change), [""] * len(names))
            row[column] = event.change
    if not cells:
        say("\nNo alarm was raised.")
        return
    ordered = sorted(cells.items(), key=lambda item: item[0][0])
    rows = [[when(time), _subject(key), *row] for (time, key, _), row in ordered[:_MOST_EVENTS]]
    say("\nEvents")
    print_table([["time", "alarm", *names], *rows], text_columns=range(len(names) + 2))
    if len(cells) > _MOST_EVENTS:
        say(f"  and {len(cells) - _MOST_EVENTS:,} more, which --json lists")
    for name, outcome in zip(names, outcomes, strict=True):
        if outcome.alarms:
            say(f"\nAlarms at the end, {name}")
        for alarm in outcome.alarms:
            say(f"  {_subject(alarm.key)}: {plain(alarm.message)}")
    if not dated and any(" UTC" in alarm.message for o in outcomes for alarm in o.alarms):
        say(f"\nThe tables have no dates, so messages count from {clock_text(START)}.")


def _figures(outcome: AnalyteOutcome) -> dict[str, object]:
    overall, accuracy = outcome.overall, outcome.accuracy
    figures = "rmse", "bias", "sep", "slope"
    return {
        "product": outcome.product,
        "analyte": outcome.analyte.name,
        "model": outcome.model.id,
        "sigma": accuracy.sigma.value,
        "pairs": overall.count,
        "seen": len(outcome.seen),
        **{name: getattr(overall, name) for name in figures},
        "window": {
            "pairs": accuracy.window.count,
            "seen": outcome.seen_in_window,
            **{name: getattr(accuracy.window, name) for name in figures},
            "rmse_limit": accuracy.rmse_limit,
        },
    }


def _statistics(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    yield ["Spectra", *("" for _ in outcomes)]
    for status in RESULT_STATUSES:
        if any(outcome.spectra[status] for outcome in outcomes):
            yield [f"  {status}", *(f"{outcome.spectra[status]:,}" for outcome in outcomes)]
    columns = [{(a.product, a.analyte.name): a for a in outcome.analytes} for outcome in outcomes]
    for key, shown in {key: a for column in columns for key, a in column.items()}.items():
        found = [column.get(key) for column in columns]
        yield [plain(f"{shown.product} {title(shown.analyte)}".strip()), *("" for _ in outcomes)]
        paired = any(each and each.overall.count for each in found)
        for name, figure in list(_FIGURES.items())[: None if paired else 2]:
            yield [f"  {name}", *(figure(each) if each else "-" for each in found)]
        if any(each and each.seen for each in found):
            yield from _without_seen(found)


def _without_seen(found: Sequence[AnalyteOutcome | None]) -> Iterator[list[str]]:
    """The trials' errors are then of different samples, so they are also given on the same."""
    yield [
        "  left out: made from them",
        *(f"{len(each.seen):,}" if each else "-" for each in found),
    ]
    common = set.intersection(*({p.sampled_at for p in each.fair} for each in found if each))
    if common and len(found) > 1:
        own = ([p for p in each.fair if p.sampled_at in common] if each else [] for each in found)
        label = f"  RMSE on the {len(common):,} new to all"
        yield [label, *(padded_figure(agreement(pairs).rmse) for pairs in own)]


def _alarm_counts(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    raised = [Counter(_key(e) for e in o.events if e.change == "raised") for o in outcomes]
    if keys := dict.fromkeys(key for counts in raised for key in counts):
        yield ["Times raised", *("" for _ in outcomes)]
    for key in keys:
        yield [f"  {_subject(key)}", *(f"{counts[key]:,}" for counts in raised)]


def _key(event: AlarmEvent) -> AlarmKey:
    return AlarmKey(event.alarm, event.product, event.analyte)


def _subject(key: AlarmKey) -> str:
    return plain(" ".join(filter(None, key)))


def _date(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"


def _elapsed(time: float) -> str:
    minutes, seconds = divmod(round(abs(time - START)), 60)
    return f"{'-' if time < START else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
