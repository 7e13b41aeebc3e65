"""What is on the belt. An empty belt, a product change and maintenance are states, not alarms."""

from msgspec import Struct

from nirstream.monitor.commands import SetState
from nirstream.monitor.records import Belt, BeltState, Now, Reading
from nirstream.monitor.settings import MonitorSettings


class Conveyor(Struct, omit_defaults=True):
    """`signal`, `ordered_product` and `maintenance` are what the plant last said."""

    signal: Belt | None = None
    ordered_product: str = ""
    maintenance: bool = False
    product: str | None = None
    changeover_left_s: float = 0.0
    empty_since: float | None = None
    contradicted: bool = False

    @property
    def state(self) -> BeltState:
        if self.maintenance:
            return "maintenance"
        if self.empty_since is not None:
            return "empty"
        return "changeover" if self.changeover_left_s > 0 else "measuring"

    @property
    def at_rest(self) -> bool:
        """Whether the instrument has reason to send nothing."""
        return self.maintenance or self.signal == "empty"

    def set_signals(self, command: SetState, now: Now) -> str:
        """Says what changed, which for a signal that is merely repeated is nothing."""
        changes = []
        if command.belt not in (None, self.signal):
            self.signal, self.contradicted = command.belt, False
            self._set_empty(command.belt == "empty", now)
            changes.append(f"the belt is {command.belt}")
        if command.product is not None and command.product != self.ordered_product:
            # Even an unknown one: its spectra must be refused, not scored as the last product's.
            self.ordered_product = command.product
            changes.append(f"the product is {command.product!r}")
        if command.maintenance is not None and command.maintenance != self.maintenance:
            self.maintenance = command.maintenance
            changes.append(f"maintenance is {'on' if command.maintenance else 'off'}")
        return f"Now {', '.join(changes)}" if changes else ""

    def observe(self, reading: Reading, step_s: float, settings: MonitorSettings, now: Now) -> None:
        signal, limits = reading.spectrum.belt or self.signal, settings.empty_belt
        looks_empty = (limits.level_below is not None and reading.level < limits.level_below) or (
            limits.level_above is not None and reading.level > limits.level_above
        )
        self.contradicted = looks_empty and signal == "loaded"
        self._set_empty(looks_empty or signal == "empty", now)
        if reading.fault or self.empty_since is not None:
            return
        if self.product in (None, reading.product):
            self.changeover_left_s = max(self.changeover_left_s - step_s, 0.0)
        else:
            self.changeover_left_s = settings.changeover_s
        self.product = reading.product

    def _set_empty(self, empty: bool, now: Now) -> None:
        self.empty_since = (self.empty_since or now.steady) if empty else None
