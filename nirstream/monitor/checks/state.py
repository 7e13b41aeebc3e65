"""What a line remembers of its standards. Their spectra are in the store."""

from nirstream.monitor.checks.records import CheckOutcome
from nirstream.monitor.checks.scans import ScanRun
from nirstream.monitor.checks.track import Track
from nirstream.monitor.saved import Saved


class Standard(Saved):
    """The latest check that counted has this `number`, and was made at `checked`.

    The baseline is the mean of `baseline_checks`, and began with the check `baseline_number`.
    The latest attempt may be a later one that was `unlike` it. `outcome` is that attempt's, before
    any analyte's own. `wanted` says why a check is needed now.
    `tracks` is by analyte and predictor.
    """

    name: str
    number: int = 0
    checked: float = 0.0
    scans: int = 0
    baseline_time: float = 0.0
    baseline_number: int = 0
    baseline_checks: int = 0
    attempt_time: float = 0.0
    attempt_scans: int = 0
    outcome: CheckOutcome = "baseline"
    wanted: str = ""
    unlike: bool = False
    tracks: dict[str, dict[str, Track]] = {}

    def adjusted(self, analyte: str) -> list[Track]:
        """Those of the active models whose move an adjustment has made up for."""
        tracks = self.tracks.get(analyte, {}).values()
        return [track for track in tracks if track.active and track.allowance]


class CheckState(Saved):
    """`standards` is by name in lower case. `run` has the scans that are no check yet."""

    standards: dict[str, Standard] = {}
    run: ScanRun | None = None
