"""The monitor of one line: the one place where a number's health is decided.

A verdict is the worst of three things: the line's condition (its alarms, its belt, its clock),
what the analyte's calibration has earned, and what is wrong with the spectrum itself.
"""

from collections.abc import Mapping
from math import inf

from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.monitor import commands
from nirstream.monitor.accuracy_watch import AccuracyWatches
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.alarms.line_alarms import LineAlarms, Surroundings
from nirstream.monitor.alarms.machine import AlarmKey, Alarms
from nirstream.monitor.ceilings import Ceilings, Condition
from nirstream.monitor.checks.watch import CheckWatch
from nirstream.monitor.feed import FROZEN
from nirstream.monitor.health import RANK, Health, HealthStatus
from nirstream.monitor.lab.desk import LabDesk
from nirstream.monitor.lab.history import History
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.products import Product, product_named
from nirstream.monitor.recent import Recent
from nirstream.monitor.result import Result, ResultStatus, Verdict
from nirstream.monitor.sample_requests import SampleRequests
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.shadow import ShadowStatus
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.monitor.watched_line import WatchedLine

_SILENT = Health("failure", "No spectra are arriving.")


class LineMonitor:
    """Changes `state` in place, and leaves alarm events in `alarms.events`."""

    def __init__(
        self,
        name: str,
        settings: MonitorSettings,
        products: Mapping[str, Product],
        state: LineState,
        history: History,
        now: Now,
    ) -> None:
        self.name, self.settings, self.state = name, settings, state
        self.alarms = Alarms(state.alarms, settings.alarms)
        line = WatchedLine(settings, state, history, self.alarms)
        self._calibrations = AccuracyWatches(line)
        self.products = {
            key: ProductWatch(line, key, each, self._calibrations) for key, each in products.items()
        }
        self._recipes = {key for key, each in products.items() if each.first_recipe}
        self._line_alarms = LineAlarms(self.alarms, state, settings)
        self.lab = LabDesk(history, settings, self.products)
        self.checks = CheckWatch(line, self.products)
        self.requests = SampleRequests(line)
        self.shadows: list[ShadowStatus] = []  # the pipeline keeps these, and no verdict uses them
        self.alarm_keys = self._alarm_keys()
        self.recent = Recent(now.steady)
        self._ceilings = Ceilings(state, self.alarms, self.products)

    def take_over(self, other: "LineMonitor") -> None:
        """Carries on from the monitor that this one replaces, in the same run."""
        self.alarms.events += other.alarms.events
        self.recent = other.recent

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the settings and models, which may be new."""
        self._remember_drifts()
        self.alarms.forget_others(self.alarm_keys, now)
        if self.state.signals.product not in self.products:
            self.state.signals.product = None
        if len(self.products) == 1:
            self.state.signals.order_doubt = ""
        for product in self.products.values():
            product.start(now)
        for calibration in self._calibrations:
            calibration.review(now)
        self._line_alarms.start()
        self.checks.start(now)
        self.note_references(now)
        self._review_request(now)

    def follow(self, scan: Spectrum, now: Now) -> int:
        """Takes each scan before its result is judged. Returns how many are missing before it."""
        if missing := self.state.feed.gap(scan):
            spectra = "spectrum" if missing == 1 else "spectra"
            message = f"{missing:,} {spectra} never arrived, before number {scan.seq}."
            self._line_alarms.befall("data_gap", message, now)
            self._doubt_order("a change may have been lost along with some spectra")
        return missing

    def note_averaged(self, now: Now) -> None:
        """Of a sound scan that will have no result of its own."""
        self.recent.quiet_since = now.steady
        self.state.feed.count("")
        self._line_alarms.spectrum_arrived(now)

    def note_references(self, now: Now) -> None:
        """After any change to `state.references`."""
        self._line_alarms.report_references(now)
        self._ceilings.forget()

    def observe(self, scored: ScoredSpectrum, serial: int, now: Now) -> Result:
        """Judges the spectrum that will be stored under `serial`."""
        spectrum, signals, feed = scored.spectrum, self.state.signals, self.state.feed
        time = now.wall if spectrum.time is None else spectrum.time
        timing = self.state.clock.judge(spectrum, serial, now, self.settings.max_age_s)
        if spectrum.standard or signals.scanned_standard:
            self.checks.make_way_for(spectrum.standard, time, self.recent.prediction, now)
        if spectrum.standard:  # it says nothing of the belt, the product or its pace
            step_s, feed.time = 0.0, time
        else:
            step_s = feed.step_s(time)
            signals.observe(scored, step_s, self.settings, self._recipes, now)

        state, reason = signals.state, scored.fault
        status: ResultStatus = "outlier" if scored.outlier else "ok"
        if not scored.values:
            status = "collected"
        if spectrum.standard:
            status = "rejected" if reason else "standard"
        elif signals.empty_since is not None and spectrum.values is not None:
            status, reason = "no_product", ""
        elif reason:
            status = "rejected"
        elif feed.frozen(scored, step_s, live=timing.live):
            status, reason = "rejected", FROZEN
        elif state == "measuring" and not self.state.references.doubt:
            settled = not signals.changeover_left_s
            self.products[scored.product].observe(scored, step_s, settled, now)
        if state != "maintenance":
            feed.count(reason)
        self._line_alarms.spectrum_arrived(now)

        health, verdicts = self._judge(scored, status, timing.live, now)
        result = Result(
            serial=serial,
            line=self.name,
            id=spectrum.id or f"n{serial}",
            time=time,
            received=now.wall,
            timed=timing.timed,
            live=timing.live,
            product_sure=not signals.product_doubt,
            status=status,
            reason=reason,
            state=state,
            batch=signals.batch,
            health=health,
            verdicts=verdicts,
            scored=scored,
            distrust_from=timing.distrust_from,
        )
        if status == "standard":
            self.checks.take(result, now)
        self.recent.note(result, now)
        return result

    def command(self, command: commands.Command, now: Now) -> str:
        """Carries it out and says what came of it, or raises InputError."""
        self._ceilings.forget()
        match command:
            case commands.AddLab():
                return self.lab.add(command, now)
            case commands.ConfirmLab():
                return self.lab.confirm(command, now)
            case commands.AmendLab():
                return self.lab.amend(command, now)
            case commands.UndoLab():
                return self.lab.undo(command, now)
            case commands.TakeSample():
                outcome = self.lab.take_sample(command, now)
                self._review_request(now)
                return outcome
            case commands.Acknowledge():
                return self._acknowledge(command, now)
            case commands.SetState():
                return self._set_state(command, now)
            case commands.SetBaseline():
                return self.checks.set_baseline(command.standard, now)
            case commands.RetireStandard():
                return self.checks.retire(command.standard, now)
            case commands.DoubtProduct():
                return self._doubt_order(command.why)
            case commands.AdoptSigma():
                product = self.products[product_named(command.product, self.products)]
                name = product.model.analyte(command.analyte).name
                outcome = product.analytes[name].calibration.adopt_sigma()
                self.lab.review([name], now)
                return outcome
            case commands.Vouch():
                return self._vouch()
            case commands.LoseSession():
                message = "The broker lost this line's session, and any messages queued in it."
                self._line_alarms.befall("data_gap", message, now)
                self._doubt_order("a change may have been lost with the broker's session")
                return message
            case commands.Clash():
                message = (
                    f"Different spectra came with the id {command.id!r} and one time. Each was "
                    "scored, but the instrument should give each scan its own id or time."
                )
                self._line_alarms.befall("data_gap", message, now)
                return message
        raise InputError(f"a line's monitor does not take the command {type(command).__name__}")

    def note_message(self, kind: str, refusal: str, now: Now) -> None:
        """Of a message other than a spectrum, with why it was refused if it was."""
        if self.state.feed.count_message(kind, refused=bool(refusal)):
            message = f"Messages on {kind} have been refused, the latest because {refusal}."
            self._line_alarms.befall("messages_refused", message, now)

    def note_set_aside(self, message: str, now: Now) -> None:
        self._line_alarms.befall("message_set_aside", message, now)

    def tick(self, now: Now, *, connected: bool = True) -> None:
        """Lets time pass. Call it about once a second."""
        signals = self.state.signals
        self.lab.settle(now)
        self.alarms.end_shelving(now)
        if signals.at_rest or not connected:  # then silence says nothing about the instrument
            self.recent.quiet_since = now.steady
        self.checks.tick(self.recent.prediction, now, connected=connected)
        self._line_alarms.tick(now.steady - self.recent.quiet_since, now)
        running = None if signals.product is None else self.products[signals.product]
        for product in self.products.values():
            product.tick(running, now)
        for calibration in self._calibrations:
            calibration.tick(running.state if running else None, now)
        self._ceilings.forget()
        self._review_request(now)

    def is_waiting(self) -> bool:
        """Whether an alarm may be waiting out a delay, so that each tick counts."""
        signals = self.state.signals
        if signals.empty_since or self.state.clock.lateness or signals.product_doubt:
            return True
        if signals.standard:
            return True
        return any(a.changing_since or (a.present and a.key.scope == "line") for a in self.alarms)

    def next_deadline(self, now: Now) -> float:
        """When silence next becomes an alarm, or a shelving ends, on the steady clock."""
        due = [a.shelved_until + now.steady - now.wall for a in self.alarms if a.shelved_until]
        due.append(self.recent.quiet_since + self.settings.no_spectra_s)
        return min((moment for moment in due if moment >= now.steady), default=inf)

    def surround(self, surroundings: Surroundings, now: Now) -> None:
        """Needs no history, and so works while the store does not."""
        self._line_alarms.surround(surroundings, now)

    def condition(self, now: Now) -> Condition:
        """As it is between spectra: a line that has fallen silent has failed."""
        latest = self.recent.result
        condition = self._ceilings.condition(latest is None or latest.live, now)
        silent = now.steady - self.recent.result_at > self.settings.no_spectra_s
        if silent and RANK[condition.line.status] < RANK["function_check"]:
            return Condition(_SILENT, dict.fromkeys(condition.analytes, _SILENT))
        return condition

    def prediction(self, now: Now) -> Result | None:
        """The latest prediction, if it still tells what the active model makes of the belt."""
        latest, age_s = self.recent.prediction, now.steady - self.recent.prediction_at
        if not (latest and latest.verdicts and latest.live) or age_s > self.settings.no_spectra_s:
            return None
        signals, model = self.state.signals, latest.scored.model
        product = self.products.get(latest.scored.product)
        if not (product and model and model.id == product.model.id):
            return None
        if signals.empty_since is not None or latest.scored.product != signals.product:
            return None
        return None if self.condition(now).line.status == "failure" else latest

    def _judge(
        self, scored: ScoredSpectrum, status: ResultStatus, live: bool, now: Now
    ) -> tuple[HealthStatus, dict[str, Verdict]]:
        if status == "rejected":
            return "failure", {}
        condition = self._ceilings.condition(live, now)
        health = condition.line.status
        if status in ("no_product", "standard"):
            return health, {}
        verdicts = self.products[scored.product].judge(scored, condition.analytes)
        for verdict in verdicts.values():
            if RANK[verdict.health] > RANK[health] and not verdict.indicative:
                health = verdict.health
        return health, verdicts

    def _remember_drifts(self) -> None:
        """For a model that comes back, or whose alarm is to go under another recipe's name."""
        watched = {product.drift_key: product.model.id for product in self.products.values()}
        for alarm in self.alarms:
            if alarm.key.name == "spectral_drift" and alarm.present:
                before = self.state.products.get(alarm.key.product)
                if before and before.model not in (watched.get(alarm.key), *self.state.drifted):
                    self.state.drifted.append(before.model)

    def _review_request(self, now: Now) -> None:
        """No sample is asked for while it could not pair with what is on the belt."""
        latest, signals = self.recent.prediction, self.state.signals
        pairable = (
            latest
            and latest.live
            and now.steady - self.recent.prediction_at <= self.settings.no_spectra_s
            and signals.state == "measuring"
            and not (signals.product_doubt or self.state.references.doubt)
            and self.condition(now).line.status != "failure"
        )
        running = self.products.get(signals.product or "") if pairable else None
        self.requests.review(running, now)

    def _set_state(self, command: commands.SetState, now: Now) -> str:
        signals = self.state.signals
        before, outcome = signals.ordered_standard, signals.set(command, now)
        if signals.ordered_standard != before:
            self.checks.end_run(now)
        return outcome

    def _doubt_order(self, why: str) -> str:
        signals = self.state.signals
        could_change = (
            len(self.products) > 1 and signals.orders_by_topic and signals.ordered_product
        )
        if signals.order_doubt or not could_change:
            return ""
        signals.order_doubt = why
        return f"The product may no longer be {signals.ordered_product!r}"

    def _vouch(self) -> str:
        standings = [each for known in self.state.standings.values() for each in known.values()]
        if not any(standing.restored_at for standing in standings):
            raise InputError(
                "the line was not restored from a backup, so nothing needs vouching for"
            )
        for standing in standings:
            standing.restored_at = None
        return "The lab values from before the restore count as evidence again"

    def _acknowledge(self, command: commands.Acknowledge, now: Now) -> str:
        """An alarm that products share answers to the name of each."""
        keys = self.alarm_keys
        if command.product in self.products and KINDS[command.alarm].scope != "line":
            keys = self.products[command.product].alarm_keys
            command = replace(command, product=None)
        return self.alarms.command(command, keys, now)

    def _alarm_keys(self) -> list[AlarmKey]:
        of_line = [AlarmKey(name) for name, kind in KINDS.items() if kind.scope == "line"]
        of_products = (key for product in self.products.values() for key in product.alarm_keys)
        kinds = list(KINDS)
        return sorted(
            dict.fromkeys([*of_line, *of_products]), key=lambda key: kinds.index(key.name)
        )
