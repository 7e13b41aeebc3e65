"""A line's standards: their scans become checks, and the checks raise and clear the alarms.

- The first check of a standard is its baseline. The next few join that if they pass.
- Scans that look like another material are void once, and count if the next look no better.
- A check is judged like any other during maintenance, which is when most are made.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Literal, TypeAlias

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import Bools
from nirstream.model.figures import figure
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.checks import scans
from nirstream.monitor.checks.change import StandardScan
from nirstream.monitor.checks.judges import Judges
from nirstream.monitor.checks.records import OUTCOMES, CheckRecord, StandardStatus
from nirstream.monitor.checks.scans import ScanRun
from nirstream.monitor.checks.state import Standard
from nirstream.monitor.moments import Now, clock_text, duration_text
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.result import Result
from nirstream.monitor.watched_line import WatchedLine

MAX_STANDARDS = 20
_BASELINE_CHECKS = 5

# A pause ends a run if it is longer than this, and than so many steps between scans.
_PAUSE_S, _STEPS = 3.0, 3

# So that no two checks of a standard share a time.
_INSTANT_S = 1e-3

_Role: TypeAlias = Literal["baseline", "latest", "attempt"]
_OVERDUE, _LEFT_ON = AlarmKey("check_overdue"), AlarmKey("check_left_on")


class CheckWatch:
    def __init__(self, line: WatchedLine, products: Mapping[str, ProductWatch]) -> None:
        self._line, self._products, self._past = line, products, line.history.checks
        self._state, self._signals = line.state.checks, line.state.signals
        self._settings = line.settings.checks
        self._judges = Judges(products, self._settings.limit, self._past)
        self._moves, self._failures = self._find_moves()

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the models, which may be new."""
        for standard in self._state.standards.values():
            readings = self._held(standard, "baseline"), self._held(standard, "latest")
            self._judges.follow_models(standard, *readings)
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
            self._conclude(run)
            self._moves, self._failures = self._find_moves()
        self._report(now)

    def _conclude(self, run: ScanRun) -> None:
        key, known = run.standard.casefold(), self._state.standards
        standard = known.get(key) or Standard(run.standard)
        if run.left_on:
            self._void(standard, run, "it went on for so long that it may have been of the product")
        elif key not in known and len(known) >= MAX_STANDARDS:
            self._void(standard, run, f"a line has at most {MAX_STANDARDS} standards")
        elif key not in known and run.white_in_doubt:
            self._void(standard, run, "no baseline is set while the white reference is in doubt")
        else:
            known[key] = standard
            for part in self._parts(standard, run):
                self._check(standard, run, part)

    def tick(self, latest: Result | None, now: Now, *, connected: bool) -> None:
        self._look_at(latest, now)
        run = self._state.run
        if not run or (connected and abs(now.steady - run.arrived) > self._pause_s(run)):
            self.end_run(now)
        else:
            self._report(now)

    def set_baseline(self, name: str, now: Now) -> str:
        self.end_run(now)
        standard = self._named(name)
        if self._line.state.references.doubt:
            raise InputError("the white reference is in doubt. Settle that first")
        self._count(standard, self._held(standard, "attempt"))
        self._begin_baseline(standard)
        self._review(now)
        return f"The baseline of {standard.name} is its check of {clock_text(standard.checked)}"

    def retire(self, name: str, now: Now) -> str:
        self.end_run(now)
        standard = self._state.standards.pop(self._named(name).name.casefold())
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
                reason=standard.wanted,
                checked=standard.checked,
                due=self._due(standard),
                overdue=bool(standard.wanted) or now.wall > self._due(standard),
                baseline_time=standard.baseline_time,
                baseline_checks=standard.baseline_checks,
                moves=self._moves[key],
            )
            for key, standard in self._state.standards.items()
        ]

    def _look_at(self, latest: Result | None, now: Now) -> None:
        if self._judges.learn_from(latest):
            self.start(now)

    def _parts(self, standard: Standard, run: ScanRun) -> list[StandardScan]:
        """The scans of each check that the run holds."""
        kept = scans.kept_scans(run, self._past)
        axis, chosen = kept
        if standard.number and (alike := self._alike(standard, kept)).any():
            chosen = chosen[alike]
        if run.signalled:
            return [StandardScan(axis, scans.at_rest(chosen))]
        moves = self._judges.in_sigmas(StandardScan(axis, chosen))
        return [
            StandardScan(axis, chosen[part]) for part in scans.parts(moves, self._settings.limit)
        ]

    def _check(self, standard: Standard, run: ScanRun, part: StandardScan) -> None:
        mean, standard.attempt_scans = scans.agreed_mean(part.absorbance)
        reading = StandardScan(part.axis, mean)
        standard.attempt_time = max(run.moment, standard.attempt_time + _INSTANT_S)
        self._hold(standard, "attempt", reading)
        if not standard.number:
            self._count(standard, reading)
            self._begin_baseline(standard)
            return
        was_unlike, standard.unlike = standard.unlike, not self._alike(standard, reading).all()
        if standard.unlike and not was_unlike:
            self._void(standard, run, "it looks like another material")
            return
        self._count(standard, reading)
        baseline = self._held(standard, "baseline")
        if not self._judges.take(standard, baseline, reading):
            self._void(standard, run, "no active model can compare it with the baseline")
            return
        records = self._judges.records(standard)
        early = standard.number - standard.baseline_number < _BASELINE_CHECKS
        sound = not (standard.unlike or run.white_in_doubt)
        if early and sound and all(record.outcome == "passed" for record in records):
            standard.outcome, standard.baseline_checks = "baseline", standard.baseline_checks + 1
            step = (reading.on(baseline.axis) - baseline.absorbance) / standard.baseline_checks
            joined = baseline.absorbance + np.nan_to_num(step)
            self._hold(standard, "baseline", StandardScan(baseline.axis, joined))
        self._record(standard)

    def _count(self, standard: Standard, attempt: StandardScan) -> None:
        """Makes the latest attempt the latest check."""
        standard.number += 1
        standard.checked, standard.scans = standard.attempt_time, standard.attempt_scans
        standard.outcome, standard.wanted = "passed", ""
        self._hold(standard, "latest", attempt)

    def _begin_baseline(self, standard: Standard) -> None:
        """With the latest check."""
        latest = self._held(standard, "latest")
        self._hold(standard, "baseline", latest)
        standard.baseline_time, standard.baseline_number = standard.checked, standard.number
        standard.baseline_checks, standard.outcome, standard.unlike = 1, "baseline", False
        for tracks in standard.tracks.values():
            for track in tracks.values():
                track.rebase()
        self._judges.follow_models(standard, latest, latest)
        self._record(standard)

    def _record(self, standard: Standard) -> None:
        unjudged = CheckRecord(
            standard.checked, standard.name, standard.scans, standard.outcome, "No model judged it."
        )
        self._past.add(self._judges.records(standard) or [unjudged])

    def _void(self, standard: Standard, run: ScanRun, why: str) -> None:
        standard.outcome = "void"
        standard.wanted = f"The check of {standard.name} is void: {why}."
        self._past.add([CheckRecord(run.moment, standard.name, run.scans, "void", standard.wanted)])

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
        failures = dict.fromkeys(keys.values(), "")
        for record in chain.from_iterable(moves.values()):
            if record.outcome == "failed":
                failures[keys[record.product, record.analyte]] = _describe(record)
        return moves, failures

    def _report(self, now: Now) -> None:
        alarms = self._line.alarms
        for key, message in self._failures.items():
            alarms.state(key, message, now)
        wanted = [
            each.wanted or f"The last check of {each.name} was at {clock_text(each.checked)}."
            for each in self._state.standards.values()
            if each.wanted or now.wall > self._due(each)
        ]
        alarms.state(_OVERDUE, " ".join(wanted), now)
        left_on = ""
        if self._checking_s(now) > self._settings.longest_s:
            left_on = (
                f"Scans have counted as the standard {self._signals.standard} for more than "
                f"{duration_text(self._settings.longest_s)}, so the product has no number."
            )
        alarms.state(_LEFT_ON, left_on, now)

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

    def _alike(self, standard: Standard, reading: StandardScan) -> Bools:
        return scans.alike(reading, self._held(standard, "baseline"), self._judges.contrast())

    def _named(self, name: str) -> Standard:
        """A line's only standard needs no name."""
        known = self._state.standards
        if not name and len(known) == 1:
            return next(iter(known.values()))
        if standard := known.get(name.strip().casefold()):
            return standard
        given = f"the standard {name!r} has not been checked" if name else "name a standard"
        listed = ", ".join(each.name for each in known.values()) or "none yet"
        raise InputError(f"{given} (the line's standards: {listed})")

    def _hold(self, standard: Standard, role: _Role, reading: StandardScan) -> None:
        self._past.hold(f"{role} of {standard.name.casefold()}", np.concatenate(reading))

    def _held(self, standard: Standard, role: _Role) -> StandardScan:
        return StandardScan(
            *self._past.held(f"{role} of {standard.name.casefold()}").reshape(2, -1)
        )


def _describe(record: CheckRecord) -> str:
    move, sigma = record.move or 0.0, figure(record.sigma or 0.0, 3)
    amount = f"{figure(abs(move), 3)} {record.unit}".strip()
    return (
        f"The check of {record.standard} at {clock_text(record.time)} shows that {record.analyte} "
        f"reads {amount} too {'high' if move > 0 else 'low'} (sigma {sigma})."
    )
