"""How an analyte's interval widens as a spectrum leaves what its fit knows."""

from nirstream.model.record import Record, require
from nirstream.model.term import Projection


class Leverage(Record, frozen=True, kw_only=True):
    """widening = 2 d - 1, where d = max(1, sqrt(sum(probes^2)), each |gauge|).

    It is 1 for a usual spectrum. Once a fault shows it has already moved the value, so the interval
    must grow faster than the fault does.

    A probe is one way in which the fit might be wrong, for all that its data tell. A gauge watches
    for one kind of fault. Beyond `limit` the interval has grown too far, and the value is unsure.
    With no probes or gauges, as in the first model files, the interval is fixed.
    """

    probes: tuple[Projection, ...] = ()
    gauges: tuple[Projection, ...] = ()
    limit: float = 1.0

    def __post_init__(self) -> None:
        require(self.limit >= 1, "the limit on widening must be at least 1")
