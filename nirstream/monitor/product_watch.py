"""One product of a line: its model, its spectra's trend, and its analytes."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from msgspec import Struct, field

from nirstream.errors import InputError
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import Alarms, Key
from nirstream.monitor.analyte_watch import AnalyteState, AnalyteWatch
from nirstream.monitor.health import Health
from nirstream.monitor.lab.history import History
from nirstream.monitor.records import Now, Reading
from nirstream.monitor.settings import AnalyteSettings, MonitorSettings
from nirstream.monitor.spectral import SpectralTrend, describe_drift


@dataclass(frozen=True, slots=True)
class Product:
    """The active model, and the settings of those of its analytes that have any."""

    model: Model
    analytes: Mapping[str, AnalyteSettings]


class ProductState(Struct, omit_defaults=True):
    """`belt_s` is how long the product has been measured, and times the spectra's alarms."""

    model: str = ""
    belt_s: float = 0.0
    running_since: float | None = None
    last_seen: float = 0.0
    trend: SpectralTrend = field(default_factory=SpectralTrend)
    analytes: dict[str, AnalyteState] = {}


class ProductWatch:
    def __init__(
        self,
        name: str,
        product: Product,
        state: ProductState,
        settings: MonitorSettings,
        history: History,
        alarms: Alarms,
    ) -> None:
        self.model, self.state = product.model, state
        self._settings, self._alarms = settings, alarms
        self._drift = Key("spectral_drift", name)
        self.analytes = {
            analyte.name: AnalyteWatch(
                name,
                self.model.id,
                analyte,
                product.analytes.get(analyte.name, AnalyteSettings()),
                state.analytes.setdefault(analyte.name, AnalyteState()),
                settings,
                history,
                alarms,
            )
            for analyte in self.model.analytes
        }

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the model and settings, which may be new."""
        if self.state.model != self.model.id:
            self.state.model, self.state.trend = self.model.id, SpectralTrend()
            self._rest(now)
        for watch in self.analytes.values():
            watch.review(now)

    def observe(self, reading: Reading, step_s: float, now: Now) -> None:
        """Takes a spectrum that was scored while the line was measuring."""
        state, alarms = self.state, self._alarms
        if now.wall - state.last_seen > self._settings.lab_overdue_h * 3600:
            state.running_since = now.wall
        state.last_seen = now.wall
        state.belt_s += step_s
        if screening := self.model.screening:
            state.trend.observe(reading, screening, step_s)
            alarms.report(
                self._drift,
                state.trend.drifting(alarms.present(self._drift)),
                lambda: describe_drift(reading, self.model, screening),
                now,
                state.belt_s,
            )
        if not reading.outlier:
            weight = 1 - math.exp(-step_s / self._settings.smoothing_s)
            for watch, value in zip(self.analytes.values(), reading.values, strict=True):
                watch.observe(value, weight, state.belt_s, now)

    def tick(self, current: bool, now: Now) -> None:
        """`current` says that this is the line's latest product."""
        resting = not current and now.wall - self.state.last_seen > self._settings.no_spectra_s
        if resting:
            self._rest(now)
        for watch in self.analytes.values():
            watch.report(now)
            watch.report_overdue(None if resting else self.state.running_since, now)

    def doubts(self, now: Now) -> Iterator[Health]:
        """What speaks against the model, or has yet to speak for it."""
        for name, watch in self.analytes.items():
            if name in self.model.provenance.no_good and not watch.own_sigma():
                reason = f"The fit found {name} no good, and the line has no sigma of its own."
                yield Health("out_of_specification", reason)
            elif watch.limits.checked_by_lab and (why := watch.unknown(now)):
                reason = f"The accuracy of {name} is unknown: {why}."
                if self.model.screening:
                    yield Health("maintenance_required", reason)
                else:
                    yield Health("out_of_specification", f"{reason} The model has no screening.")

    def _rest(self, now: Now) -> None:
        self._alarms.silence(self._drift, now)
        for watch in self.analytes.values():
            watch.rest(now)


def product_named(name: str | None, products: Collection[str]) -> str:
    """The product of this name in any letter case. A line's only product needs no name."""
    if name is not None and name in products:
        return name
    if not name and len(products) == 1:
        return next(iter(products))
    for known in products:
        if name and known.casefold() == name.strip().casefold():
            return known
    given = f"the product {name!r} is unknown" if name else "no product is named"
    listed = ", ".join(products) or "none; list them, or set fields.product to null"
    raise InputError(f"{given} (the line's products: {listed})")
