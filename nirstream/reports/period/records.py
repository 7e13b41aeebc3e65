"""What a line did in a period."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.lab.accuracy import CusumPoint, Sigma
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.settings import AnalyteSettings
from nirstream.reports.period.excursions import Excursion
from nirstream.reports.period.log import Change, Episode
from nirstream.service.web.trend import TrendView


@dataclass(frozen=True, eq=False)
class ModelRecord:
    """One predictor's pairs, and its latest model. The CUSUM carries on from before the period."""

    model: Model
    sigma: Sigma
    pairs: Sequence[Pair]
    cusum: Sequence[CusumPoint]
    unannounced: Sequence[Excursion]
    test: AnalyteValidation


@dataclass(frozen=True, eq=False)
class AnalyteRecord:
    product: str
    analyte: Analyte
    limits: AnalyteSettings
    trend: TrendView
    models: Sequence[ModelRecord]


@dataclass(frozen=True, eq=False)
class Period:
    """`results` counts by status and health, and `verdicts` by product and analyte and then health.

    If older results have aged out, both count from `results_since`. The `running` batches are among
    the `batches`. `models` are those that paired or became active.
    """

    line: str
    start: float
    end: float
    results: Counter[tuple[str, str]]
    verdicts: Mapping[tuple[str, str], Counter[str]]
    results_since: float | None
    lab_values: Sequence[LabValue]
    analytes: Sequence[AnalyteRecord]
    batches: Sequence[BatchRecord]
    running: Sequence[BatchRecord]
    checks: Sequence[CheckRecord]
    episodes: Sequence[Episode]
    changes: Sequence[Change]
    models: Sequence[Model]
