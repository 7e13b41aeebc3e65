"""A line's lab values: taking them in, and telling the analytes whose pairs they change."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.monitor.commands import AddLab, ConfirmLab, TakeSample
from nirstream.monitor.lab.history import History, LabValue
from nirstream.monitor.lab.pairing import Pairing
from nirstream.monitor.moments import Now, clock_text
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.settings import MonitorSettings

MAX_WAITING = 10_000
_WAITING_FOR_S = 7 * 86400

# After reading this many predictions, pairing again leaves the rest for the next tick.
_SETTLE_WORK = 20_000


class LabDesk:
    def __init__(
        self, history: History, settings: MonitorSettings, products: Mapping[str, ProductWatch]
    ) -> None:
        self._history, self._settings, self._products = history, settings, products
        self._names = {
            name.casefold(): name for product in products.values() for name in product.analytes
        }

    def add(self, command: AddLab, now: Now) -> str:
        if any(not sample.sample_id and sample.time is None for sample in command.samples):
            raise InputError("a lab value needs a sample_id or the time of sampling")
        pairing = Pairing(self._history, self._settings)
        full = self._history.waiting(now.wall - _WAITING_FOR_S) >= MAX_WAITING
        if full and not all(map(pairing.has_spectra, command.samples)):
            raise InputError(
                f"{MAX_WAITING:,} lab values of the last week have not paired, "
                "so only values that have spectra are taken"
            )
        saved: list[LabValue] = []
        for sample in command.samples:
            for given, value in sample.values.items():
                analyte = self._names.get(given.strip().casefold(), given)
                # By now a newer run may carry the id, and the repeat would pair with that one too.
                if not (command.repeated and pairing.has(sample, analyte, value)):
                    saved.append(
                        pairing.add(sample, analyte, value, now.wall, imported=command.imported)
                    )
        self._review(saved, now)
        return self._describe(saved)

    def confirm(self, command: ConfirmLab, now: Now) -> str:
        chosen = [
            value
            for value in self._history.held()
            if value.number == command.number
            or (command.sample_id and value.sample_id == command.sample_id)
        ]
        if not chosen:
            raise InputError("no such lab value is held")
        for value in chosen:
            self._history.save(replace(value, confirmed=True, held=False))
        self._review(chosen, now)
        return "Confirmed " + ", ".join(f"{value.analyte} {value.value:g}" for value in chosen)

    def take_sample(self, command: TakeSample, now: Now) -> str:
        if not command.sample_id:
            raise InputError("a sample needs a sample_id")
        time = command.time or now.wall
        self._history.add_sample(command.sample_id, time)
        self.settle(now)
        return f"Sample {command.sample_id!r} was taken at {clock_text(time)}"

    def settle(self, now: Now) -> None:
        """Pairs values again for which spectra or a sample time have come since."""
        if values := self._history.unsettled():
            pairing = Pairing(self._history, self._settings)
            self._review([pairing.pair(v) for v in values if pairing.work < _SETTLE_WORK], now)

    def _review(self, values: Iterable[LabValue], now: Now) -> None:
        self.review({value.analyte for value in values}, now)

    def review(self, analytes: Iterable[str], now: Now) -> None:
        """In every product, since products may share a predictor."""
        for analyte in sorted(analytes):
            for product in self._products.values():
                if analyte in product.analytes:
                    product.analytes[analyte].review(now)

    def _describe(self, saved: list[LabValue]) -> str:
        held = {(v.sample_id, v.time, v.analyte) for v in self._history.held()}

        def outcome(value: LabValue) -> str:
            if value.analyte not in self._names.values():
                return f"kept, but the line predicts only {', '.join(self._names.values())}"
            if value.value is None:
                return "withdrawn" if value.number else "has no value to withdraw"
            if (value.sample_id, value.time, value.analyte) in held:
                return "held as a likely typing error"
            return f"not paired: {value.reason}" if value.reason else "paired"

        if len({(value.sample_id, value.time) for value in saved}) > 1:
            outcomes = [outcome(value) for value in saved]
            return "; ".join(f"{outcomes.count(o)} {o}" for o in dict.fromkeys(outcomes))
        return "; ".join(
            f"{value.analyte} {value.value:g} paired with the prediction {value.prediction:.4g}"
            if outcome(value) == "paired"
            else f"{value.analyte} {outcome(value)}"
            for value in saved
        )
