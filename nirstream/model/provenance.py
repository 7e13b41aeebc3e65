"""Where a model came from: all that it takes to make it again. None of it changes a model's id."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from nirstream import __version__
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment, Ranges
from nirstream.model.record import Record, require

Method: TypeAlias = Literal["auto", "aen", "en", "pls"]

# The `Provenance.method` of a model that differs from its parent by a person's bias and slope.
ADJUSTED = "adjusted"

_METHODS: dict[str, Method] = {"aen": "aen", "en": "en", "pls": "pls", "imported": "pls"}


class FitSettings(Record, frozen=True, kw_only=True):
    """Those of a fit's options that shape the model, and so hold for every refit."""

    method: Method = "auto"
    max_channels: int | None = None
    linear: bool = False
    pretreatment: Pretreatment | None = None
    ranges: Ranges = ()
    seed: int = 0


class KeptData(Record, frozen=True, kw_only=True):
    """The rows that a model was made from, of which the last `paired` are pairs of a line.

    `absorbance` is (rows, channels) on the model's axis, as little-endian float32. `references`
    has each analyte's name and values, with None where one is missing.
    """

    ids: tuple[str, ...]
    groups: tuple[str, ...] | None = None
    batch_column: str = ""
    batches: tuple[int, ...] | None = None
    paired: int = 0
    references: tuple[tuple[str, tuple[float | None, ...]], ...]
    absorbance: bytes

    def __post_init__(self) -> None:
        columns = (self.groups, self.batches, *(values for _, values in self.references))
        require(
            all(column is None or len(column) == len(self.ids) for column in columns),
            "each column of the kept data needs one entry for each id",
        )
        require(0 <= self.paired <= len(self.ids), "paired must be from 0 to the number of ids")

    def __repr__(self) -> str:
        return f"KeptData({len(self.ids)} spectra)"


class PairOrigin(NamedTuple):
    """Where a repair's pair came from. `id` is its row's in the kept data, and is never used twice.

    `mean` (channels,) is the absorbance that its line keeps with it. A `recent` one is of the
    period to be repaired.
    """

    id: str
    mean: Floats
    sample_id: str = ""
    other_line: str = ""
    recent: bool = True


class Provenance(Record, frozen=True, kw_only=True):
    """`parent` is the id of the model that this one was made from.

    `no_good` names the analytes that were judged so when the model was made. `fingerprints` tell
    the spectra that it was made from, even where they are not `kept`.
    """

    method: str = ""
    created: str = ""
    software: str = ""
    data: str = ""
    data_sha256: str = ""
    samples: int = 0
    parent: str = ""
    notes: tuple[str, ...] = ()
    no_good: tuple[str, ...] = ()
    fingerprints: tuple[tuple[float, ...], ...] = ()
    settings: FitSettings | None = None
    kept: KeptData | None = None


def made_at(provenance: Provenance, time: float) -> Provenance:
    """By this version of the software."""
    created = datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return replace(provenance, created=created, software=f"nirstream {__version__}")


def apparent_settings(made_by: str, analytes: Sequence[Analyte], ranges: Ranges) -> FitSettings:
    """For a model that has no record of them: whatever it shows may have been asked for."""
    method = _METHODS.get(made_by, "auto")
    used = {replace(t.pretreatment, reference=()) for a in analytes for t in a.terms}
    fixed = used.pop() if len(used) == 1 else None
    most = max(len(analyte.channels) for analyte in analytes)
    return FitSettings(
        method=method,
        max_channels=most if fixed and method != "pls" else None,
        linear=not any(analyte.curve or analyte.head for analyte in analytes),
        pretreatment=fixed,
        ranges=ranges,
    )
