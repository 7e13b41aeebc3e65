"""One analyte's predictor against the lab. Products that share it share its watch and alarms."""

import math
from collections.abc import Iterator

from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.figures import figure, signed_figure
from nirstream.model.model import Model
from nirstream.model.statistics import compare
from nirstream.monitor.alarms.kinds import AlarmName
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.health import GOOD, Health, doubtful
from nirstream.monitor.lab.accuracy import (
    FEW_PAIRS,
    REMEMBERED_PAIRS,
    Accuracy,
    Sigma,
    assess,
    trimmed_rmse,
)
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.line_state import ProductState
from nirstream.monitor.moments import Now, clock_text, duration_text
from nirstream.monitor.settings import AnalyteSettings
from nirstream.monitor.watched_line import WatchedLine

_ALARMS: tuple[AlarmName, ...] = (
    "rmse_high",
    "residual_drift",
    "lab_overdue",
    "lab_held",
    "check_failed",
)
_ADOPT_MIN_PAIRS = 20

# With a larger share of the calibrated range as sigma, the 95% interval would span all of it.
_USELESS_SIGMA = 0.25

# This many new pairs must agree with a calibration that is in doubt before it is used again.
_PAIRS_AFTER_DOUBT = 2


class AccuracyWatch:
    """`expected` is the analyte with the error and the interval that hold on this line.

    `products` has the state of each product that it serves. The first lends the alarms its name.
    """

    def __init__(
        self,
        line: WatchedLine,
        product: str,
        model: Model,
        analyte: Analyte,
        limits: AnalyteSettings,
    ) -> None:
        self.analyte, self.limits = analyte, limits
        self.predictor, self._screened = model.predictors[analyte.name], model.screening is not None
        self.products: list[ProductState] = []
        self.alarm_keys = {name: AlarmKey(name, product, analyte.name) for name in _ALARMS}
        self._settings, self._history, self._alarms = line.settings, line.history, line.alarms
        self.standing = line.state.standing(analyte.name, self.predictor)
        self._assess()
        self._in_question = self._find_questions()

    def review(self, now: Now) -> None:
        """After any change to the pairs or to sigma."""
        self._assess()
        self._history.values.hold(self.accuracy.held, among=self.accuracy.assessed)
        self._in_question = self._find_questions()
        self._report(now)

    def tick(self, running: ProductState | None, now: Now) -> None:
        """`running` is the state of the line's latest product."""
        if self.standing.familiar_at >= self.accuracy.outliers_from:
            self.review(now)
        self._report(now)
        pairs, limit_s = self.accuracy.pairs, self._settings.lab_overdue_h * 3600
        since = max(self._running_since(running, now), pairs[-1].sampled_at if pairs else 0)
        self._alarms.report(
            self.alarm_keys["lab_overdue"],
            self.limits.checked_by_lab and now.wall - since > limit_s,
            lambda: f"No lab value of {self.analyte.name} has paired since {clock_text(since)}.",
            now,
        )

    def unknown(self, now: Now) -> str:
        """Why the statistics say nothing about the present, if so."""
        return self._too_few_or_old(self.accuracy.pairs, now)

    def accuracy_of(self, names: tuple[str, ...]) -> Accuracy:
        """That of all pairs, unless it hides a fault in the product that has had these `names`."""
        if names not in self._by_product:
            pooled = own = self.accuracy
            pairs = [pair for pair in pooled.pairs if pair.product in names]
            if 0 < len(pairs) < len(pooled.pairs) and not (pooled.rmse_high or pooled.drift):
                own = self._judge(pairs)
            self._by_product[names] = own if own.rmse_high or own.drift else pooled
        return self._by_product[names]

    def earned(self, now: Now, names: tuple[str, ...] = ()) -> Health:
        """The best health that the evidence for this calibration allows, whatever the alarms.

        `names` are as for `accuracy_of`.
        """
        name, restored_at = self.analyte.name, self.standing.restored_at
        if self.accuracy_of(names) is not self.accuracy:
            return doubtful(f"The lab values of {name} are off in this product, unlike in others.")
        if self.standing.no_good and not self.standing.own_sigma(self.limits):
            return doubtful(f"The fit found {name} no good, and the line has no sigma of its own.")
        since = max(restored_at or 0, self.analyte.changed_at)
        evidence = [
            pair
            for pair in self.accuracy.pairs[-self._settings.window_pairs :]
            if not pair.with_outliers and pair.sampled_at > since
        ]
        residuals, limit = [pair.residual for pair in evidence], self.accuracy.limit(len(evidence))
        few = len(evidence) < FEW_PAIRS
        if few and trimmed_rmse(residuals) > limit:
            return doubtful(f"The first {len(evidence)} lab values of {name} are far off.")
        if self.analyte.unchecked and len(evidence) < _PAIRS_AFTER_DOUBT:
            return doubtful(
                f"The instrument has changed, and may have moved {name}. "
                f"It needs {_PAIRS_AFTER_DOUBT} new lab values, or `nirstream line adjust`."
            )
        if not self.limits.checked_by_lab:
            return GOOD
        if restored_at and len(evidence) < _PAIRS_AFTER_DOUBT:
            return doubtful(
                f"The line was restored from a backup, and {name} may have drifted since. "
                f"It needs {_PAIRS_AFTER_DOUBT} new lab values, or `nirstream line vouch`."
            )
        why = self._too_few_or_old(evidence, now)
        if not why and few and math.hypot(*residuals) > limit * math.sqrt(len(residuals)):
            why = f"one of only {len(evidence)} lab values is far from its prediction"
        if not why:
            return GOOD
        reason = f"The accuracy of {name} is unknown: {why}."
        if self._screened:
            return Health("maintenance_required", reason)
        return doubtful(f"{reason} The model has no screening.")

    def adopt_sigma(self) -> str:
        """The SEP rather than the RMSE, so that a bias is not adopted along with the scatter."""
        analyte, name = self.analyte, self.analyte.name
        pairs = [pair for pair in self.accuracy.pairs if not pair.with_outliers]
        if self.limits.sigma:
            raise InputError(f"the configuration sets the sigma of {name}; remove it there first")
        if len(pairs) < _ADOPT_MIN_PAIRS:
            raise InputError(f"{name} has {len(pairs)} pairs, and {_ADOPT_MIN_PAIRS} are needed")
        sep = compare([pair.lab for pair in pairs], [pair.prediction for pair in pairs]).sep
        if not sep > 0:
            raise InputError(f"the residuals of {name} do not vary")
        if sep > _USELESS_SIGMA * (analyte.high - analyte.low):
            raise InputError(
                f"with a sigma of {figure(sep)}, the interval of {name} would span its whole "
                f"calibrated range of {figure(analyte.low, 6)} to {figure(analyte.high, 6)}. "
                "Repair the model instead"
            )
        before = self.accuracy.sigma.value
        self.standing.adopted = Sigma(sep, len(pairs) - 1)
        return (
            f"The sigma of {name} is {figure(sep)}, from {len(pairs)} pairs. "
            f"It was {figure(before)}"
        )

    def amount(self, value: float, digits: int = 3) -> str:
        return f"{figure(value, digits)} {self.analyte.unit}".strip()

    def _report(self, now: Now) -> None:
        state, keys = self._alarms.state, self.alarm_keys
        state(keys["rmse_high"], self._describe_rmse(), now)
        state(keys["residual_drift"], self._describe_drift(), now)
        state(keys["lab_held"], self._describe_held(), now)

    def _running_since(self, running: ProductState | None, now: Now) -> float:
        """Since when one or another of its products has run. Now, if none is running."""
        latest = max(self.products, key=lambda product: product.last_seen)
        if latest is not running and now.wall - latest.last_seen > self._settings.no_spectra_s:
            return now.wall
        since = latest.running_since or now.wall
        for product in sorted(self.products, key=lambda product: -product.last_seen):
            if since - product.last_seen <= self._settings.lab_overdue_h * 3600:
                since = min(since, product.running_since or since)
        return since

    def _too_few_or_old(self, pairs: list[Pair], now: Now) -> str:
        needed = min(self._settings.min_pairs, self._settings.window_pairs)
        if len(pairs) < needed:
            return f"{len(pairs)} of the {needed} lab pairs needed"
        if (age_s := now.wall - pairs[-1].sampled_at) > self._settings.lab_overdue_h * 3600:
            return f"the latest lab pair is {duration_text(age_s)} old"
        return ""

    def _assess(self) -> None:
        self.expected = self.standing.on_this_line(self.analyte, self.limits)
        pairs = self._history.values.pairs(self.predictor, self.analyte.name, REMEMBERED_PAIRS)
        self.accuracy = self._judge(pairs)
        self._by_product: dict[tuple[str, ...], Accuracy] = {}

    def _judge(self, pairs: list[Pair]) -> Accuracy:
        return assess(
            pairs,
            self.expected,
            window_pairs=self._settings.window_pairs,
            min_pairs=self._settings.min_pairs,
            rmse_limit=self.limits.rmse_limit,
            familiar_at=self.standing.familiar_at,
        )

    def _find_questions(self) -> list[LabValue]:
        """The values that are held because it is unclear which sample they are of."""
        return [
            v
            for v in self._history.values.held()
            if v.analyte == self.analyte.name and not v.spectra
        ]

    def _describe_rmse(self) -> str:
        if not self.accuracy.rmse_high:
            return ""
        window = self.accuracy.window
        return (
            f"The RMSE of {self.analyte.name} over the last {window.count} lab values is "
            f"{self.amount(window.rmse)}, against a limit of {figure(self.accuracy.rmse_limit)} "
            f"(bias {signed_figure(window.bias)}, SEP {figure(window.sep)}).{self._shared()}"
        )

    def _describe_drift(self) -> str:
        if not (drift := self.accuracy.drift):
            return ""
        bias = sum(pair.residual for pair in drift) / len(drift)
        return (
            f"Predictions of {self.analyte.name} are {self.amount(abs(bias))} too "
            f"{'low' if bias > 0 else 'high'} over the last {len(drift)} lab values "
            f"(sigma {figure(self.accuracy.sigma.value)}). "
            f"The drift probably began by {clock_text(drift[0].sampled_at)}.{self._shared()}"
        )

    def _describe_held(self) -> str:
        if self._in_question:
            value = self._in_question[-1]
            return (
                f"The lab's {value.analyte} of {self.amount(value.value or 0, 6)} for sample "
                f"{value.sample_id!r} (number {value.number}) is held: {value.reason}."
            )
        if not (held := self.accuracy.held):
            return ""
        pair, more = held[-1], f" So are {len(held) - 1} more." if len(held) > 1 else ""
        sample = repr(pair.sample_id) if pair.sample_id else f"of {clock_text(pair.sampled_at)}"
        return (
            f"The lab's {self.analyte.name} of {self.amount(pair.lab, 6)} for sample {sample} "
            f"is held as a likely typing error: "
            f"the prediction was {figure(pair.prediction, 4)}.{more}"
        )

    def _shared(self) -> str:
        count = len(self.products)
        products = "both products" if count == 2 else f"all {count} products"
        return f" This holds for {products} of this calibration." if count > 1 else ""


class AccuracyWatches:
    """A line's watches: one for all products that would judge the same pairs in the same way."""

    def __init__(self, line: WatchedLine) -> None:
        self._line = line
        self._watches: dict[object, AccuracyWatch] = {}

    def __iter__(self) -> Iterator[AccuracyWatch]:
        return iter(self._watches.values())

    def join(
        self, product: str, model: Model, analyte: Analyte, limits: AnalyteSettings
    ) -> AccuracyWatch:
        state, predictor = self._line.state, model.predictors[analyte.name]
        state.standing(analyte.name, predictor).no_good |= analyte.name in model.provenance.no_good
        key = (
            (analyte.name, predictor, model.screening is None),
            (analyte.low, analyte.high, analyte.error, analyte.error_samples, analyte.interval),
            (analyte.changed_at, analyte.unchecked),
            (limits.sigma, limits.rmse_limit, limits.checked_by_lab),
        )
        if key not in self._watches:
            self._watches[key] = AccuracyWatch(self._line, product, model, analyte, limits)
        self._watches[key].products.append(state.products[product])
        return self._watches[key]
