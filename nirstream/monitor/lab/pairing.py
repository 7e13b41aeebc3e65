"""Finding the predictions that were published for a sample.

A pair depends only on what is stored, never on the order in which it came: a sample is paired
when it is reported, and again whenever later spectra or a mark may bear on it.
"""

from collections.abc import Iterable
from math import fsum

from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.matching import ambiguity
from nirstream.monitor.lab.occasions import Occasion, Occasions
from nirstream.monitor.lab.records import LabValue, Prediction, Sample
from nirstream.monitor.lab.sampling_times import is_finer, same_time
from nirstream.monitor.lab.typing_errors import is_certain_error
from nirstream.monitor.lab.units import convert_unit
from nirstream.monitor.moments import duration_text
from nirstream.monitor.settings import MonitorSettings

# This many familiar spectra, or half of all, make a pair without the outliers.
_ENOUGH_OK = 3

# After reading this many predictions, the rest is left for the next tick.
_MOST_WORK = 20_000


class Pairing:
    """For one turn of work, in which no spectra arrive."""

    def __init__(self, history: History, settings: MonitorSettings, occasions: Occasions) -> None:
        self._history, self._settings, self._occasions = history, settings, occasions
        self._collected = {name.casefold(): unit for name, unit in settings.collected}
        self._work = 0

    @property
    def tired(self) -> bool:
        return self._work >= _MOST_WORK

    def pair(
        self, sample: Sample, values: Iterable[LabValue], *, moved: bool = False
    ) -> tuple[Sample, list[LabValue]]:
        """Saves both, as the stored predictions pair them now.

        A pair whose results have aged out stands, unless the sample has `moved` in id or time.
        """
        history, tired = self._history, self.tired
        sample, occasion = self._placed(sample)
        sample = history.samples.save(sample)
        found = [] if tired else self._predictions(sample, occasion)
        saved = []
        for value in values:
            value = replace(
                value,
                sample=sample.number,
                sample_id=sample.sample_id,
                sampled_at=sample.sampled_at,
                until=sample.until,
            )
            if (
                value.spectra
                and not moved
                and (tired or not history.results.is_kept(value.first_result))
            ):
                saved.append(history.values.save(value))
            else:
                value = replace(value, analyte=_spelling(value.analyte, found))
                reason = "it is waiting its turn" if tired else self._obstacle(sample, value, found)
                saved.append(
                    self._save(value, [] if reason else found, reason, bool(sample.question))
                )
        if tired:
            history.samples.defer(sample)
        return sample, saved

    def has_spectra(self, sample: Sample) -> bool:
        return bool(self._predictions(*self._placed(sample)))

    def _placed(self, sample: Sample) -> tuple[Sample, Occasion | None]:
        """With the time at which it was really taken, if that can be told."""
        occasion = self._occasions.of(sample)
        if sample.stated_at is None and sample.sampled_at is None:
            if sample.question:
                return sample, None
            open_ones = self._occasions.open_to(sample)
            if len(open_ones) > 1:
                return replace(sample, question=ambiguity([o.start for o in open_ones])), None
            occasion = next(iter(open_ones), None)
        start, end, mark = sample.stated_at, sample.end, occasion and occasion.mark
        if start is None:
            start = occasion.start if occasion else sample.sampled_at
            if mark and mark.end:
                start, end = mark
        elif mark and same_time((start, sample.precision_s), (mark.time, 0), same_id=True):
            start, end = mark.time if is_finer(mark.time, start) else start, end or mark.end
        return replace(sample, sampled_at=start, until=end or start), occasion

    def _predictions(self, sample: Sample, occasion: Occasion | None) -> list[Prediction]:
        results, start, end = self._history.results, sample.sampled_at, sample.until
        if start is None or end is None or sample.question:
            return []
        found, delay_s = [], self._settings.transport_delay_s
        if end == start and occasion and occasion.run and self._is_nearest(sample, occasion):
            found = results.of_run(sample.key, occasion.run)
            if not (found or sample.stated_at or occasion.mark):
                return []  # it may have been in a cup, with other material on the belt
        if not found:
            margin_s = self._settings.window_s / 2 if end == start else 0
            found = results.between(start - delay_s - margin_s, end - delay_s + margin_s)
        self._work += len(found)
        return found

    def _is_nearest(self, sample: Sample, occasion: Occasion) -> bool:
        """One run of spectra is of one sample."""
        own_s = occasion.distance_s(sample.near)
        return not any(
            other.sampled_at and not other.question and occasion.distance_s(other.near) < own_s
            for other in self._history.samples.around(sample.key, sample.near)
            if other.number != sample.number
        )

    def _obstacle(self, sample: Sample, value: LabValue, found: list[Prediction]) -> str:
        if sample.question:
            return sample.question
        if sample.sampled_at is None:
            when = "within ten days" if sample.time is None else "on that day"
            return f"it has no time, and no spectrum or sample event carries its id {when}"
        if not found and sample.until != sample.sampled_at:
            return "no scored spectrum has a trusted time between its start and its end"
        if not found:
            window = duration_text(self._settings.window_s)
            if sample.stated_at is None and (own := self._occasions.of(sample)) and not own.mark:
                return "its spectra were rejected, in maintenance, or of a product in doubt"
            return f"no scored spectrum has its id, or a trusted time in the {window} round it"
        if len({each.product for each in found}) > 1:
            return "the product changed while the sample was taken"
        collected = value.analyte.casefold() in self._collected
        if not (collected or any(value.analyte in e.values or not e.values for e in found)):
            return "the model did not predict this analyte"
        return ""

    def _save(self, value: LabValue, found: list[Prediction], reason: str, asked: bool) -> LabValue:
        analyte = value.analyte
        predictor, used = self._usable(found, analyte) if found else ("", [])
        try:
            value = self._converted(value, used[0].model) if predictor else value
        except InputError as error:
            predictor, used, reason = "", [], str(error)
        if used and not predictor:  # `collect` may later name another unit
            value = replace(value, unit=value.unit or self._collected.get(analyte.casefold(), ""))
        value = replace(
            value,
            product=used[0].product if used else "",
            model=used[0].model if used else "",
            predictor=predictor,
            prediction=fsum(e.values[analyte] for e in used) / len(used) if predictor else None,
            spectra=len(used),
            first_result=min((each.serial for each in used), default=0),
            with_outliers=any(analyte in each.unfamiliar for each in used),
            held=value.value is not None and (asked or bool(value.held and used and value.spectra)),
            reason=reason,
        )
        # No watch will look at it if its model is no longer active.
        if value.value is not None and value.prediction is not None and not value.confirmed:
            predicted = self._history.results.analyte(value.model, analyte)
            if is_certain_error(value.value, value.prediction, predicted):
                value = replace(value, held=True)
        return self._history.values.save(value, [each.serial for each in used])

    def _converted(self, value: LabValue, model: str) -> LabValue:
        """In the unit of the model that predicted it, which may differ from product to product."""
        if not value.unit or value.value is None:
            return value
        unit = self._history.results.analyte(model, value.analyte).unit
        return replace(value, value=convert_unit(value.value, value.unit, unit), unit=unit)

    def _usable(self, found: list[Prediction], analyte: str) -> tuple[str, list[Prediction]]:
        """One predictor and its predictions, without the unfamiliar spectra if enough are left."""
        by_predictor: dict[str, list[Prediction]] = {}
        for each in found:
            if analyte in each.values:
                predictor = self._history.results.predictor(each.model, analyte)
                by_predictor.setdefault(predictor, []).append(each)
        if not by_predictor:  # it is being collected, and only spectra of one axis have a mean
            return "", [each for each in found if each.model == found[-1].model]
        predictor, own = max(by_predictor.items(), key=lambda item: len(item[1]))
        ok = [each for each in own if analyte not in each.unfamiliar]
        return predictor, ok if len(ok) >= min(_ENOUGH_OK, len(own) / 2) else own


def _spelling(analyte: str, found: list[Prediction]) -> str:
    """As the sample's own product has it."""
    names = found[0].values if found else ()
    return next((name for name in names if name.casefold() == analyte.casefold()), analyte)
