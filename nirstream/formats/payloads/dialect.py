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


class LabFields(Section):
    values: str = "values"
    sample_id: str | None = "sample_id"
    time: str | None = "time"
    revision: str | None = "revision"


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
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    time_zone: ZoneInfo | None = None

    @property
    def ticks_per_second(self) -> float:
        return {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[self.time_unit]
