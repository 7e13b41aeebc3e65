"""The analytes that a line takes lab values of, whatever its products and the lab call them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from nirstream.errors import InputError
from nirstream.monitor.lab.units import convert_unit, is_same_unit, is_unit
from nirstream.monitor.products import Product
from nirstream.monitor.settings import MonitorSettings


@dataclass(frozen=True)
class LabAnalyte:
    """A model's analyte. `lab_names` are the lab's own names for it, such as `DENS_D4052`."""

    name: str
    unit: str = ""
    lab_names: Sequence[str] = field(default=(), hash=False)


class LabAnalytes:
    """`all` has each once, as its first product spells it. One whose unit differs from product to
    product has none here: its values are converted when they pair."""

    def __init__(self, of_products: Iterable[LabAnalyte]) -> None:
        found: dict[str, LabAnalyte] = {}
        for analyte in of_products:
            known = found.get(analyte.name.casefold(), analyte)
            found[analyte.name.casefold()] = LabAnalyte(
                known.name,
                known.unit if is_same_unit(known.unit, analyte.unit) else "",
                tuple(dict.fromkeys((*known.lab_names, *analyte.lab_names))),
            )
        self.all = list(found.values())
        self._by_name = {
            name.strip().casefold(): analyte
            for analyte in self.all
            for name in (*analyte.lab_names, analyte.name)
        }

    def get(self, name: str) -> LabAnalyte | None:
        return self._by_name.get(name.strip().casefold())

    def read(
        self, given: Mapping[str, float | None], stated: Mapping[str, str]
    ) -> tuple[dict[str, float | None], dict[str, str]]:
        """A lab's values under the line's names and in its units, and the unit of each that was
        `stated` in one."""
        values: dict[str, float | None] = {}
        units: dict[str, str] = {}
        for name, value in given.items():
            analyte, unit = self.get(name) or LabAnalyte(name), stated.get(name, "")
            if value is not None and is_unit(unit):
                value = convert_unit(value, unit, analyte.unit)
                units[analyte.name] = analyte.unit or unit
            if values.setdefault(analyte.name, value) != value:
                raise InputError(f"{analyte.name} is given twice, with different values")
        return values, units


def analytes_of(products: Iterable[Product], settings: MonitorSettings) -> LabAnalytes:
    """What their models predict, and what the line collects for them."""
    return LabAnalytes(
        LabAnalyte(each.name, each.unit, product.limits(each.name).lab_names)
        for product in products
        for analytes in (product.model.analytes, product.lacks(settings.collected))
        for each in analytes
    )
