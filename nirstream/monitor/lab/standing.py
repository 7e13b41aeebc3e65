"""What a line knows of one analyte's predictor, besides its pairs."""

from msgspec.structs import replace

from nirstream.model.analyte import Analyte
from nirstream.model.statistics import t_point
from nirstream.monitor.lab.accuracy import Sigma
from nirstream.monitor.saved import Saved
from nirstream.monitor.settings import AnalyteSettings

# A sigma from the configuration is taken as exact.
_EXACT = 10**6

# The share of familiar spectra is averaged over about ten.
_FAMILIAR_WEIGHT = 0.1


class Standing(Saved):
    """`adopted` is the line's own sigma. `no_good` stays once any model has carried that mark.

    What was known before `restored_at` came from a backup, and may have been overtaken.
    `familiar_share` of its recent spectra were no outliers, and at `familiar_at` most were.
    """

    adopted: Sigma | None = None
    no_good: bool = False
    restored_at: float | None = None
    familiar_share: float = 1.0
    familiar_at: float = 0.0

    def note_spectrum(self, familiar: bool, time: float) -> None:
        self.familiar_share += _FAMILIAR_WEIGHT * (familiar - self.familiar_share)
        if familiar and self.familiar_share > 0.5:
            self.familiar_at = time

    def own_sigma(self, limits: AnalyteSettings) -> Sigma | None:
        return Sigma(limits.sigma, _EXACT) if limits.sigma else self.adopted

    def on_this_line(self, analyte: Analyte, limits: AnalyteSettings) -> Analyte:
        """The analyte with the error and interval that the line expects of it."""
        if not (own := self.own_sigma(limits)):
            return analyte
        interval = t_point(0.975, own.samples) * own.value
        return replace(analyte, error=own.value, error_samples=own.samples, interval=interval)
