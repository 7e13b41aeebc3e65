"""What a plant may set about how a line is watched."""

import re
from typing import NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

from nirstream.monitor.alarms.kinds import AlarmName, Severity

_WITH_UNIT = re.compile(r"\s*(.+?)\s*(?:\(([^()]*)\))?\s*", re.DOTALL)


class Collected(NamedTuple):
    name: str
    unit: str


class Section(BaseModel):
    """A part of the configuration."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )


class AnalyteSettings(Section):
    low: float | None = None
    high: float | None = None
    deadband: NonNegativeFloat | None = None
    sigma: PositiveFloat | None = None
    rmse_limit: PositiveFloat | None = None
    checked_by_lab: bool = True
    indicative: bool = False
    lab_names: tuple[str, ...] = ()

    @property
    def crossed(self) -> bool:
        return self.low is not None and self.high is not None and self.low >= self.high

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.crossed:
            raise ValueError("low must be below high")
        return self


class AlarmSettings(Section):
    severity: Severity | None = None
    delay_s: NonNegativeFloat | None = None
    clear_delay_s: NonNegativeFloat | None = None


class EmptyBelt(Section):
    """Thresholds on a spectrum's mean absorbance."""

    level_below: float | None = None
    level_above: float | None = None
    max_s: PositiveFloat = 1800


class ReferenceSettings(Section):
    """For counts. `saturation` is the count at which the detector is full."""

    max_age_h: PositiveFloat = 24
    max_change: PositiveFloat = 0.1
    saturation: PositiveFloat | None = None


class CheckSettings(Section):
    """A move matters beyond `limit` sigmas. `overdue_h_by_standard` overrides `overdue_h`."""

    limit: PositiveFloat = 0.5
    overdue_h: PositiveFloat = 72
    overdue_h_by_standard: dict[str, PositiveFloat] = {}
    longest_s: PositiveFloat = 600

    def overdue_h_of(self, standard: str) -> float:
        own = {name.casefold(): hours for name, hours in self.overdue_h_by_standard.items()}
        return own.get(standard.casefold(), self.overdue_h)


class MonitorSettings(Section):
    transport_delay_s: float = Field(default=0, ge=-86400, le=86400)
    window_s: float = Field(default=60, gt=0, le=3600)
    window_pairs: int = Field(default=20, ge=2, le=250)
    min_pairs: int = Field(default=5, ge=2)
    lab_overdue_h: PositiveFloat = 72
    no_spectra_s: PositiveFloat = 60
    max_age_s: PositiveFloat = 30
    smoothing_s: PositiveFloat = 30
    changeover_s: NonNegativeFloat = 30
    empty_belt: EmptyBelt = EmptyBelt()
    references: ReferenceSettings = ReferenceSettings()
    checks: CheckSettings = CheckSettings()
    alarms: dict[AlarmName, AlarmSettings] = {}
    collect: tuple[str, ...] = Field(default=(), max_length=100)
    ask_every_h: PositiveFloat | None = 4

    @property
    def collected(self) -> list[Collected]:
        """An entry of `collect` is an analyte, perhaps with its unit: `fat` or `fat (%)`."""
        matches = map(_WITH_UNIT.fullmatch, self.collect)
        return [Collected(match[1], match[2] or "") for match in matches if match]

    @field_validator("collect", mode="before")
    @classmethod
    def _one_needs_no_list(cls, entries: object) -> object:
        return [entries] if isinstance(entries, str) else entries

    @field_validator("collect")
    @classmethod
    def _are_names(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        if not all(entry.strip() and len(entry) <= 64 and entry.isprintable() for entry in entries):
            raise ValueError("an analyte has 1 to 64 printable characters")
        return entries

    @model_validator(mode="after")
    def _collected_once(self) -> Self:
        if len({name.casefold() for name, _ in self.collected}) < len(self.collect):
            raise ValueError("collect names an analyte twice")
        return self
