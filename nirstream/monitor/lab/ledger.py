"""Changing what is known of samples. Nothing is replaced without a record of what it was."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.monitor.commands import Signed
from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.matching import Identifier
from nirstream.monitor.lab.occasions import RECENT_S, Occasions
from nirstream.monitor.lab.pairing import Pairing
from nirstream.monitor.lab.precedence import (
    has_moved,
    higher,
    is_time_ignored,
    outdated,
    redescribed,
    time_revision,
)
from nirstream.monitor.lab.records import LabChange, LabValue, Sample, Statement, amount
from nirstream.monitor.lab.report import Report
from nirstream.monitor.lab.units import convert_unit, is_convertible
from nirstream.monitor.moments import Now, clock_text
from nirstream.monitor.settings import MonitorSettings

MAX_WAITING = 10_000
_WAITING_FOR_S = 7 * 86400


@dataclass
class Receipt:
    """The values that a step concerned, as they now stand, and in words what it did or ignored.

    `replaced` is the number of a value that it replaced, if any.
    """

    values: list[LabValue] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    replaced: int = 0
    news: bool = False


class Ledger:
    """For one command, which came by `route`. `analytes` gathers those whose pairs may differ."""

    def __init__(
        self, history: History, settings: MonitorSettings, command: Signed, route: str, now: Now
    ) -> None:
        self._history, self._command, self._route, self._now = history, command, route, now
        self._occasions = Occasions(history)
        self._identifier = Identifier(history, self._occasions)
        self._pairing = Pairing(history, settings, self._occasions)
        self.analytes: set[str] = set()

    def take(self, report: Report) -> Receipt:
        """Adds a sample, or brings the one that it describes up to date."""
        given = report.sample
        for waiting in self._history.samples.around(given.key, given.near) if given.key else ():
            if waiting.sampled_at is None and not waiting.question:  # its spectra may just be in
                self._pair(waiting, self._history.values.of(waiting))
        known, question, note = self._identifier.match(report)
        if known is None:
            if given.revision is None and not any(v is not None for v in report.values.values()):
                return Receipt(notes=[f"{name} has no value to withdraw" for name in report.values])
            self._check_room(given)
            if given.key:  # a run of spectra that another had may now be this one's
                self._history.samples.unsettle(given.key, given.near)
        said = self._history.log.said_of(known) if known else []
        if known:
            sample = redescribed(known, given, said, self._route)
        else:
            revision = time_revision(given)
            sample = replace(given, question=question, revision=revision, timed_by=self._route)
        receipt = self._update(known, sample, report, said)
        if note and not known:
            receipt.notes.append(note)
        if known and given.stated_at and is_time_ignored(sample, given):
            time = clock_text(given.stated_at)
            receipt.ignored.append(f"the time {time} of {known} is ignored: it was corrected")
        return receipt

    def reject(self, report: Report) -> Receipt:
        """Withdraws the report's values, but not a retest or a correction that has replaced one."""
        known = self._identifier.match(report).sample
        if not known or (known.stated_at and is_time_ignored(known, report.sample)):
            return Receipt()
        values, said = self._history.values.of(known), self._history.log.said_of(known)
        standing = [
            s for s in said if (own := values.get(s.analyte.casefold())) and own.value == s.value
        ]
        gone = dict.fromkeys(name for name in report.values if report.restates(name, standing))
        return self._update(known, known, Report(known, gone), said) if gone else Receipt()

    def amend(self, known: Sample, sample: Sample, values: Mapping[str, float | None]) -> Receipt:
        """A person gives it another id, time or values. It may turn out to be another sample."""
        moved = (sample.key, sample.time, sample.end) != (known.key, known.time, known.end)
        if moved:
            sample = replace(sample, sampled_at=None, until=None, question="", timed_by=self._route)
            if twin := self._twin(sample):
                return self._merge(known, twin, sample, values)
            if sample.stated_at is None and not self._occasions.open_to(sample):
                sample = replace(sample, sampled_at=known.sampled_at)
        receipt = self._update(
            known, sample, Report(sample, values), self._history.log.said_of(known)
        )
        self._history.samples.unsettle(known.key, known.near)
        return receipt

    def answer(self, known: Sample) -> Receipt:
        """A person says that a sample in question is one of its own."""
        sample = replace(known, question="")
        if sample.stated_at is None and len(self._occasions.open_to(sample)) > 1:
            raise InputError(f"{known} cannot just be confirmed: {known.question}")
        sample, values = self._pair(sample, self._history.values.of(known))
        return Receipt(
            values, [self._record(known, sample, f"{sample} is confirmed as one of its own")]
        )

    def confirm(self, value: LabValue) -> None:
        sample = self._history.samples.get(value.sample)
        self._history.values.save(replace(value, confirmed=True, held=False))
        self._record(
            sample, sample, f"{value.analyte} {amount(value.value)} of {sample} was confirmed"
        )
        self.analytes.add(value.analyte)

    def settle(self) -> None:
        for sample in self._history.samples.unsettled():
            if not self._pairing.tired:
                self._pair(sample, self._history.values.of(sample))

    def _check_room(self, new: Sample) -> None:
        if (
            self._route in ("mqtt", "http")
            and self._history.values.waiting(self._now.wall - _WAITING_FOR_S) >= MAX_WAITING
            and not self._pairing.has_spectra(new)
        ):
            raise InputError(
                f"{MAX_WAITING:,} lab messages of the last week have not paired, "
                "so only values that have spectra are taken"
            )

    def _update(
        self, known: Sample | None, sample: Sample, report: Report, said: list[Statement]
    ) -> Receipt:
        """Saves what was `known` as `sample`, with the report's values, and records the change."""
        before, receipt = self._history.values.of(known) if known else {}, Receipt()
        values = dict(before)
        for analyte, value in report.values.items():
            old = before.get(analyte.casefold())
            new = self._stated(old, analyte, report)
            if (
                old
                and old.value != new.value
                and (why := outdated(old, analyte, report, said, self._route))
            ):
                receipt.ignored.append(f"{analyte} {amount(value)} of {known} is ignored: {why}")
            else:
                values[analyte.casefold()] = new
        if sample != known or values != before:
            moved = known is not None and has_moved(known, sample)
            if known and moved and known.key == sample.key and self._occasions.of(known):
                sample = replace(sample, left_at=known.sampled_at)
            sample, saved = self._pair(sample, values, moved=moved)
            values, receipt.news = dict(zip(values, saved, strict=True)), True
        receipt.values = [values[name.casefold()] for name in report.values or values]
        if known:
            receipt.notes += self._record_moves(known, sample)
            for analyte, old in before.items():
                if (new := values[analyte]).value != old.value:
                    receipt.notes.append(self._record_value(known, sample, old, new))
                    if None not in (old.value, new.value):
                        receipt.replaced = receipt.replaced or new.number
            for analyte, new in values.items():  # it may be of another sample, and be undone too
                if receipt.replaced and analyte not in before and new.value is not None:
                    receipt.notes.append(
                        self._record_value(known, sample, replace(new, value=None), new)
                    )
        receipt.news |= self._remember(sample, report, said)
        return receipt

    def _stated(self, old: LabValue | None, analyte: str, report: Report) -> LabValue:
        value, unit = report.values[analyte], report.units.get(analyte, "")
        models_unit = old.unit if old and old.prediction is not None else ""
        if value is not None and unit and models_unit and is_convertible(unit, models_unit):
            value, unit = convert_unit(value, unit, models_unit), models_unit
        route, now = self._route, self._now.wall
        if old is None:
            old = LabValue(analyte=analyte, value=value, unit=unit, route=route, received=now)
        elif old.value != value or (old.unit and unit not in ("", old.unit)):
            old = replace(old, value=value, unit=unit, route=route, confirmed=False, held=False)
            old = replace(old, corrected=old.corrected or route == "person")
        return replace(old, revision=higher(old.revision, report.sample.revision))

    def _remember(self, sample: Sample, report: Report, said: list[Statement]) -> bool:
        """What a report says, even if that is only an id and a time. True if any of it is new."""
        given = report.sample
        described = given.key, given.time, given.precision_s, given.end
        statements = [
            Statement(sample.number, *described, analyte, value)
            for analyte, value in (report.values or {"": None}).items()
        ]
        new = [statement for statement in statements if statement not in said]
        for statement in new:
            self._history.log.add_statement(statement)
        return bool(new)

    def _twin(self, sample: Sample) -> Sample | None:
        if sample.stated_at is not None:
            return self._identifier.namesake(Report(sample, {}))
        if self._occasions.open_to(sample):
            return None
        others = self._history.samples.around(sample.key, sample.received)
        near = (s for s in reversed(others) if abs(s.near - sample.near) <= RECENT_S)
        return next((s for s in near if s.number != sample.number), None)

    def _merge(
        self, known: Sample, twin: Sample, sample: Sample, changed: Mapping[str, float | None]
    ) -> Receipt:
        theirs, own = self._history.values.of(twin), self._history.values.of(known)
        self.analytes.update(value.analyte for value in own.values())
        for name in changed:
            own.pop(name.casefold(), None)
        stated = {value.analyte: value.value for value in own.values()} | dict(changed)
        values = {name: value for name, value in stated.items() if value is not None}
        report = Report(sample, values, {value.analyte: value.unit for value in own.values()})
        for name, value in values.items():
            old = theirs.get(name.casefold())
            if old and old.value not in (None, self._stated(old, name, report).value):
                raise InputError(
                    f"that would make it {twin}, whose {name} is {amount(old.value)} and not "
                    f"{amount(value)}. Withdraw one of the two first"
                )
        self._history.samples.merge(known, twin)
        said = self._history.log.said_of(twin)
        merged = replace(redescribed(twin, sample, said, self._route), question="")
        withdrawn = [name for name in stated.keys() - values if name.casefold() not in theirs]
        report = report._replace(values=dict.fromkeys(withdrawn) | values)
        receipt = self._update(twin, merged, report, said)
        twin = self._history.samples.get(twin.number)
        listed = ", ".join(f"{name} {amount(value)}" for name, value in values.items())
        receipt.notes.append(
            self._record(known, twin, f"{known}, with {listed}, was found to be {twin}")
        )
        return receipt

    def _pair(
        self, sample: Sample, values: Mapping[str, LabValue], *, moved: bool = False
    ) -> tuple[Sample, list[LabValue]]:
        sample, saved = self._pairing.pair(sample, values.values(), moved=moved)
        self.analytes.update(value.analyte for value in (*values.values(), *saved))
        return sample, saved

    def _record_moves(self, known: Sample, sample: Sample) -> list[str]:
        texts = []
        if known.sample_id and known.sample_id != sample.sample_id:
            texts.append(f"{known} was given the id {sample.sample_id!r}")
        if known.sampled_at and _span(known) != _span(sample) and has_moved(known, sample):
            name = f"sample {sample.sample_id!r}" if sample.sample_id else "a sample"
            texts.append(f"the time of {name} was corrected from {_span(known)} to {_span(sample)}")
        elif known.sampled_at is None and sample.stated_at and self._route == "person":
            texts.append(f"{known} was given the time {_span(sample)}")
        return [self._record(known, sample, text) for text in texts]

    def _record_value(self, known: Sample, sample: Sample, old: LabValue, new: LabValue) -> str:
        if new.value is None:
            text = f"{old.analyte} {amount(old.value)} of {sample} was withdrawn"
        elif old.value is None:
            text = f"{old.analyte} {amount(new.value)} was added to {sample}"
        else:
            text = f"{old.analyte} {amount(new.value)} replaced {amount(old.value)} of {sample}"
        if old.corrected and old.route == "person" != new.route:
            text += ", against a person's correction"
        return self._record(known, sample, text, old)

    def _record(self, known: Sample, sample: Sample, text: str, old: LabValue | None = None) -> str:
        change = LabChange(
            time=self._now.wall,
            sample=sample.number,
            text=text,
            analyte=old.analyte if old else "",
            old=old.value if old else None,
            was_sampled_at=known.sampled_at,
            sampled_at=sample.sampled_at,
            by=self._command.by,
            why=self._command.why,
            user=self._command.user,
        )
        self._history.log.add_change(change)
        return text


def _span(sample: Sample) -> str:
    times = dict.fromkeys(filter(None, (sample.sampled_at, sample.until)))
    return " until ".join(clock_text(time, seconds=True) for time in times) or "none"
