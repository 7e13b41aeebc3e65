"""Reading a period from the store."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.statistics import compare
from nirstream.monitor.lab.accuracy import REMEMBERED_PAIRS, assess
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.products import Product
from nirstream.monitor.settings import AnalyteSettings
from nirstream.pipeline.saved_line import saved_line
from nirstream.reports.period.excursions import unannounced
from nirstream.reports.period.log import Episode, changes, episodes
from nirstream.reports.period.records import AnalyteRecord, ModelRecord, Period
from nirstream.service.web.trend import trend_view
from nirstream.store import results as stored
from nirstream.store.activations import activations
from nirstream.store.alarm_events import events_of_line
from nirstream.store.batches import stored_batches
from nirstream.store.checks import stored_checks
from nirstream.store.journal import entries
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.models import Models
from nirstream.store.sample_log import StoredSampleLog
from nirstream.store.summaries import summarised_analytes
from nirstream.store.trends import Subject


def gather_period(
    db: sqlite3.Connection, line: str, config: LineConfig, since: float, until: float, now: float
) -> Period:
    """A period without a start or an end reaches as far as the records do."""
    past, span = _Past(db, line, config, since, until), stored.serials(db, since, until)
    values = past.lab.of_period(since, until)
    results = stored.count_results(db, line, span)
    predicted = summarised_analytes(db, line, since, until)
    checks = stored_checks(db, line, since, until)
    running = [each for each in past.saved.batches if each.overlaps(since, until)]
    batches = sorted([*stored_batches(db, line, since, until), *running], key=lambda b: b.start)
    if not (results or values or predicted or checks or batches):
        raise InputError(f"the line {line} has no results or lab values in this period")

    journal = [entry for entry in past.journal if entry.time < until]
    alarms = episodes((event for event in past.events if event.time < until), since)
    known = [
        *(entry.time for entry in journal),
        *(value.sampled_at for value in values if value.spectra and value.sampled_at),
        *(episode.cleared or episode.raised.time for episode in alarms),
        *(stored.arrival(db, serial) for serial in span[-1:]),
    ]
    start = max(since, min(known, default=now))
    end = max(until if until < now else max(known, default=now), start + 1)

    analytes = list(past.analytes(predicted, values, start, end))
    activated = [model for time, _, model in past.activations if since <= time < until]
    paired = [each.model.id for record in analytes for each in record.models]
    models = [past.models[id] for id in dict.fromkeys([*paired, *activated])]
    oldest = stored.results_reach(db)
    return Period(
        line=line,
        start=start,
        end=end,
        results=results,
        verdicts=stored.count_verdicts(db, line, span),
        results_since=oldest if oldest and oldest > start else None,
        lab_values=values,
        analytes=analytes,
        batches=batches,
        running=running,
        checks=checks,
        episodes=alarms,
        changes=changes(journal, StoredSampleLog(db, line).changes_to(since, until), since),
        models=[model for model in models if model.analytes],
    )


class _Past:
    """A line's whole history, as far as it bears on each analyte's record of a period."""

    def __init__(
        self, db: sqlite3.Connection, line: str, config: LineConfig, since: float, until: float
    ) -> None:
        self._db, self._line, self._config = db, line, config
        self._since, self._until = since, until
        self.saved, self.models = saved_line(db, line), Models(db)
        self.lab = StoredLabValues(db, line)
        self.journal, self.events = (
            list(entries(db, line, inf)),
            list(events_of_line(db, line, inf)),
        )
        activated = activations(db, line)
        self.activations = [
            (entry.time, *activated[entry.number])
            for entry in self.journal
            if entry.number in activated
        ]

    def analytes(
        self, predicted: set[tuple[str, str]], values: Sequence[LabValue], start: float, end: float
    ) -> Iterator[AnalyteRecord]:
        """Of each product and analyte that was `predicted`, or has a pair among the `values`."""
        paired: dict[tuple[str, str], dict[str, list[LabValue]]] = defaultdict(dict)
        for value in sorted(values, key=lambda value: value.sampled_at or 0):
            if value.prediction is not None:
                paired[value.product, value.analyte].setdefault(value.predictor, []).append(value)
        for product, name in sorted({*predicted, *paired}):
            by_predictor = paired[product, name].values()
            ids = [*self._models_of(product), *(own[-1].model for own in by_predictor)]
            having = (self.models[id] for id in reversed(ids) if name in self.models[id].names)
            if (model := next(having, None)) is None:
                continue  # an old database does not say which model was rolled back
            settings = self._config.all_products.get(self._present_name(product))
            limits = Product(model, settings.analytes if settings else {}).limits(name)
            trend = trend_view(self._db, Subject(self._line, product, name), start, end)
            records = filter(None, (self._record(own, limits) for own in by_predictor))
            yield AnalyteRecord(product, model.analyte(name), limits, trend, list(records))

    def _record(self, values: Sequence[LabValue], limits: AnalyteSettings) -> ModelRecord | None:
        """One predictor's pairs, judged by the sigma that the alarms use.

        Those of outliers count only if the period has no others.
        """
        last, by_number = values[-1], {value.number: value for value in values}
        model, name = self.models[last.model], last.analyte
        standing = self.saved.monitor.standing(name, last.predictor)
        analyte = standing.on_this_line(model.analyte(name), limits)
        every = self.lab.pairs(last.predictor, name, -1)
        places = [i for i, pair in enumerate(every) if pair.number in by_number] or [0]
        accuracy = assess(
            every[max(places[0] - REMEMBERED_PAIRS, 0) : places[-1] + 1],
            analyte,
            familiar_at=-inf if all(value.with_outliers for value in values) else inf,
        )
        inside = [i for i, pair in enumerate(accuracy.pairs) if pair.number in by_number]
        if not inside:
            return None
        pairs, cusum = [accuracy.pairs[i] for i in inside], [accuracy.cusum[i] for i in inside]
        lab, predicted = np.array([(pair.lab, pair.prediction) for pair in pairs]).T
        test = AnalyteValidation(
            analyte, np.arange(len(pairs)), lab, predicted, compare(lab, predicted), len(pairs)
        )
        excursions = unannounced(
            [by_number[pair.number] for pair in pairs],
            cusum,
            self._drifts(name, last.predictor),
            lambda time: self._was_active(last, time),
            self._until,
        )
        return ModelRecord(model, accuracy.sigma, pairs, cusum, list(excursions), test)

    def _drifts(self, name: str, predictor: str) -> list[Episode]:
        """Products that share a predictor share its alarm, under the name of one of them."""
        events = [e for e in self.events if (e.alarm, e.analyte) == ("residual_drift", name)]
        sharing = {
            product
            for product in {event.product for event in events}
            for id in self._models_of(product)
            if self.models[id].predictors.get(name) == predictor
        }
        return episodes((event for event in events if event.product in sharing), self._since)

    def _was_active(self, value: LabValue, time: float) -> bool:
        """Whether the predictor that it paired with was, as far as the records say."""
        ids = self._activated(value.product, time) or [value.model]
        return self.models[ids[-1]].predictors.get(value.analyte) == value.predictor

    def _models_of(self, product: str) -> list[str]:
        choice = self.saved.models.get(self._present_name(product))
        return [*self._activated(product, inf), *(choice.used if choice else ())]

    def _activated(self, product: str, until: float) -> list[str]:
        present = self._present_name(product)
        return [
            model
            for time, name, model in self.activations
            if time < until and self._present_name(name) == present
        ]

    def _present_name(self, product: str) -> str:
        return self.saved.renamed.get(product, product)
