"""A line's standards: how a run of scans becomes a check, and checks a baseline.

- The first check of a standard is its baseline. The next few join that if they pass, and
  need no adjustment to do so.
- Scans that look like another material are void once, and count too if the next look no better.
"""

from typing import Literal, TypeAlias, get_args

import numpy as np
from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.model.arrays import Bools, Floats
from nirstream.monitor.checks import scans
from nirstream.monitor.checks.change import StandardScan
from nirstream.monitor.checks.judges import Judges
from nirstream.monitor.checks.records import CheckRecord, PastChecks
from nirstream.monitor.checks.scans import ScanRun
from nirstream.monitor.checks.state import Standard

MAX_STANDARDS = 20

# A baseline takes in so many checks, and up to the second number while they scatter widely. More
# would take in a film that is growing.
_FEWEST_CHECKS, _MOST_CHECKS = 3, 20

# With fewer scans, a step cannot be told from their noise.
_FEWEST_TO_PART = 5

# So that no two checks of a standard share a time.
_INSTANT_S = 1e-3

_Role: TypeAlias = Literal["baseline", "latest", "attempt"]


class Standards:
    """Changes `known`, which is by name in lower case, in place."""

    def __init__(self, known: dict[str, Standard], judges: Judges, past: PastChecks) -> None:
        self._known, self._judges, self._past = known, judges, past

    def named(self, name: str) -> Standard:
        """A line's only standard needs no name."""
        if not name and len(self._known) == 1:
            return next(iter(self._known.values()))
        if standard := self._known.get(name.strip().casefold()):
            return standard
        given = f"the standard {name!r} has not been checked" if name else "name a standard"
        listed = ", ".join(each.name for each in self._known.values()) or "none yet"
        raise InputError(f"{given} (the line's standards: {listed})")

    def follow_models(self) -> None:
        for standard in self._known.values():
            baseline, latest = self._held(standard, "baseline"), self._held(standard, "latest")
            self._judges.follow_models(standard, baseline, latest)

    def conclude(self, run: ScanRun) -> None:
        key = run.standard.casefold()
        standard = self._known.get(key) or Standard(run.standard)
        if run.left_on:
            self._void(standard, run, "it went on for so long that it may have been of the product")
        elif not standard.number and len(self._known) >= MAX_STANDARDS:
            self._void(standard, run, f"a line has at most {MAX_STANDARDS} standards")
        elif not standard.number and run.white_in_doubt:
            self._void(standard, run, "no baseline is set while the white reference is in doubt")
        else:
            self._known[key] = standard
            for part in self._parts(standard, run):
                self._check(standard, run, part)

    def set_baseline(self, standard: Standard) -> None:
        """To its latest attempt, even one that looked like another material."""
        attempt = self._held(standard, "attempt")
        self._count(standard, attempt)
        self._hold(standard, "baseline", attempt)
        standard.baseline_time, standard.baseline_number = standard.checked, standard.number
        standard.baseline_checks, standard.outcome, standard.unlike = 1, "baseline", False
        for tracks in standard.tracks.values():
            for track in tracks.values():
                track.rebase()
        self._judges.follow_models(standard, attempt, attempt)
        self._record(standard)

    def _parts(self, standard: Standard, run: ScanRun) -> list[StandardScan]:
        """The scans of each check that the run holds."""
        kept = scans.kept_scans(run, self._past)
        axis, chosen = kept
        if standard.number and (alike := self._alike(standard, kept)).any():
            chosen = chosen[alike]
        if run.signalled:
            return [StandardScan(axis, scans.at_rest(chosen))]
        if len(chosen) < _FEWEST_TO_PART:
            return [StandardScan(axis, chosen)]
        moves = self._judges.in_limits(StandardScan(axis, chosen))
        return [StandardScan(axis, chosen[part]) for part in scans.parts(moves)]

    def _check(self, standard: Standard, run: ScanRun, part: StandardScan) -> None:
        mean, standard.attempt_scans = scans.agreed_mean(part.absorbance)
        attempt = StandardScan(part.axis, mean)
        same_time = abs(run.moment - standard.attempt_time) < 1
        standard.attempt_time = standard.attempt_time + _INSTANT_S if same_time else run.moment
        if not standard.number:
            self._hold(standard, "attempt", attempt)
            self.set_baseline(standard)
            return
        baseline, before = self._held(standard, "baseline"), self._held(standard, "attempt")
        self._hold(standard, "attempt", attempt)
        was_unlike, standard.unlike = standard.unlike, not self._alike(standard, attempt).all()
        if standard.unlike and not was_unlike:
            self._void(standard, run, "it looks like another material")
            return
        if standard.unlike and standard.outcome == "void":  # the one before was no mistake either
            self._judges.take(standard, baseline, before)
        self._count(standard, attempt)
        if not self._judges.take(standard, baseline, attempt):
            self._void(standard, run, "no active model can compare it with the baseline")
            return
        age = standard.number - standard.baseline_number
        early = age < (
            _MOST_CHECKS if self._judges.is_baseline_unsure(standard) else _FEWEST_CHECKS
        )
        passed = all(record.outcome == "passed" for record in self._judges.records(standard))
        changed = standard.unlike or any(map(standard.adjusted, standard.tracks))
        if early and passed and not (changed or run.white_in_doubt):
            standard.outcome, standard.baseline_checks = "baseline", standard.baseline_checks + 1
            step = (attempt.on(baseline.axis) - baseline.absorbance) / standard.baseline_checks
            joined = baseline.absorbance + np.nan_to_num(step)
            self._hold(standard, "baseline", StandardScan(baseline.axis, joined))
        self._record(standard)

    def _count(self, standard: Standard, attempt: StandardScan) -> None:
        """Makes the latest attempt the latest check."""
        standard.number += 1
        standard.checked, standard.scans = standard.attempt_time, standard.attempt_scans
        standard.outcome, standard.wanted = "passed", ""
        self._hold(standard, "latest", attempt)

    def _record(self, standard: Standard) -> None:
        unjudged = CheckRecord(
            standard.checked, standard.name, standard.scans, standard.outcome, "No model judged it."
        )
        self._past.add(self._judges.records(standard) or [unjudged])

    def _void(self, standard: Standard, run: ScanRun, why: str) -> None:
        standard.outcome = "void"
        standard.wanted = f"The check of {standard.name} is void: {why}."
        self._past.add([CheckRecord(run.moment, standard.name, run.scans, "void", standard.wanted)])

    def _alike(self, standard: Standard, scan: StandardScan) -> Bools:
        return scans.alike(scan, self._held(standard, "baseline"), self._judges.contrast())

    def _hold(self, standard: Standard, role: _Role, scan: StandardScan) -> None:
        self._past.hold(_place(standard, role), np.concatenate(scan))

    def _held(self, standard: Standard, role: _Role) -> StandardScan:
        return StandardScan(*self._past.held(_place(standard, role)).reshape(2, -1))


def rewound(
    standard: Standard, past: PastChecks, time: float
) -> tuple[Standard, dict[str, Floats]]:
    """For a replay from `time`: as if it had just matched its baseline. With the arrays to hold."""
    number = standard.baseline_number + _MOST_CHECKS
    tracks = {
        analyte: {
            predictor: replace(track, number=number, move=0.0, outcome="passed")
            for predictor, track in known.items()
        }
        for analyte, known in standard.tracks.items()
    }
    earlier = replace(standard, number=number, checked=time, attempt_time=time, tracks=tracks)
    earlier.outcome, earlier.wanted, earlier.unlike = "passed", "", False
    baseline = past.held(_place(standard, "baseline"))
    return earlier, {_place(standard, role): baseline for role in get_args(_Role)}


def _place(standard: Standard, role: _Role) -> str:
    return f"{role} of {standard.name.casefold()}"
