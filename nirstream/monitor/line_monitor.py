"""The monitor of one line. The daemon and `replay` drive it alike."""

from collections.abc import Mapping
from math import inf

from msgspec import Struct, field

from nirstream.monitor import commands
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.alarms.line_alarms import LineAlarms, Surroundings
from nirstream.monitor.alarms.machine import Alarm, Alarms, Key
from nirstream.monitor.feed import Feed
from nirstream.monitor.health import RANK, Health, at_best
from nirstream.monitor.lab.desk import Lab
from nirstream.monitor.lab.history import History
from nirstream.monitor.product_watch import Product, ProductState, ProductWatch, product_named
from nirstream.monitor.records import BeltState, Now, Reading, Result, Status
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.signals import Conveyor
from nirstream.monitor.timing import InstrumentClock

_STATES: dict[BeltState, str] = {
    "empty": "There is no product on the belt.",
    "changeover": "The product has just changed.",
    "maintenance": "The line is in maintenance.",
}


class LineState(Struct, omit_defaults=True):
    """All that the monitor needs, besides its history, to carry on after a restart."""

    conveyor: Conveyor = field(default_factory=Conveyor)
    feed: Feed = field(default_factory=Feed)
    clock: InstrumentClock = field(default_factory=InstrumentClock)
    products: dict[str, ProductState] = {}
    alarms: list[Alarm] = []


class Recent(Struct):
    """What has arrived in this run, with its steady time. After a restart, nothing is recent."""

    quiet_since: float
    result: Result | None = None
    result_at: float = -inf
    prediction: Result | None = None
    prediction_at: float = -inf

    def note(self, result: Result, now: Now) -> None:
        self.result = result
        self.result_at = self.quiet_since = now.steady
        if result.status != "rejected":
            self.prediction, self.prediction_at = result, now.steady


class LineMonitor:
    """Changes `state` in place, and leaves alarm events in `alarms.events`."""

    def __init__(
        self,
        settings: MonitorSettings,
        products: Mapping[str, Product],
        state: LineState,
        history: History,
        now: Now,
    ) -> None:
        self.settings, self.state = settings, state
        self.alarms = Alarms(state.alarms, settings.alarms)
        self.products = {
            name: ProductWatch(
                name,
                product,
                state.products.setdefault(name, ProductState()),
                settings,
                history,
                self.alarms,
            )
            for name, product in products.items()
        }
        self._line_alarms = LineAlarms(
            self.alarms, state.conveyor, state.feed, state.clock, settings
        )
        self.lab = Lab(history, settings, self.products)
        self.alarm_keys = self._alarm_keys()
        self.recent = Recent(now.steady)
        self._health_for: object = None
        self._health = Health("failure")

    def take_over(self, other: "LineMonitor") -> None:
        """Carries on from the monitor that this one replaces, in the same run."""
        self.alarms.events += other.alarms.events
        self.recent = other.recent

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the settings and models, which may be new."""
        self.alarms.forget_others(self.alarm_keys, now)
        if self.state.conveyor.product not in self.products:
            self.state.conveyor.product = None
        for product in self.products.values():
            product.start(now)

    def observe(self, reading: Reading, serial: int, now: Now) -> Result:
        """Judges the spectrum that will be stored under `serial`."""
        spectrum, conveyor, feed = reading.spectrum, self.state.conveyor, self.state.feed
        time = now.wall if spectrum.time is None else spectrum.time
        timed, live, distrust = self.state.clock.judge(
            spectrum.time, reading.waited_s, serial, now, self.settings.max_age_s
        )
        if missing := feed.gap(spectrum):
            message = f"{missing:,} spectra never arrived, before number {spectrum.seq}."
            self._line_alarms.gap(message, now)
        step_s = feed.step_s(time)
        conveyor.observe(reading, step_s, self.settings, now)

        state, reason = conveyor.state, reading.fault
        status: Status = "outlier" if reading.outlier else "ok"
        if conveyor.empty_since is not None and spectrum.values is not None:
            status, reason = "no_product", ""
        elif reason:
            status = "rejected"
        elif feed.frozen(reading, step_s):
            status, reason = "rejected", "the instrument has frozen: it repeats one spectrum"
        elif state == "measuring":
            self.products[reading.product].observe(reading, step_s, now)
        if state != "maintenance":
            feed.count(reason)
        self._line_alarms.spectrum_arrived(now)

        values, out_of_range = {}, []
        health = self._current_health(live, now).status
        if status == "rejected":
            health = "failure"
        elif status != "no_product" and reading.model:
            for analyte, value in zip(reading.model.analytes, reading.values, strict=True):
                values[analyte.name] = value
                if not analyte.low <= value <= analyte.high:
                    out_of_range.append(analyte.name)
            # A change of product may have been dropped along with the missing spectra.
            unsure = missing and len(self.products) > 1 and not spectrum.product
            if reading.outlier or out_of_range or unsure:
                health = at_best(health, "out_of_specification")
        result = Result(
            reading,
            time,
            timed,
            live,
            status,
            reason,
            state,
            health,
            values,
            out_of_range,
            distrust,
        )
        self.recent.note(result, now)
        return result

    def command(self, command: commands.Command, now: Now) -> str:
        """Carries it out and says what came of it, or raises InputError."""
        self._health_for = None
        match command:
            case commands.AddLab():
                return self.lab.add(command, now)
            case commands.ConfirmLab():
                return self.lab.confirm(command, now)
            case commands.TakeSample():
                return self.lab.take_sample(command, now)
            case commands.Acknowledge():
                return self.alarms.command(command, self.alarm_keys, now)
            case commands.SetState():
                return self.state.conveyor.set_signals(command, now)
            case commands.AdoptSigma():
                product = self.products[product_named(command.product, self.products)]
                watch = product.analytes[product.model.analyte(command.analyte).name]
                return watch.adopt_sigma(now)
            case commands.LoseSession():
                message = "The broker lost this line's session, and any messages queued in it."
                self._line_alarms.gap(message, now)
                return message
            case commands.Clash():
                message = (
                    f"Different spectra came with the id {command.id!r} and one time. Only the "
                    "first was scored: the instrument must give each scan its own id."
                )
                self._line_alarms.gap(message, now)
                return message
        raise TypeError(f"models are switched outside the monitor: {command}")

    def tick(self, now: Now, *, connected: bool = True) -> None:
        """Lets time pass. Call it about once a second."""
        conveyor = self.state.conveyor
        self.lab.settle(now)
        self.alarms.end_shelving(now)
        if conveyor.at_rest or not connected:  # then silence says nothing about the instrument
            self.recent.quiet_since = now.steady
        self._line_alarms.tick(now.steady - self.recent.quiet_since, now)
        for name, product in self.products.items():
            product.tick(name == conveyor.product, now)
        self._health_for = None

    def surround(self, surroundings: Surroundings, now: Now) -> None:
        """Needs no history, and so works while the store does not."""
        self._line_alarms.surround(surroundings, now)

    def health(self, now: Now) -> Health:
        """The line's overall status, and the worst reason for it."""
        latest = self.recent.result
        health = self._current_health(latest is None or latest.live, now)
        silent = now.steady - self.recent.result_at > self.settings.no_spectra_s
        if silent and RANK[health.status] < RANK["function_check"]:
            return Health("failure", "No spectra are arriving.")
        return health

    def prediction(self, now: Now) -> Result | None:
        """The latest prediction, if it still describes what is on the belt."""
        latest, age_s = self.recent.prediction, now.steady - self.recent.prediction_at
        if not (latest and latest.values and latest.live) or age_s > self.settings.no_spectra_s:
            return None
        empty = self.state.conveyor.empty_since is not None
        return None if empty or self.health(now).status == "failure" else latest

    def _current_health(self, live: bool, now: Now) -> Health:
        conveyor = self.state.conveyor
        inputs = self.alarms.changes, conveyor.state, conveyor.product, live
        if inputs == self._health_for:
            return self._health
        found = [
            Health(alarm.health, alarm.message)
            for alarm in self.alarms
            if alarm.present and alarm.key.product in ("", conveyor.product)
        ]
        if conveyor.state != "measuring":
            found.append(Health("function_check", _STATES[conveyor.state]))
        if not live:
            found.append(Health("out_of_specification", "These spectra are a backlog, not live."))
        if conveyor.product in self.products:
            found += self.products[conveyor.product].doubts(now)
        self._health_for = inputs
        self._health = max([Health("good"), *found], key=lambda health: RANK[health.status])
        return self._health

    def _alarm_keys(self) -> list[Key]:
        scopes = {
            "line": [("", "")],
            "product": [(name, "") for name in self.products],
            "analyte": [(name, a) for name, p in self.products.items() for a in p.analytes],
        }
        return [Key(name, *where) for name, kind in KINDS.items() for where in scopes[kind.scope]]
