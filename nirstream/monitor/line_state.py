"""All that the monitor needs, besides its history, to carry on after a restart."""

from msgspec import field
from msgspec.structs import replace

from nirstream.monitor.alarms.machine import Alarm
from nirstream.monitor.checks.state import CheckState
from nirstream.monitor.feed import Feed
from nirstream.monitor.lab.standing import Standing
from nirstream.monitor.reference_state import ReferenceState
from nirstream.monitor.saved import Saved
from nirstream.monitor.signals import Signals
from nirstream.monitor.spectral import SpectralTrend
from nirstream.monitor.timing import InstrumentClock


class AnalyteState(Saved):
    """`smoothed` is the running average of what this `predictor` has predicted.

    It holds doubtful numbers `doubted_since` then, by its product's `belt_s`.
    """

    predictor: str = ""
    smoothed: float | None = None
    doubted_since: float | None = None


class ProductState(Saved):
    """`belt_s` is how long the product has been measured, and times the spectra's alarms.

    `trend` is that of the screening of `model`.
    """

    model: str = ""
    former_names: list[str] = []
    belt_s: float = 0.0
    running_since: float | None = None
    last_seen: float = 0.0
    trend: SpectralTrend = field(default_factory=SpectralTrend)
    analytes: dict[str, AnalyteState] = {}


class Asking(Saved):
    """`since` is when the open request for a sample was made.

    `asked` is when the last was made or answered, and `sampled` the latest sample that is known.
    """

    since: float | None = None
    asked: float = 0.0
    sampled: float = 0.0


class LineState(Saved):
    """`standings` is by analyte, and then by predictor.

    `drifted` has the ids of the models whose spectra were drifting when they were last watched.
    """

    signals: Signals = field(default_factory=Signals)
    feed: Feed = field(default_factory=Feed)
    clock: InstrumentClock = field(default_factory=InstrumentClock)
    products: dict[str, ProductState] = {}
    standings: dict[str, dict[str, Standing]] = {}
    alarms: list[Alarm] = []
    drifted: list[str] = []
    references: ReferenceState = field(default_factory=ReferenceState)
    asking: Asking = field(default_factory=Asking)
    checks: CheckState = field(default_factory=CheckState)

    def standing(self, analyte: str, predictor: str) -> Standing:
        return self.standings.setdefault(analyte, {}).setdefault(predictor, Standing())

    def rename_product(self, old: str, new: str) -> None:
        if old in self.products:
            state = self.products[new] = self.products.pop(old)
            state.former_names = list(dict.fromkeys([*state.former_names, old]))
        if self.signals.product == old:
            self.signals.product = new
        for i, alarm in enumerate(self.alarms):
            if alarm.key.product == old and alarm.key.scope != "line":
                self.alarms[i] = replace(alarm, key=alarm.key._replace(product=new))
