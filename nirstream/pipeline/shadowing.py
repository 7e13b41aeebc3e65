"""Running a candidate in the shadow of the active model.

It never sees a spectrum on its way through. Whenever the lab values change, both models score the
mean spectrum that is kept with each pair. So it costs a spectrum nothing, and can publish nothing.
"""

import math
import sqlite3
from collections.abc import Mapping, Sequence
from operator import is_

import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Bools, Floats
from nirstream.model.axis import same_axis
from nirstream.model.figures import figure
from nirstream.model.fingerprints import recognise
from nirstream.model.model import Model
from nirstream.model.statistics import compare, t_point
from nirstream.monitor.commands import Shadow
from nirstream.monitor.lab.accuracy import FEW_PAIRS, Accuracy
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.shadow import ShadowAnalyte, ShadowErrors, ShadowStatus, ShadowVerdict
from nirstream.pipeline.activation import check_replacement
from nirstream.pipeline.saved_line import SavedLine, ShadowChoice
from nirstream.store.models import Models
from nirstream.store.shadow_pairs import ShadowPair, last_lab_number, pairs_after

_MOST_PAIRS = 200

_CONCLUSIONS: dict[ShadowVerdict, str] = {
    "too_few": f"It takes {FEW_PAIRS} to tell which is better.",
    "better": "The candidate is clearly better.",
    "alike": "Chance could explain the difference.",
    "worse": "The candidate is clearly worse.",
}


class ShadowKeeper:
    """One line's shadows. Recipes share theirs, under the name of the first."""

    def __init__(
        self,
        line: str,
        config: LineConfig,
        saved: SavedLine,
        db: sqlite3.Connection,
        models: Models,
    ) -> None:
        self._line, self._config, self._saved, self._db = line, config, saved, db
        self._models = models
        self._reviewed: list[Accuracy] = []

    def command(self, command: Shadow, time: float) -> str:
        """Starts or stops one. A candidate passes the gate now, so that it is worth the wait."""
        products = self._config.sharing(self._config.product_meant(command.product))
        choices = [self._saved.models[product] for product in products]
        active, before = self._models[choices[0].active], choices[0].shadow
        if command.model:
            if command.model in (active.id, before and before.model):
                place = "active" if command.model == active.id else "in the shadow"
                raise InputError(f"the model {command.model} is {place} already")
            if not active.analytes:
                raise InputError("the line has no model yet, so a first one is simply activated")
            check_replacement(self._models[command.model], active, self._config)
            shadow = ShadowChoice(command.model, time, last_lab_number(self._db))
            outcome = f"The model {command.model} runs in the shadow of {active.id}"
            outcome += f", in place of {before.model}" if before else ""
        elif before:
            shadow, outcome = None, f"The model {before.model} has left the shadow"
        else:
            raise InputError("no model runs in the shadow")
        for choice in choices:
            choice.shadow = shadow
        self._reviewed = []
        return outcome

    def follow(self, monitor: LineMonitor) -> None:
        """Renews `monitor.shadows`, if any analyte's pairs or model have changed."""
        if not any(choice.shadow for choice in self._saved.models.values()):
            monitor.shadows = []
            return
        watches = (w for product in monitor.products.values() for w in product.analytes.values())
        reviewed = [watch.accuracy for watch in watches]
        if len(reviewed) != len(self._reviewed) or not all(map(is_, reviewed, self._reviewed)):
            monitor.shadows, self._reviewed = self.statuses(), reviewed

    def statuses(self) -> list[ShadowStatus]:
        """A shadow ends once its model is active, or could no longer become so."""
        found = []
        for product, choice in self._saved.models.items():
            if not (choice.shadow and product in self._config.all_products):
                continue
            candidate, active = self._models[choice.shadow.model], self._models[choice.active]
            sharing = self._config.sharing(product)
            if not self._could_replace(candidate, active):
                choice.shadow = None
            elif product == sharing[0]:
                found.append(self._status(sharing, choice.shadow, active))
        return found

    def _could_replace(self, candidate: Model, active: Model) -> bool:
        try:
            check_replacement(candidate, active, self._config)
        except InputError:
            return False
        return candidate.id != active.id and bool(active.analytes)

    def _status(self, products: Sequence[str], shadow: ShadowChoice, active: Model) -> ShadowStatus:
        models, candidate = self._models, self._models[shadow.model]
        earlier_names = [old for old, new in self._saved.renamed.items() if new in products]
        source = self._db, self._line, [*products, *earlier_names]
        pairs = {
            name: pairs_after(*source, name, shadow.after_value, _MOST_PAIRS)
            for name in candidate.names
            if name in active.names
        }
        every = [pair for own in pairs.values() for pair in own]
        ids = {pair.model for pair in every}
        fitting = {id for id in ids if same_axis(models[id].positions, active.positions)}
        stored = list(dict.fromkeys(pair.absorbance for pair in every if pair.model in fitting))
        spectra = np.frombuffer(b"".join(stored), "<f4").reshape(-1, len(active.axis))
        trial = _Trial(candidate, active, spectra.astype(np.float64), stored)
        return ShadowStatus(
            product=products[0],
            model=candidate.id,
            active=active.id,
            since=shadow.since,
            seen=len({pair.sample for pair in every if pair.absorbance in trial.seen}),
            analytes=[trial.of(name, own) for name, own in pairs.items()],
        )


class _Trial:
    """Both models' scores of the `spectra`, which go by their stored bytes."""

    def __init__(
        self, candidate: Model, active: Model, spectra: Floats, stored: Sequence[bytes]
    ) -> None:
        self._scored = [(m, m.score(spectra, "absorbance")) for m in (candidate, active)]
        seen, usable = np.zeros(len(spectra), np.bool_), np.ones(len(spectra), np.bool_)
        for model, scores in self._scored:
            seen |= recognise(spectra, model.provenance.fingerprints)
            usable &= scores.usable
        self.seen = {stored[row] for row in np.flatnonzero(seen).tolist()}
        self._rows: Mapping[bytes, int] = {
            stored[row]: row for row in np.flatnonzero(usable & ~seen).tolist()
        }

    def of(self, name: str, pairs: Sequence[ShadowPair]) -> ShadowAnalyte:
        fair = [pair for pair in pairs if pair.absorbance in self._rows]
        rows, lab = [self._rows[p.absorbance] for p in fair], np.array([p.lab for p in fair])
        candidate = self._scored[0][0]
        analyte = candidate.analyte(name)
        if not fair:
            waiting = f"No lab value of {name} has paired yet that is new to both models."
            return ShadowAnalyte(name, analyte.unit, 0, None, None, "too_few", waiting)
        errors, misses = [], []
        for model, scores in self._scored:
            column = model.names.index(name)
            predicted = scores.values[rows, column]
            doubted: Bools = scores.outlier[rows] | scores.unsure[rows, column]
            agreement = compare(lab, predicted)
            errors.append(ShadowErrors(agreement.rmse, agreement.bias, int(doubted.sum())))
            misses.append(np.abs(lab - predicted))
        (own, other), verdict = errors, _verdict(*misses)
        conclusion = _conclusion(analyte, len(fair), own, other, verdict)
        if name in candidate.provenance.no_good:
            conclusion += " It was judged no good when it was made."
        return ShadowAnalyte(name, analyte.unit, len(fair), own, other, verdict, conclusion)


def _verdict(candidate: Floats, active: Floats) -> ShadowVerdict:
    """A paired t-test, at 95% each way, on the misses' sizes: squares have too long a tail."""
    gains = active - candidate
    if len(gains) < FEW_PAIRS:
        return "too_few"
    chance = t_point(0.95, len(gains) - 1) * gains.std(ddof=1) / math.sqrt(len(gains))
    # The RMSE is what is shown, so it must say the same.
    if abs(gains.mean()) <= chance or gains.mean() * (active @ active - candidate @ candidate) <= 0:
        return "alike"
    return "better" if gains.mean() > 0 else "worse"


def _conclusion(
    analyte: Analyte, pairs: int, own: ShadowErrors, other: ShadowErrors, verdict: ShadowVerdict
) -> str:
    rmse = f"{figure(own.rmse)} {analyte.unit}".strip()
    return (
        f"On {pairs} new lab value{'' if pairs == 1 else 's'} of {analyte.name}, its RMSE is "
        f"{rmse} and the active model's {figure(other.rmse)}. {_CONCLUSIONS[verdict]}"
    )
