"""Keeping lab values, and finding the predictions that were published for them.

A pair depends only on what is stored, never on the order in which it came: a value is paired
when it arrives, and again whenever later spectra or a sample time may bear on it.
"""

from functools import lru_cache
from math import fsum
from typing import NamedTuple

from msgspec.structs import replace

from nirstream.monitor.commands import LabSample
from nirstream.monitor.lab.history import History, LabValue, Prediction
from nirstream.monitor.moments import duration_text
from nirstream.monitor.settings import MonitorSettings

# Plants reuse ids, often daily. Further than this from the sampling time, it is another sample's.
ID_REACH_S = 12 * 3600

# This many `ok` spectra, or half of all, make a pair without the outliers.
_ENOUGH_OK = 3


class _Anchor(NamedTuple):
    """What a sample id stands for: a run of spectra, or just the time that the sample was taken."""

    time: float | None
    run: list[Prediction]


class Pairing:
    """For one turn of work, in which no spectra arrive. `work` counts the predictions read."""

    def __init__(self, history: History, settings: MonitorSettings) -> None:
        self._history, self._settings = history, settings
        self.work = 0
        # A sample's analytes come one after another, and share these answers.
        self._run = lru_cache(4)(lambda id, near: self._counted(history.run(id, near)))
        self._between = lru_cache(1)(lambda start, end: self._counted(history.between(start, end)))

    def add(
        self, sample: LabSample, analyte: str, value: float | None, now: float, *, imported: bool
    ) -> LabValue:
        """Adds, corrects or withdraws one analyte's value."""
        new = LabValue(sample.sample_id, sample.time, analyte, value, now, sample.revision)
        new = replace(new, imported=value) if imported else new
        candidates = self._history.lab_values(new.sample_id, analyte, new.time)
        old = next((old for old in candidates if self._same_sample(old, new)), None)
        if old is None:
            return self.pair(new)
        if (new.revision or 0) < (old.revision or 0) and new.revision is not None:
            return old
        if imported and old.imported == value:  # an export that is read again undoes no correction
            return old
        corrected = replace(
            old,
            value=value,
            time=old.time if new.time is None else new.time,
            revision=old.revision if new.revision is None else new.revision,
            confirmed=old.confirmed and value == old.value,
            held=False,
            imported=value if imported else old.imported,
        )
        return self.pair(corrected)

    def has(self, sample: LabSample, analyte: str, value: float | None) -> bool:
        known = self._history.lab_values(sample.sample_id, analyte, sample.time)
        return any((old.time, old.value) == (sample.time, value) for old in known)

    def pair(self, value: LabValue) -> LabValue:
        """Saves the value with the pair that the stored predictions give it now."""
        if value.spectra and not self._history.has_result(value.first_result):
            self._history.save(value)  # its results have aged out, so the pair stands
            return value
        sampled_at, scored = self._find(value)
        reason = self._obstacle(value, sampled_at, scored)
        used = [] if reason else self._usable(scored, value.analyte)
        value = replace(
            value,
            sampled_at=sampled_at,
            product=used[0].product if used else "",
            model=used[0].model if used else "",
            predictor=self._history.predictor(used[0].model, value.analyte) if used else "",
            prediction=fsum(s.values[value.analyte] for s in used) / len(used) if used else None,
            spectra=len(used),
            first_result=min((s.serial for s in used), default=0),
            with_outliers=any(value.analyte in s.unfamiliar for s in used),
            held=value.held and bool(used),
            reason=reason,
        )
        self._history.save(value, [s.serial for s in used])
        return value

    def has_spectra(self, sample: LabSample) -> bool:
        return bool(self._find(LabValue(sample.sample_id, sample.time, "", None, 0.0))[1])

    def _counted(self, scored: list[Prediction]) -> list[Prediction]:
        self.work += len(scored)
        return scored

    def _find(self, value: LabValue) -> tuple[float | None, list[Prediction]]:
        """When the sample was taken, and its predictions."""
        anchor = self._anchor(value)
        sampled_at = anchor.time if value.time is None else value.time
        return sampled_at, anchor.run or self._window(sampled_at)

    def _same_sample(self, old: LabValue, new: LabValue) -> bool:
        if old.time is not None and new.time is not None:
            return old.time == new.time
        return self._anchor(old).time == self._anchor(new).time

    def _anchor(self, value: LabValue) -> _Anchor:
        if not value.sample_id:
            return _Anchor(None, [])
        near = value.sampled_at if value.time is None else value.time
        run = self._run(value.sample_id, near)
        taken = self._history.sample_time(value.sample_id, near)
        if near is None:
            times = [time for time in (run[0].moment if run else None, taken) if time is not None]
            near = max(times, default=0.0)
        if run and run[0].moment - ID_REACH_S <= near <= run[-1].moment + ID_REACH_S:
            return _Anchor(run[0].moment, run)
        return _Anchor(taken if taken and abs(taken - near) <= ID_REACH_S else None, [])

    def _window(self, sampled_at: float | None) -> list[Prediction]:
        if sampled_at is None:
            return []
        centre, half = sampled_at - self._settings.transport_delay_s, self._settings.window_s / 2
        return self._between(centre - half, centre + half)

    def _obstacle(self, value: LabValue, sampled_at: float | None, scored: list[Prediction]) -> str:
        if sampled_at is None:
            return "it has no time, and no spectrum or sample event carries its id"
        if not scored:
            window = duration_text(self._settings.window_s)
            return f"no scored spectrum has its id, or a trusted time in the {window} round it"
        if len({s.product for s in scored}) > 1:
            return "the product changed while the sample was taken"
        if not any(value.analyte in s.values for s in scored):
            return "the model did not predict this analyte"
        return ""

    def _usable(self, scored: list[Prediction], analyte: str) -> list[Prediction]:
        """One predictor's, without the unfamiliar spectra if enough are left."""
        by_predictor: dict[str, list[Prediction]] = {}
        for each in scored:
            if analyte in each.values:
                predictor = self._history.predictor(each.model, analyte)
                by_predictor.setdefault(predictor, []).append(each)
        scored = max(by_predictor.values(), key=len)
        ok = [s for s in scored if analyte not in s.unfamiliar]
        return ok if len(ok) >= min(_ENOUGH_OK, len(scored) / 2) else scored
