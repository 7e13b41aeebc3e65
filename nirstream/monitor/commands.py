"""Everything that reaches a line besides spectra. Each is kept in the journal, and so is a stored
format: a field may be added with a default, and any other change needs a migration."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from nirstream.monitor.alarms.kinds import AlarmName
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
Source: TypeAlias = Literal["person", "mqtt", "http", "daemon"]

# More at once would keep the spectra waiting.
MAX_SAMPLES = 20


class _Command(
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
    """The lab's values for one sample, taken at `time`. None withdraws a value."""

    values: Annotated[dict[Name, Value | None], Meta(min_length=1, max_length=100)]
    sample_id: Name = ""
    time: Time | None = None
    revision: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None


class AddLab(_Command, frozen=True, tag="lab"):
    """`repeated` marks a message that may have been delivered before, and `imported` a file."""

    samples: Annotated[tuple[LabSample, ...], Meta(max_length=MAX_SAMPLES)]
    repeated: bool = False
    imported: bool = False


class ConfirmLab(_Command, frozen=True, tag="confirm"):
    """A held value is no typing error. It is named by its sample, or by its own `number`."""

    sample_id: Name = ""
    number: int | None = None


class TakeSample(_Command, frozen=True, tag="sample"):
    """Without a time, the sample is taken now."""

    sample_id: Name
    time: Time | None = None


class SetState(_Command, frozen=True, tag="state"):
    """None leaves a signal as it is."""

    belt: Belt | None = None
    product: Name | None = None
    maintenance: bool | None = None


class Acknowledge(_Command, frozen=True, tag="acknowledge"):
    """None matches every product or analyte."""

    alarm: AlarmName
    product: Name | None = None
    analyte: Name | None = None


class Shelve(Acknowledge, frozen=True, kw_only=True, tag="shelve"):
    """For at most a week. Zero takes the alarm off the shelf."""

    duration_s: Annotated[float, Meta(ge=0, le=7 * 86400)]


class AdoptSigma(_Command, frozen=True, tag="adopt"):
    analyte: Name
    product: Name | None = None


class Activate(_Command, frozen=True, tag="activate"):
    """`model` is the id of a stored model. `allow_change` lets it change what numbers mean."""

    model: Name
    product: Name | None = None
    allow_change: bool = False


class Rollback(_Command, frozen=True, tag="rollback"):
    product: Name | None = None
    allow_change: bool = False


class Vouch(_Command, frozen=True, tag="vouch"):
    """Nothing has happened to the line since the backup that it was restored from."""


class DoubtProduct(_Command, frozen=True, tag="doubt_product"):
    """A change of product may have been missed, for the reason `why`."""


class Configure(_Command, frozen=True, tag="configure"):
    """A record of settings that changed: each one's old and new value, with None for a default."""

    changes: dict[str, tuple[str | None, str | None]]


class LoseSession(_Command, frozen=True, tag="session_lost"):
    """The broker no longer has the line's session, and so neither what it had queued."""


class Clash(_Command, frozen=True, tag="clash"):
    """A spectrum had the id and time of an earlier one, but other values."""

    id: Name


Command: TypeAlias = (
    AddLab
    | ConfirmLab
    | TakeSample
    | SetState
    | Acknowledge
    | Shelve
    | AdoptSigma
    | Activate
    | Rollback
    | Vouch
    | DoubtProduct
    | Configure
    | LoseSession
    | Clash
)
