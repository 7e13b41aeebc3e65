"""Everything that reaches a line besides spectra. Each is kept in the journal, and so is a stored
format: a field may be added with a default, and any other change needs a migration."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from nirstream.errors import InputError
from nirstream.monitor.alarms.kinds import AlarmName
from nirstream.monitor.moments import clock_text
from nirstream.monitor.spectrum import Belt

MAX_NAME = 200
Name: TypeAlias = Annotated[str, Meta(max_length=MAX_NAME)]
Note: TypeAlias = Annotated[str, Meta(max_length=2000)]

# The years 2000 to 2099, in epoch seconds.
EARLIEST, LATEST = 946_684_800, 4_102_444_800
Time: TypeAlias = Annotated[float, Meta(ge=EARLIEST, lt=LATEST)]

# Squares and sums of such values stay finite.
MAX_VALUE = 1e30
Value: TypeAlias = Annotated[float, Meta(gt=-MAX_VALUE, lt=MAX_VALUE)]

# A `person` uses the page or the command line. The `daemon` acts on what it finds.
Source: TypeAlias = Literal["person", "mqtt", "http", "daemon", "modbus", "opcua"]

# More at once would keep the spectra waiting.
MAX_SAMPLES = 200

MAX_COMPOSITE_S = 7 * 86400

# A value may come before its spectra, and a time zone may be wrong, but not by more than this.
_MOST_AHEAD_S = 86400


class Signed(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    tag_field="command",
):
    """`by` is the name that was given, and `user` the login that ran the command."""

    by: Name = ""
    why: Note = ""
    user: Name = ""
    source: Source = "person"


class LabSample(Struct, frozen=True, omit_defaults=True):
    """The lab's values for one sample. None withdraws a value.

    It was taken at `time` or up to `precision_s` later, and a composite from then until `end`.
    `units` are those that are stated. Its file has the same id again `apart_s` away.
    Values that are `rejected` are withdrawn, if the sample still has them.
    """

    values: Annotated[dict[Name, Value | None], Meta(min_length=1, max_length=100)]
    sample_id: Name = ""
    time: Time | None = None
    revision: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    precision_s: Annotated[float, Meta(ge=0, le=2 * 86400)] = 0.0
    end: Time | None = None
    units: dict[Name, Name] = {}
    apart_s: float | None = None
    rejected: bool = False


class AddLab(Signed, frozen=True, tag="lab"):
    """`repeated` marks a message that may have been delivered before, and `imported` a file."""

    samples: Annotated[tuple[LabSample, ...], Meta(max_length=MAX_SAMPLES)]
    repeated: bool = False
    imported: bool = False


class OnSample(Signed, frozen=True, kw_only=True):
    """It names a sample by the `number` of one of its values, or by its id.

    The journal adds the time that it lay `near`, and that value's `analyte`. `seen` has the values
    as the person saw them: if someone has changed them since, the command is refused.
    """

    sample_id: Name = ""
    number: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    near: float | None = None
    analyte: Name = ""
    seen: Annotated[dict[Name, Value | None], Meta(max_length=100)] = {}


class ConfirmLab(OnSample, frozen=True, tag="confirm"):
    """A held value is no typing error, or its sample is one of its own."""


class AmendLab(OnSample, frozen=True, kw_only=True, tag="amend"):
    """None leaves the id or a time as it is, and withdraws a value."""

    new_id: Name | None = None
    time: Time | None = None
    end: Time | None = None
    values: Annotated[dict[Name, Value | None], Meta(max_length=100)] = {}


class UndoLab(OnSample, frozen=True, tag="undo"):
    """Puts back the values that the sample's last change replaced."""


class TakeSample(Signed, frozen=True, tag="sample"):
    """Without a time, the sample is taken now."""

    sample_id: Name
    time: Time | None = None
    end: Time | None = None
    repeated: bool = False


class SetState(Signed, frozen=True, tag="state"):
    """None leaves a signal as it is. An empty `batch` ends the batch, and starts no other.

    All scans are of the `standard`, until an empty one ends the check.
    """

    belt: Belt | None = None
    product: Name | None = None
    maintenance: bool | None = None
    batch: Name | None = None
    standard: Name | None = None


class Acknowledge(Signed, frozen=True, tag="acknowledge"):
    """None matches every product or analyte."""

    alarm: AlarmName
    product: Name | None = None
    analyte: Name | None = None


class Shelve(Acknowledge, frozen=True, kw_only=True, tag="shelve"):
    """For at most a week. Zero takes the alarm off the shelf."""

    duration_s: Annotated[float, Meta(ge=0, le=7 * 86400)]


class AdoptSigma(Signed, frozen=True, tag="adopt"):
    analyte: Name
    product: Name | None = None


class Activate(Signed, frozen=True, tag="activate"):
    """`model` is the id of a stored model. `allow_change` lets it change what numbers mean."""

    model: Name
    product: Name | None = None
    allow_change: bool = False


class Rollback(Signed, frozen=True, tag="rollback"):
    product: Name | None = None
    allow_change: bool = False


class Shadow(Signed, frozen=True, tag="shadow"):
    """`model` is the id of a stored model to try beside the active one. Without one, that ends."""

    model: Name = ""
    product: Name | None = None


class Adjust(Signed, frozen=True, tag="adjust"):
    """Makes and activates the model whose `analyte` is slope * its present prediction + bias."""

    analyte: Name
    bias: Value
    slope: Value = 1.0
    product: Name | None = None

    def applied_to(self, prediction: float) -> float:
        return self.slope * prediction + self.bias


class Vouch(Signed, frozen=True, tag="vouch"):
    """Nothing has happened to the line since the backup that it was restored from."""


class AcceptWhite(Signed, frozen=True, tag="accept_white"):
    """The white reference is right, though it differs sharply from the one before."""


class SetBaseline(Signed, frozen=True, tag="baseline"):
    """The standard's latest check becomes its baseline. A line's only standard needs no name."""

    standard: Name = ""


class RetireStandard(Signed, frozen=True, tag="retire_standard"):
    """It is no longer in use, so no check of it is due or counts."""

    standard: Name


class DoubtProduct(Signed, frozen=True, tag="doubt_product"):
    """A change of product may have been missed, for the reason `why`."""


class Configure(Signed, frozen=True, tag="configure"):
    """A record of settings that changed: each one's old and new value, with None for a default."""

    changes: dict[str, tuple[str | None, str | None]]


class LoseSession(Signed, frozen=True, tag="session_lost"):
    """The broker no longer has the line's session, and so neither what it had queued."""


class Clash(Signed, frozen=True, tag="clash"):
    """A spectrum had the id and time of an earlier one, but other values."""

    id: Name


Command: TypeAlias = (
    AddLab
    | ConfirmLab
    | AmendLab
    | UndoLab
    | TakeSample
    | SetState
    | Acknowledge
    | Shelve
    | AdoptSigma
    | Activate
    | Rollback
    | Shadow
    | Adjust
    | Vouch
    | AcceptWhite
    | SetBaseline
    | RetireStandard
    | DoubtProduct
    | Configure
    | LoseSession
    | Clash
)


def check_sampling(
    sample_id: str, time: float | None, end: float | None, now: float, precision_s: float = 0
) -> None:
    """Raises InputError unless this can tell which spectra a sample belongs to."""
    if not sample_id and (time is None or precision_s > 60):
        raise InputError("a lab value needs a sample_id or the time of sampling")
    if time is not None and time > now + _MOST_AHEAD_S:
        raise InputError(f"the sampling time {clock_text(time)} is in the future. Check the date")
    if end is not None and not (
        time and precision_s <= 60 and time <= end <= time + MAX_COMPOSITE_S
    ):
        raise InputError("a composite sample needs a start, and an end within a week after that")
