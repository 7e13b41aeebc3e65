"""Whether a move matters, given how much ordinary checks scatter.

The limit is a share of sigma. Where checks scatter too much for that, it is wider:

    limit = max(share * sigma, z * scatter * sqrt(1 / checks averaged + 1 / checks in the baseline))

A check fails if it is beyond the limit for one, or if its mean with the one before is beyond the
limit for two. It stays failed until a check lies well inside.
"""

from math import copysign, sqrt
from typing import NamedTuple

from nirstream.monitor.checks.records import CheckOutcome
from nirstream.monitor.saved import Saved

_Z_OF_ONE, _Z_OF_TWO = 4.4, 3.7
_WELL_INSIDE = 0.8

# In sigmas: the standard error of a baseline that is good enough.
_SURE = 0.04

# Until checks have shown their scatter, it is taken as this many sigmas, as if from so many.
_PRESUMED, _PRESUMED_STEPS = 0.12, 2
_REMEMBERED_STEPS = 60


class Yardstick(NamedTuple):
    sigma: float
    share: float
    baseline_checks: int


class Track(Saved):
    """One standard's latest check, of this `number`, as one analyte's predictor sees it.

    `move` includes the `allowance`: what an adjustment of the model has already made up for.
    `unseen` is how far the model has been moved since the latest check that passed. If the next
    fails the other way, that move was perhaps repaired already: only the lab can tell.
    `level` is what it predicts of the spectra held under the name `typical`, and `products` are
    those that it last served.
    `squares` sums half the squared differences of so many `steps` from one check to the next.
    """

    number: int = 0
    move: float = 0.0
    outcome: CheckOutcome = "passed"
    allowance: float = 0.0
    unseen: float = 0.0
    active: bool = True
    level: float = 0.0
    typical: str = ""
    channels: int = 0
    products: list[str] = []
    squares: float = 0.0
    steps: int = 0

    def limit(self, by: Yardstick, averaged: int = 2) -> float:
        z = _Z_OF_ONE if averaged == 1 else _Z_OF_TWO
        chance = z * self._scatter(by) * sqrt(1 / averaged + 1 / by.baseline_checks)
        return max(by.share * by.sigma, chance)

    def is_baseline_unsure(self, by: Yardstick) -> bool:
        return self._scatter(by) / sqrt(by.baseline_checks) > _SURE * by.sigma

    def is_perhaps_repaired(self, by: Yardstick) -> bool:
        opposed = self.unseen * self.move < 0 and abs(self.unseen) > by.share * by.sigma
        return opposed and self.outcome != "passed"

    def take(self, implied: float, by: Yardstick) -> None:
        """The next check."""
        before, had_failed = self.move, self.outcome == "failed"
        self.judge(implied, by)
        if self.outcome == "passed":
            self.unseen = 0.0
        if had_failed:
            return
        if min(abs(self.move), abs(self.move + before) / 2) > self.limit(by):
            self.outcome = "failed"
        elif self.outcome == "passed":  # a fault must not widen the limit that is to find it
            if self.steps == _REMEMBERED_STEPS:
                self.squares, self.steps = self.squares * (1 - 1 / self.steps), self.steps - 1
            self.squares += (self.move - before) ** 2 / 2
            self.steps += 1

    def judge(self, implied: float, by: Yardstick) -> None:
        """A check on its own."""
        self.move = implied + self.allowance
        if self.outcome == "failed":
            failed = abs(self.move) > _WELL_INSIDE * by.share * by.sigma
        else:
            failed = abs(self.move) > self.limit(by, averaged=1)
        suspect = abs(self.move) > self.limit(by)
        self.outcome = "failed" if failed else "suspect" if suspect else "passed"

    def allow_for(self, adjustment: float, implied: float) -> None:
        """Only the part that undoes the move: the rest was made for another reason."""
        if self.unseen * adjustment < 0:  # as in a rollback
            undone = copysign(min(abs(self.unseen), abs(adjustment)), adjustment)
            self.unseen, adjustment = self.unseen + undone, adjustment - undone
        if self.allowance or self.outcome != "passed":
            low, high = sorted((0.0, -implied))
            self.allowance = min(max(self.allowance + adjustment, low), high)
        else:
            self.unseen += adjustment

    def rebase(self) -> None:
        """At a new baseline. A predictor that was left behind as failed is no better for it."""
        if self.active:
            self.move = self.allowance = self.unseen = 0.0
            self.outcome = "passed"
        else:
            self.allowance = self.move

    def _scatter(self, by: Yardstick) -> float:
        presumed = _PRESUMED_STEPS * (_PRESUMED * by.sigma) ** 2
        return sqrt((self.squares + presumed) / (self.steps + _PRESUMED_STEPS))
