"""A line's lab commands: checking them, saying what came of them, and renewing the statistics."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import inf
from typing import TypeVar

from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.model.figures import figure
from nirstream.monitor.collection import Collection
from nirstream.monitor.commands import (
    AddLab,
    AmendLab,
    ConfirmLab,
    LabSample,
    OnSample,
    Signed,
    TakeSample,
    UndoLab,
    check_sampling,
)
from nirstream.monitor.lab.analytes import analytes_of
from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.ledger import Ledger, Receipt
from nirstream.monitor.lab.records import LabValue, Mark, Sample, amount
from nirstream.monitor.lab.report import Report
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.lab.sampling_times import same_time
from nirstream.monitor.lab.undoing import earlier_values
from nirstream.monitor.moments import Now, clock_text
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.timing import BACKLOG_S

C = TypeVar("C", bound=OnSample)


class LabDesk:
    """A command that raises InputError has changed nothing."""

    def __init__(
        self, history: History, settings: MonitorSettings, products: Mapping[str, ProductWatch]
    ) -> None:
        self._history, self._settings, self._products = history, settings, products
        self._analytes = analytes_of((each.product for each in products.values()), settings)
        self.collection = Collection(history, settings, products)

    def add(self, command: AddLab, now: Now) -> str:
        """Says nothing of a file that brings no news. What it ignores of one has a line each."""
        reports = [self._report(given, command, now) for given in command.samples]
        ledger = self._ledger(command, now, "file" if command.imported else command.source)
        receipts = [
            ledger.reject(report) if given.rejected else ledger.take(report)
            for given, report in zip(command.samples, reports, strict=True)
        ]
        self.review(ledger.analytes, now)
        ignored = [note for receipt in receipts for note in receipt.ignored]
        if command.imported and not ignored and not any(receipt.news for receipt in receipts):
            return ""
        outcome = self._describe(receipts)
        if len(receipts) == 1 and receipts[0].replaced:
            outcome += f". `nirstream lab undo --number {receipts[0].replaced}` takes that back"
        return ("\n" if command.imported else "; ").join([outcome, *ignored])

    def amend(self, command: AmendLab, now: Now) -> str:
        sample = known = self._find(command)
        if command.new_id is not None:
            sample = replace(sample, sample_id=command.new_id)
        if command.time is not None:
            end = sample.end if sample.end and sample.end > command.time else None
            sample = replace(sample, time=command.time, precision_s=0.0, end=end)
        if command.end is not None:
            sample = replace(
                sample, time=sample.stated_at or sample.sampled_at, precision_s=0.0, end=command.end
            )
        if sample == known and not command.values:
            raise InputError("nothing would change: give another id, time or value")
        check_sampling(sample.sample_id, sample.time, sample.end, now.wall)
        values, _ = self._analytes.read(command.values, {})
        return self._amend(known, sample, values, command, now)

    def undo(self, command: UndoLab, now: Now) -> str:
        sample = self._find(command)
        values = earlier_values(sample, self._history.log.changes_of(sample), command.analyte)
        return self._amend(sample, sample, values, command, now)

    def confirm(self, command: ConfirmLab, now: Now) -> str:
        held = self._history.values.held()
        if command.number is not None or command.near is not None:
            number = self._find(command).number
            held = [v for v in held if v.sample == number and command.analyte in ("", v.analyte)]
        else:
            key = sample_key(command.sample_id)
            held = [value for value in held if key and sample_key(value.sample_id) == key]
        if not held:
            raise InputError("no such lab value is held")
        ledger, sample = self._ledger(command, now), self._history.samples.get(held[0].sample)
        if sample.question:
            receipt = ledger.answer(sample)
            self.review(ledger.analytes, now)
            return self._describe([receipt])
        held = [value for value in held if value.spectra]
        for value in held:
            ledger.confirm(value)
        self.review(ledger.analytes, now)
        return "Confirmed " + ", ".join(f"{v.analyte} {amount(v.value)}" for v in held)

    def take_sample(self, command: TakeSample, now: Now) -> str:
        if not command.sample_id:
            raise InputError("a sample needs a sample_id")
        key, mark = sample_key(command.sample_id), Mark(command.time or now.wall, command.end)
        check_sampling(command.sample_id, *mark, now.wall)
        earlier = self._history.samples.mark_near(key, mark.time)
        if earlier and _is_repeat(command, mark, earlier):
            mark = earlier
        else:
            self._history.samples.add_mark(command.sample_id, mark)
            self._history.samples.unsettle(key, mark.time)
            self.settle(now)
        return f"Sample {command.sample_id!r} was taken at {clock_text(mark.time)}"

    def located(self, command: C) -> C:
        """With its sample named by id and time too, since a replay numbers values differently."""
        value = self._history.values.get(command.number) if command.number else None
        if value is None:
            return command
        sample = self._history.samples.get(value.sample)
        return replace(command, sample_id=sample.sample_id, near=sample.near, analyte=value.analyte)

    def settle(self, now: Now) -> None:
        """Pairs samples again for which spectra or a mark have come since."""
        if self._history.samples.unsettled():
            ledger = self._ledger(Signed(source="daemon"), now)
            ledger.settle()
            self.review(ledger.analytes, now)

    def review(self, analytes: Iterable[str], now: Now) -> None:
        """In every product, and once for those that share a predictor."""
        self.collection.review()
        for analyte in sorted(analytes):
            watches = (product.analytes.get(analyte) for product in self._products.values())
            for calibration in dict.fromkeys(watch.calibration for watch in watches if watch):
                calibration.review(now)

    def _ledger(self, command: Signed, now: Now, route: str = "person") -> Ledger:
        return Ledger(self._history, self._settings, command, route, now)

    def _amend(
        self,
        known: Sample,
        sample: Sample,
        values: Mapping[str, float | None],
        command: Signed,
        now: Now,
    ) -> str:
        ledger = self._ledger(command, now)
        receipt = ledger.amend(known, replace(sample, revision=known.revision), values)
        self.review(ledger.analytes, now)
        return self._describe([receipt])

    def _report(self, given: LabSample, command: AddLab, now: Now) -> Report:
        if not given.rejected:  # it adds no sample
            check_sampling(given.sample_id, given.time, given.end, now.wall, given.precision_s)
        sample = Sample(
            sample_id=given.sample_id,
            time=given.time,
            precision_s=given.precision_s,
            end=given.end,
            revision=given.revision,
            received=now.wall,
        )
        values, units = self._analytes.read(given.values, given.units)
        apart_s = inf if given.apart_s is None else given.apart_s
        return Report(sample, values, units, command.repeated, command.imported, apart_s)

    def _find(self, command: OnSample) -> Sample:
        sample = self._named(command)
        for stored in self._history.values.of(sample).values():
            if command.seen.get(name := stored.analyte, stored.value) != stored.value:
                what = "withdrawn" if stored.value is None else f"set to {amount(stored.value)}"
                raise InputError(f"{name} of {sample} has been {what} in the meantime")
        return sample

    def _named(self, command: OnSample) -> Sample:
        if command.number is not None:
            if not (value := self._history.values.get(command.number)):
                raise InputError(f"no lab value has the number {command.number}")
            return self._history.samples.get(value.sample)
        near = command.near or inf
        samples = self._history.samples.around(sample_key(command.sample_id), near)
        if not samples or not (command.sample_id or command.near):
            raise InputError(
                "there is no such sample. `nirstream lab list --all` has their ids and numbers"
            )
        if len(samples) > 1 and command.near is None:
            raise InputError(
                f"several samples have the id {command.sample_id!r}. Name one of its values by its "
                "--number in `nirstream lab list --all`"
            )
        return min(samples, key=lambda sample: abs(sample.near - near))

    def _describe(self, receipts: list[Receipt]) -> str:
        names = [analyte.name for analyte in self._analytes.all]
        held = {value.number for value in self._history.values.held()}

        def standing(value: LabValue) -> str:
            if not self._analytes.get(value.analyte):
                return f"kept, but the line predicts only {', '.join(names)}"
            if value.value is None:
                return "withdrawn"
            if value.number in held:
                return f"held: {value.reason}" if value.reason else "held as a likely typing error"
            return f"not paired: {value.reason}" if value.reason else "paired"

        def describe(value: LabValue) -> str:
            if standing(value) != "paired" or value.value is None or value.prediction is None:
                return f"{value.analyte} {standing(value)}"
            return (
                f"{value.analyte} {amount(value.value)} paired with the prediction "
                f"{figure(value.prediction, 4)}"
            )

        values = [value for receipt in receipts for value in receipt.values]
        notes = [note for receipt in receipts for note in receipt.notes]
        if len(receipts) > 1:
            counts = Counter(map(standing, values))
            return "; ".join([*(f"{count} {text}" for text, count in counts.items()), *notes])
        shown = [value for value in values if value.value is not None or not notes]
        return "; ".join([*map(describe, shown), *notes])


def _is_repeat(command: TakeSample, mark: Mark, earlier: Mark) -> bool:
    if command.time is None:  # a later redelivery is refused, as its time is unknown
        return command.repeated and mark.time - earlier.time <= 2 * BACKLOG_S
    return mark.end in (None, earlier.end) and same_time(
        (earlier.time, 0), (mark.time, 0), same_id=False
    )
