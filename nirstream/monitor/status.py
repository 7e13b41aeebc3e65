"""How things stand, as plain records: the one source of the page, the metrics and `status`.

Times are epoch seconds. A figure that is unknown or stale is None, never zero.
"""

from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from msgspec import Struct

from nirstream.monitor.alarms.kinds import AlarmName, Severity
from nirstream.monitor.alarms.machine import AlarmState
from nirstream.monitor.checks.records import StandardStatus
from nirstream.monitor.health import HealthStatus
from nirstream.monitor.reference_state import ReferenceState
from nirstream.monitor.result import BeltState, ResultStatus
from nirstream.monitor.shadow import ShadowStatus
from nirstream.monitor.spectrum import ScoredSpectrum

if TYPE_CHECKING:
    from nirstream.model.model import Model
    from nirstream.monitor.lab.accuracy import Accuracy


RequestReason: TypeAlias = Literal["new_product", "accuracy_unconfirmed", "collecting"]


class Link(NamedTuple):
    """A line's way to the broker. `lag_s` is the longest that a message can be waiting there."""

    connected: bool = True
    lag_s: float = inf


class AlarmStatus(Struct, frozen=True):
    """`active` means that someone should act. `present` is also true on the shelf."""

    alarm: AlarmName
    title: str
    product: str
    analyte: str
    state: AlarmState
    active: bool
    present: bool
    severity: Severity
    message: str
    advice: str
    since: float | None
    shelved_until: float | None


class AccuracyStatus(Struct, frozen=True):
    """The rolling statistics. `cusum` is the larger sum, negative if the lab is below."""

    mse: float
    rmse: float
    rmse_limit: float
    bias: float
    sep: float | None
    slope: float | None
    cusum: float
    cusum_limit: float


class AnalyteStatus(Struct, frozen=True):
    """The verdict on the latest value, or why there is none. `interval` is a half width.

    `accuracy` is None where `unknown` says why. `outlier_pairs` stay out of it.
    `usual_interval` is that of a spectrum like the calibration's.
    """

    name: str
    unit: str
    value: float | None
    interval: float
    usual_interval: float
    health: HealthStatus
    reason: str
    indicative: bool
    out_of_range: bool
    smoothed: float | None
    low: float | None
    high: float | None
    sigma: float
    pairs: int
    outlier_pairs: int
    unknown: str
    accuracy: AccuracyStatus | None
    last_lab: float | None
    last_lab_time: float | None


class ProductStatus(Struct, frozen=True):
    """T2 and Q are running averages of their shares of the limit, and `level` is in spreads."""

    name: str
    model: str
    method: str
    t2: float | None
    q: float | None
    level: float | None
    analytes: list[AnalyteStatus]


class CollectedStatus(Struct, frozen=True):
    """An analyte that has no calibration yet: its `samples` with spectra, and their lab values."""

    name: str
    unit: str
    samples: int
    low: float | None
    high: float | None


class SampleRequest(Struct, frozen=True):
    """The line asks for a lab sample of what is on the belt now. `message` says why."""

    reason: RequestReason
    message: str
    since: float


class LineStatus(Struct, frozen=True):
    """`health` is that of the values shown, which come from a result with the status `result`.

    `condition` is the line's own, without the faults of that one spectrum. `alarms` lists those
    that are not normal. `batch` is empty between batches. The values are `old` once the next ones
    are overdue at the line's usual pace, which is long before an alarm says so. A product that is
    `collecting` for its first calibration has no model and no analytes. `standard` names the one
    that is being scanned, and `checks` has each that ever was.
    """

    name: str
    health: HealthStatus
    reason: str
    analyte_health: dict[str, HealthStatus]
    indicative: list[str]
    condition: HealthStatus
    condition_reason: str
    state: BeltState
    product: str | None
    batch: str
    result: ResultStatus | None
    last_spectrum: float | None
    old: bool
    connected: bool
    lag_s: float | None
    counts: dict[str, int]
    missing: int
    references: ReferenceState
    products: list[ProductStatus]
    alarms: list[AlarmStatus]
    collecting: list[CollectedStatus] = []
    sample_request: SampleRequest | None = None
    standard: str = ""
    checks: list[StandardStatus] = []
    shadows: list[ShadowStatus] = []


class AnalyteDetail(NamedTuple):
    """For charts. `spectrum` is the latest, if it is live and was this model's to score.

    A product that is collecting has no analyte, and so no `accuracy`.
    """

    product: str
    analyte: str
    model: "Model"
    accuracy: "Accuracy | None"
    spectrum: ScoredSpectrum | None
