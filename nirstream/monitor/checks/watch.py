"""A line's checks: when their scans begin and end, and the alarms that they raise and clear.

A check counts during maintenance too, which is when most are made.
"""

from collections.abc import Mapping
from itertools import chain

from nirstream.errors import InputError
from nirstream.model.figures import figure
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.checks import scans
from nirstream.monitor.checks.change import StandardScan
from nirstream.monitor.checks.judges import Judges
from nirstream.monitor.checks.records import OUTCOMES, CheckRecord, StandardStatus
from nirstream.monitor.checks.scans import ScanRun
from nirstream.monitor.checks.standards import Standards
from nirstream.monitor.checks.state import Standard
from nirstream.monitor.moments import Now, clock_text, duration_text
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.result import Result
from nirstream.monitor.watched_line import WatchedLine

# A pause ends a run if it is longer than this, and than so many steps between scans.
_PAUSE_S, _STEPS = 3.0, 3

_OVERDUE, _LEFT_ON = AlarmKey("check_overdue"), AlarmKey("check_left_on")


class CheckWatch:
    def __init__(self, line: WatchedLine, products: Mapping[str, ProductWatch]) -> None:
        self._line, self._products, self._past = line, products, line.history.checks
        self._state, self._signals = line.state.checks, line.state.signals
        self._settings = line.settings.checks
        self._judges = Judges(products, self._settings.limit, self._past)
        self._standards = Standards(self._state.standards, self._judges, self._past)
        self._moves, self._failures = self._find_moves()

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the models, which may be new."""
        self._standards.follow_models()
        self._review(now)

    def make_way_for(self, standard: str, time: float, latest: Result | None, now: Now) -> None:
        """Before a scan is judged, after the `latest`. A check that it ends then holds for it."""
        self._look_at(latest, now)
        if (run := self._state.run) and (
            standard.casefold() != run.standard.casefold()
            or abs(time - run.time) > self._pause_s(run)
        ):
            self.end_run(now)
        self._signals.scanned_standard = standard

    def take(self, result: Result, now: Now) -> None:
        """A sound scan of a standard."""
        scan, state = result.scored.spectrum, self._state
        assert scan.axis is not None
        assert scan.values is not None
        signalled = scan.standard == self._signals.ordered_standard
        run = state.run = state.run or ScanRun(scan.standard, signalled, now.steady)
        run.step_s = max(run.step_s, result.time - run.time) if run.scans else 0.0
        run.time, run.moment = result.time, result.time if result.timed else result.received
        run.arrived = now.steady
        run.white_in_doubt |= bool(self._line.state.references.doubt)
        run.left_on |= self._checking_s(now) > self._settings.longest_s
        if not run.left_on:
            scans.keep_scan(run, StandardScan(scan.axis, scan.values), self._past)

    def end_run(self, now: Now) -> None:
        run, self._state.run, self._signals.scanned_standard = self._state.run, None, ""
        if run:
            self._standards.conclude(run)
            self._moves, self._failures = self._find_moves()
        self._report(now)

    def tick(self, latest: Result | None, now: Now, *, connected: bool) -> None:
        self._look_at(latest, now)
        run = self._state.run
        if not run or (connected and abs(now.steady - run.arrived) > self._pause_s(run)):
            self.end_run(now)
        else:
            self._report(now)

    def set_baseline(self, name: str, now: Now) -> str:
        self.end_run(now)
        standard = self._standards.named(name)
        if self._line.state.references.doubt:
            raise InputError("the white reference is in doubt. Settle that first")
        self._standards.set_baseline(standard)
        self._review(now)
        return f"The baseline of {standard.name} is its check of {clock_text(standard.checked)}"

    def retire(self, name: str, now: Now) -> str:
        self.end_run(now)
        standard = self._state.standards.pop(self._standards.named(name).name.casefold())
        self._review(now)
        return f"The standard {standard.name} is retired. Its checks stay on record"

    def want_all(self, why: str, now: Now) -> None:
        for standard in self._state.standards.values():
            standard.wanted = f"A check of {standard.name} is needed: {why}."
        self._report(now)

    def statuses(self, now: Now) -> list[StandardStatus]:
        return [
            StandardStatus(
                name=standard.name,
                outcome=max(
                    [standard.outcome, *(move.outcome for move in self._moves[key])],
                    key=OUTCOMES.index,
                ),
                reason=self._wanted(key),
                checked=standard.checked,
                due=self._due(standard),
                overdue=bool(self._wanted(key)) or now.wall > self._due(standard),
                baseline_time=standard.baseline_time,
                baseline_checks=standard.baseline_checks,
                moves=self._moves[key],
            )
            for key, standard in self._state.standards.items()
        ]

    def _look_at(self, latest: Result | None, now: Now) -> None:
        if self._judges.learn_from(latest):
            self.start(now)

    def _review(self, now: Now) -> None:
        self._moves, self._failures = self._find_moves()
        self._report(now)

    def _find_moves(self) -> tuple[dict[str, list[CheckRecord]], dict[AlarmKey, str]]:
        """Each standard's records, and each alarm's message."""
        moves = {key: self._judges.records(each) for key, each in self._state.standards.items()}
        keys = {
            (product, analyte): each.calibration.alarm_keys["check_failed"]
            for product, watch in self._products.items()
            for analyte, each in watch.analytes.items()
        }
        raised = (each.key for each in self._line.alarms if each.key.name == "check_failed")
        failures = dict.fromkeys(raised, "")
        for record in chain.from_iterable(moves.values()):
            if record.outcome == "failed":
                failures[keys[record.product, record.analyte]] = _describe(record)
        return moves, failures

    def _report(self, now: Now) -> None:
        alarms = self._line.alarms
        for key, message in self._failures.items():
            alarms.state(key, message, now)
        wanted = [
            self._wanted(key) or f"The last check of {each.name} was at {clock_text(each.checked)}."
            for key, each in self._state.standards.items()
            if self._wanted(key) or now.wall > self._due(each)
        ]
        alarms.state(_OVERDUE, " ".join(wanted), now)
        left_on = ""
        if self._checking_s(now) > self._settings.longest_s:
            left_on = (
                f"Scans have counted as the standard {self._signals.standard} for more than "
                f"{duration_text(self._settings.longest_s)}, so the product has no number."
            )
        alarms.state(_LEFT_ON, left_on, now)

    def _wanted(self, key: str) -> str:
        """Why this standard should be checked now, however recent its last check."""
        standard = self._state.standards[key]
        moved = dict.fromkeys(m.analyte for m in self._moves[key] if m.outcome == "suspect")
        if standard.wanted or not moved:
            return standard.wanted
        return f"Repeat the check of {standard.name}: {', '.join(moved)} may have moved."

    def _checking_s(self, now: Now) -> float:
        if self._signals.ordered_standard:
            return now.steady - self._signals.standard_since
        return run.arrived - run.began if (run := self._state.run) else 0.0

    def _pause_s(self, run: ScanRun) -> float:
        """Until the run shows its own pace, the product's is the best guess."""
        step_s = run.step_s or self._line.state.feed.pace_s or 0.0
        longest_s = self._line.settings.no_spectra_s
        return max(_PAUSE_S, min(_STEPS * step_s, longest_s) if step_s < longest_s else 0)

    def _due(self, standard: Standard) -> float:
        return standard.checked + 3600 * self._settings.overdue_h_of(standard.name)


def _describe(record: CheckRecord) -> str:
    move, sigma = record.move or 0.0, figure(record.sigma or 0.0, 3)
    amount = f"{figure(abs(move), 3)} {record.unit}".strip()
    return (
        f"The check of {record.standard} at {clock_text(record.time)} shows that {record.analyte} "
        f"reads {amount} too {'high' if move > 0 else 'low'} (sigma {sigma}). "
        f"{record.reason}"
    ).strip()
