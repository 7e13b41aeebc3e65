"""The analytes that a line collects samples of, because a product has no calibration for them."""

from collections.abc import Mapping

from nirstream.monitor.health import Health
from nirstream.monitor.lab.history import History
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.status import CollectedStatus

COLLECTING = Health("function_check", "The line is collecting samples, and has no model yet.")


class Collection:
    """`statuses` hold until the lab values change."""

    def __init__(
        self, history: History, settings: MonitorSettings, products: Mapping[str, ProductWatch]
    ) -> None:
        self._history = history
        self._analytes = [
            analyte
            for analyte in settings.collected
            if any(analyte.name in product.uncalibrated for product in products.values())
        ]
        self.statuses = self._count()

    def review(self) -> None:
        self.statuses = self._count()

    def _count(self) -> list[CollectedStatus]:
        return [
            CollectedStatus(name, unit, *self._history.values.collected(name))
            for name, unit in self._analytes
        ]
