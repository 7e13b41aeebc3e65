"""How things stand, as plain records: the one source of the page, the metrics and `status`.

Times are epoch seconds. A figure that is unknown or stale is None, never zero.
"""

from msgspec import Struct

from nirstream.monitor.alarms.kinds import AlarmName, Severity
from nirstream.monitor.alarms.machine import State
from nirstream.monitor.health import HealthStatus
from nirstream.monitor.records import BeltState, Status


class AlarmStatus(Struct, frozen=True):
    """`active` means that someone should act. `present` is also true on the shelf."""

    alarm: AlarmName
    product: str
    analyte: str
    state: State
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
    """`interval` is a half width. `accuracy` is None where `unknown` says why."""

    name: str
    unit: str
    value: float | None
    interval: float
    out_of_range: bool
    smoothed: float | None
    low: float | None
    high: float | None
    sigma: float
    pairs: int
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


class LineStatus(Struct, frozen=True):
    """`result` is the status of the prediction that the analytes' values come from."""

    name: str
    health: HealthStatus
    reason: str
    state: BeltState
    product: str | None
    result: Status | None
    last_spectrum: float | None
    connected: bool
    lag_s: float | None
    counts: dict[str, int]
    missing: int
    products: list[ProductStatus]
    alarms: list[AlarmStatus]
