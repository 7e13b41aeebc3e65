"""What a line makes: each product with its model, and finding one by name."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nirstream.errors import InputError
from nirstream.monitor.settings import AnalyteSettings, Collected

if TYPE_CHECKING:
    from nirstream.model.model import Model


@dataclass(frozen=True, slots=True)
class Product:
    """The active model, and the configuration's entries for analytes, which it need not predict.

    `refusal` says why the configured model file is not in use, if so. Recipes, which are the
    products that share the line's model, know the `first_recipe` among them.
    """

    model: "Model"
    analytes: Mapping[str, AnalyteSettings]
    refusal: str = ""
    first_recipe: str = ""

    def lacks(self, collected: Iterable[Collected]) -> list[Collected]:
        """Those of them that its model does not predict."""
        predicted = {name.casefold() for name in self.model.names}
        return [each for each in collected if each.name.casefold() not in predicted]

    def limits(self, analyte: str) -> AnalyteSettings:
        for name, settings in self.analytes.items():
            if name.casefold() == analyte.casefold():
                return settings
        return AnalyteSettings()


def product_named(name: str | None, products: Collection[str]) -> str:
    """The product of this name in any letter case. A line's only product needs no name."""
    if name is not None and name in products:
        return name
    if not name and len(products) == 1:
        return next(iter(products))
    for known in products:
        if name and known.casefold() == name.strip().casefold():
            return known
    given = f"the product {name!r} is unknown" if name else "no product is named"
    listed = ", ".join(products) or "none; list them, or set fields.product to null"
    raise InputError(f"{given} (the line's products: {listed})")
