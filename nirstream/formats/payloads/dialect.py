"""How a line's instrument and lab write their messages."""

from typing import Literal, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field, field_validator, model_validator

from nirstream.errors import InputError
from nirstream.model.axis import MAX_CHANNELS, AxisUnit, check_axis
from nirstream.model.quantity import Quantity
from nirstream.monitor.settings import Section

MAX_PERIOD_S = 3600


class SpectrumFields(Section):
    """JSON field names. Dots lead into nested objects and lists, and None ignores a field."""

    values: str = "values"
    id: str | None = "id"
    time: str | None = "time"
    seq: str | None = "seq"
    sample_id: str | None = "sample_id"
    product: str | None = "product"
    belt: str | None = "belt"
    axis: str | None = "axis"
    axis_unit: str | None = "axis_unit"
    quantity: str | None = "quantity"
    period_s: str | None = "period_s"
    held_s: str | None = "held_s"
    ok: str | None = "ok"
    probe: str | None = "probe"
    batch: str | None = "batch"
    standard: str | None = "standard"
    dark: str | None = "dark"
    white: str | None = "white"


class SampleFields(Section):
    """A composite sample has a `start` in place of its `time`, and an `end`."""

    sample_id: str | None = "sample_id"
    time: str | None = "time"
    start: str | None = "start"
    end: str | None = "end"


class LabFields(SampleFields):
    """`values` leads to an object by analyte, or to a list of results that each have an `analyte`,
    a `value` and perhaps a `unit`. Or it gives each analyte's own field."""

    values: str | dict[str, str] = "values"
    revision: str | None = "revision"
    analyte: str = "analyte"
    value: str = "value"
    unit: str | None = "unit"


class StateFields(Section):
    """`bare` is the signal that a message with nothing but a value gives."""

    belt: str | None = "belt"
    product: str | None = "product"
    maintenance: str | None = "maintenance"
    batch: str | None = "batch"
    standard: str | None = "standard"
    bare: Literal["belt", "product", "maintenance", "batch", "standard"] = "belt"


class EvenAxis(Section):
    first: float
    last: float
    channels: int = Field(ge=2, le=MAX_CHANNELS)


class PayloadSettings(Section):
    format: Literal["json", "text", "float32", "float64", "int16", "uint16", "int32", "uint32"] = (
        "json"
    )
    byte_order: Literal["little", "big"] = "little"
    header: Literal[False, True, "each"] = False
    channels: int | None = Field(default=None, ge=2, le=MAX_CHANNELS)
    period_s: float | None = Field(default=None, gt=0, le=MAX_PERIOD_S)
    quantity: Literal[Quantity, "counts"] | None = None
    axis: tuple[float, ...] | None = None
    axis_unit: AxisUnit | None = None
    ok_values: tuple[str, ...] = ("true", "1", "ok")
    probe: str | None = Field(default=None, min_length=1)
    scale: float = Field(default=1, gt=0)
    reversed: bool = False
    fields: SpectrumFields = SpectrumFields()
    lab_fields: LabFields = LabFields()
    sample_fields: SampleFields | None = None
    state_fields: StateFields = StateFields()
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    time_zone: ZoneInfo | None = None

    @property
    def ticks_per_second(self) -> float:
        return {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[self.time_unit]

    @property
    def scored_quantity(self) -> Quantity | None:
        """What the spectra hold once counts have met their references, if that is stated."""
        return "reflectance" if self.quantity == "counts" else self.quantity

    @field_validator("axis", mode="before")
    @classmethod
    def _spelt_out(cls, axis: object) -> object:
        if not isinstance(axis, dict):
            return axis
        even = EvenAxis.model_validate(axis)
        return np.linspace(even.first, even.last, even.channels).tolist()

    @field_validator("ok_values", mode="before")
    @classmethod
    def _as_text(cls, values: object) -> object:
        """YAML reads `true` as no text, and the instrument's letter case does not count."""
        return [str(value).lower() for value in values] if isinstance(values, list) else values

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.axis is not None:
            try:
                check_axis(np.array(self.axis))
            except InputError as error:
                raise ValueError(str(error)) from None
        if self.format == "json" and self.channels:
            raise ValueError("channels is for text and binary formats; JSON has a list of lists")
        if self.header == "each" and not self.channels:
            raise ValueError("with a header on each scan, say how many channels one has")
        if self.probe and not (self.format == "json" and self.fields.probe):
            raise ValueError("probe needs JSON messages, with the field that fields.probe names")
        if self.quantity == "counts" and (self.scale != 1 or not self.fields.white):
            raise ValueError("counts take no scale, and need the field that fields.white names")
        return self
