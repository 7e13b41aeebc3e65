"""What is on the belt. An empty belt, a product change and maintenance are states, not alarms."""

from collections.abc import Container, Iterable

from nirstream.monitor.commands import SetState, Source
from nirstream.monitor.moments import Now
from nirstream.monitor.result import BeltState
from nirstream.monitor.saved import Saved
from nirstream.monitor.settings import EmptyBelt, MonitorSettings
from nirstream.monitor.spectrum import Belt, ScoredSpectrum, Spectrum
from nirstream.monitor.timing import BACKLOG_S

_HOLDERS = {"mqtt": "the state topic", "modbus": "the Modbus client", "opcua": "the OPC UA client"}


class Signals(Saved):
    """`belt`, `batch` and `ordered_product` are what the plant last said.

    `product` is the latest scored.
    `maintenance` lists the sources that have switched it on: each switches off only its own.
    Where products are ordered by topic, `order_doubt` says why a change may have been missed.
    `follows_order` says that the latest spectrum named no product of its own.
    A changeover `between_recipes` of one model leaves the numbers valid, and so is no state.
    `standards` has the one that each source says is being scanned, and ends as `maintenance` does.
    `scanned_standard` is that of the latest scan, until its check is over.
    The latest was `overtaken` if it was scanned before a signal `changed_at`, but came after.
    """

    belt: Belt | None = None
    batch: str = ""
    ordered_product: str = ""
    orders_by_topic: bool = False
    order_doubt: str = ""
    follows_order: bool = False
    maintenance: list[Source] = []
    product: str | None = None
    changeover_left_s: float = 0.0
    empty_since: float | None = None
    contradicted: bool = False
    between_recipes: bool = False
    standards: dict[Source, str] = {}
    standard_since: float = 0.0
    scanned_standard: str = ""
    changed_at: float = 0.0
    overtaken: bool = False

    @property
    def state(self) -> BeltState:
        if self.maintenance:
            return "maintenance"
        if self.standards or self.scanned_standard:
            return "checking"
        if self.empty_since is not None:
            return "empty"
        changing = self.changeover_left_s > 0 and not self.between_recipes
        return "changeover" if changing or self.overtaken else "measuring"

    @property
    def ordered_standard(self) -> str:
        return next(reversed(self.standards.values()), "")

    @property
    def standard(self) -> str:
        return self.scanned_standard or self.ordered_standard

    @property
    def at_rest(self) -> bool:
        """Whether the instrument has reason to send nothing."""
        return bool(self.maintenance or self.standards) or self.belt == "empty"

    @property
    def product_doubt(self) -> str:
        """Why the latest spectrum may have been scored as the wrong product, if so."""
        if not (self.order_doubt and self.follows_order):
            return ""
        return f"The product may no longer be {self.ordered_product!r}: {self.order_doubt}."

    def would_change(self, command: SetState) -> bool:
        return (
            command.belt not in (None, self.belt)
            or command.batch not in (None, self.batch)
            or command.maintenance not in (None, command.source in self.maintenance)
            or command.standard not in (None, self.standards.get(command.source, ""))
            or (command.product is not None and self._is_new_order(command.product))
        )

    def set(self, command: SetState, now: Now) -> str:
        """Says what changed, which for a signal that is merely repeated is nothing."""
        changes = []
        if command.belt not in (None, self.belt):
            self.belt, self.contradicted = command.belt, False
            self._set_empty(command.belt == "empty", now)
            changes.append(f"the belt is {command.belt}")
        if command.product is not None and self._is_new_order(command.product):
            # Even an unknown one: its spectra must be refused, not scored as the last product's.
            self.ordered_product, self.order_doubt = command.product, ""
            changes.append(f"the product is {command.product!r}")
        self.orders_by_topic |= command.product is not None and command.source == "mqtt"
        if command.batch is not None and command.batch != self.batch:
            self.batch = command.batch
            changes.append(f"the batch is {self.batch!r}" if self.batch else "there is no batch")
        if command.maintenance is not None:
            changes += self._set_maintenance(command.maintenance, command.source)
        if command.standard is not None:
            changes += self._set_standard(command.standard.strip(), command.source, now)
        if not changes:
            return ""
        self.changed_at = now.wall
        return f"Now {', '.join(changes)}"

    def is_overtaken(self, spectrum: Spectrum, now: Now) -> bool:
        """It may then be of a standard, a bare belt or another product, whatever is there now."""
        if not spectrum.held_s:
            return False
        age_s = spectrum.held_s + min(spectrum.waited_s, BACKLOG_S)
        return now.wall - age_s < self.changed_at <= now.wall

    def is_empty(self, scored: ScoredSpectrum, limits: EmptyBelt) -> bool:
        return (scored.spectrum.belt or self.belt) == "empty" or _looks_empty(scored, limits)

    def observe(
        self,
        scored: ScoredSpectrum,
        step_s: float,
        settings: MonitorSettings,
        recipes: Container[str],
        now: Now,
    ) -> None:
        if scored.spectrum.batch is not None:
            self.batch = scored.spectrum.batch
        self.overtaken = self.is_overtaken(scored.spectrum, now)
        belt = scored.spectrum.belt or self.belt
        looks_empty = _looks_empty(scored, settings.empty_belt)
        self.contradicted = looks_empty and belt == "loaded"
        self._set_empty(looks_empty or belt == "empty", now)
        if scored.fault or self.empty_since is not None:
            return
        if self.product in (None, scored.product):
            self.changeover_left_s = max(self.changeover_left_s - step_s, 0.0)
        else:
            shared = self.product in recipes and scored.product in recipes
            self.between_recipes = shared and (self.between_recipes or not self.changeover_left_s)
            self.changeover_left_s = settings.changeover_s
        self.product, self.follows_order = scored.product, not scored.spectrum.product

    def _is_new_order(self, product: str) -> bool:
        return product != self.ordered_product or bool(self.order_doubt)

    def _set_maintenance(self, on: bool, source: Source) -> list[str]:
        held_before = source in self.maintenance
        others = [holder for holder in self.maintenance if holder != source]
        self.maintenance = [*others, source] if on else others
        if not on and others and (held_before or source == "person"):
            return [f"maintenance stays on, until {_holder(others)} switches it off too"]
        return [f"maintenance is {'on' if on else 'off'}"] if on != held_before else []

    def _set_standard(self, name: str, source: Source, now: Now) -> list[str]:
        before, held = self.ordered_standard, self.standards.get(source, "")
        if name != held:
            self.standards.pop(source, None)
            self.standards |= {source: name} if name else {}
        if self.ordered_standard != before:
            self.standard_since = now.steady
        if not name and self.standards and (held or source == "person"):
            return [f"the check goes on, until {_holder(self.standards)} ends it too"]
        if name == held:
            return []
        return [f"the standard {name!r} is being scanned" if name else "the check is over"]

    def _set_empty(self, empty: bool, now: Now) -> None:
        self.empty_since = (self.empty_since or now.steady) if empty else None


def _holder(sources: Iterable[Source]) -> str:
    return next((_HOLDERS[each] for each in sources if each in _HOLDERS), "an operator")


def _looks_empty(scored: ScoredSpectrum, limits: EmptyBelt) -> bool:
    return (limits.level_below is not None and scored.level < limits.level_below) or (
        limits.level_above is not None and scored.level > limits.level_above
    )
