"""The best health that a number can have, before its own spectrum is looked at."""

from collections.abc import Mapping
from typing import NamedTuple

from nirstream.monitor.alarms.machine import Alarms
from nirstream.monitor.collection import COLLECTING
from nirstream.monitor.health import Health, doubtful, worst
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.result import BACKLOG, BeltState

_STATES: dict[BeltState, Health] = {
    "empty": Health("function_check", "There is no product on the belt."),
    "changeover": Health("function_check", "The product or the line's state has just changed."),
    "maintenance": Health("function_check", "The line is in maintenance."),
    "checking": Health("function_check", "A check standard is being scanned."),
}
_WRONG_CLOCK = doubtful("The instrument's clock is wrong, so its spectra may be old.")


class Condition(NamedTuple):
    """The best health that a number can have now: the line's, and each running analyte's."""

    line: Health
    analytes: Mapping[str, Health]


class Ceilings:
    """The worst of the alarms, the belt, the doubts, and what each calibration has earned.

    They are kept between spectra. Call `forget` after a change to anything but alarms and signals.
    """

    def __init__(
        self, state: LineState, alarms: Alarms, products: Mapping[str, ProductWatch]
    ) -> None:
        self._state, self._alarms, self._products = state, alarms, products
        self._kept: tuple[object, Condition] | None = None

    def forget(self) -> None:
        self._kept = None

    def condition(self, live: bool, now: Now) -> Condition:
        signals = self._state.signals
        inputs = self._alarms.changes, signals.state, signals.product, signals.product_doubt, live
        if self._kept is None or inputs != self._kept[0]:
            self._kept = inputs, self._find(live, now)
        return self._kept[1]

    def _find(self, live: bool, now: Now) -> Condition:
        signals = self._state.signals
        found: dict[str, list[Health]] = {"": []}  # by analyte, where none means all
        product = None if signals.product is None else self._products[signals.product]
        own = product.alarm_keys if product else ()
        for alarm in self._alarms:
            if alarm.present and (alarm.key.scope == "line" or alarm.key in own):
                found.setdefault(alarm.key.analyte, []).append(Health(alarm.health, alarm.reason))
        if signals.state != "measuring":
            found[""].append(_STATES[signals.state])
        if not live:
            found[""].append(_WRONG_CLOCK if self._state.clock.wrong else BACKLOG)
        if signals.product_doubt:
            found[""].append(doubtful(signals.product_doubt))
        if doubt := self._state.references.doubt:
            found[""].append(doubtful(doubt))
        if not any(each.analytes for each in ([product] if product else self._products.values())):
            return Condition(worst([*found[""], COLLECTING]), {})
        if product is None:
            return Condition(worst(found[""]), {})
        analytes = {
            name: worst([*found.get(name, ()), *found[""], product.earned(name, now)])
            for name in product.analytes
        }
        counted = (health for name, health in analytes.items() if name not in product.indicative)
        return Condition(worst(counted), analytes)
