"""How a line's instrument and lab write their messages."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from nirstream.monitor.settings import Section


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
    bare: Literal["belt", "product", "maintenance", "batch"] = "belt"


class PayloadSettings(Section):
    format: Literal["json", "text", "float32", "float64", "int16", "uint16", "int32", "uint32"] = (
        "json"
    )
    byte_order: Literal["little", "big"] = "little"
    header: bool = False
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
