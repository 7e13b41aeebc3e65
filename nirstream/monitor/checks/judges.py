"""A line's predictors, each of which judges a check for itself."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from math import isfinite
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from nirstream.model.arrays import Floats
from nirstream.monitor.checks.change import (
    StandardScan,
    implied_moves,
    predictions,
    typical_spectra,
)
from nirstream.monitor.checks.records import CheckOutcome, CheckRecord, PastChecks
from nirstream.monitor.checks.state import Standard
from nirstream.monitor.checks.track import Track, Yardstick
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.result import Result

if TYPE_CHECKING:
    from nirstream.model.model import Model

# So many of a product's own spectra stand in for a model's screening.
_SEEN = 16

_PERHAPS_REPAIRED = (
    "The model is newer than the last check that passed, and may already allow for that. "
    "Take a lab sample, and if it agrees with the line, set a new baseline."
)


class _View(NamedTuple):
    """The move that a change implies for one predictor, and the first product that it serves."""

    implied: float
    product: str
    typical: Floats


class Judges:
    """A move that matters is this `share` of sigma."""

    def __init__(self, products: Mapping[str, ProductWatch], share: float, past: PastChecks):
        self._products, self._share, self._past = products, share, past
        self._typical: dict[str, Floats] = {}

    def learn_from(self, result: Result | None) -> bool:
        """Keeps the first spectra of a product whose model does not tell how they look.

        True if it kept this one.
        """
        if not (result and result.status == "ok" and result.state == "measuring"):
            return False
        name, absorbance = result.scored.product, result.scored.absorbance
        watch = self._products.get(name)
        if not watch or watch.model.screening or absorbance is None:
            return False
        seen = self._typical_of(name)
        if (
            len(seen) >= _SEEN
            or seen.shape[1] != len(absorbance)
            or absorbance.tolist() in seen.tolist()
        ):
            return False
        self._typical[name] = np.vstack([seen, absorbance])
        self._past.hold(_seen_as(name, watch.model), self._typical[name])
        return True

    def contrast(self) -> float:
        """The largest SD of a product's spectrum."""
        typical = map(self._typical_of, self._products)
        return max((float(each[0].std()) for each in typical if len(each)), default=0.0)

    def in_limits(self, scans: StandardScan) -> Floats:
        """Each scan's move (scans, predictors) from the first, where 1 begins to matter.

        The whole difference is taken as a film, which is quick, and enough to find a step.
        """
        sigmas = self._sigmas()
        columns: dict[tuple[str, str], Floats] = {}
        for product, watch in self._products.items():
            model, keys = watch.model, watch.model.predictors.items()
            if keys <= columns.keys():
                continue
            own, typical = np.nan_to_num(scans.on(model.positions)), self._typical_of(product)
            spectra = own - own[0] + typical[0] if len(typical) else own
            values = model.score(spectra, "absorbance").values
            for key, moves in zip(keys, (values - values[0]).T, strict=True):
                columns[key] = moves / (self._share * sigmas[key])
        return np.reshape(list(columns.values()), (-1, len(scans.absorbance))).T

    def is_baseline_unsure(self, standard: Standard) -> bool:
        """Whether one more check would make it better by enough to matter."""
        tracks = standard.tracks
        return any(
            tracks[analyte][predictor].is_baseline_unsure(self._yardstick(standard, sigma))
            for (analyte, predictor), sigma in self._sigmas().items()
            if predictor in tracks.get(analyte, ())
        )

    def take(self, standard: Standard, baseline: StandardScan, latest: StandardScan) -> bool:
        """Its next check. False if there are models, and none can judge it."""
        views, sigmas = self._views(baseline, latest), self._sigmas()
        for (analyte, predictor), view in views.items():
            tracks = standard.tracks.setdefault(analyte, {})
            track = tracks[predictor] = tracks.get(predictor) or self._successor([], analyte, view)
            track.take(view.implied, self._yardstick(standard, sigmas[analyte, predictor]))
            track.number = standard.number
        self._note_products(standard)
        return bool(views) or not sigmas

    def follow_models(
        self, standard: Standard, baseline: StandardScan, latest: StandardScan
    ) -> None:
        """A predictor that is new or has returned judges the latest check, and needs no other."""
        sigmas = self._sigmas()
        before = _leave_behind(standard, sigmas)
        for (analyte, predictor), view in self._views(baseline, latest).items():
            tracks = standard.tracks.setdefault(analyte, {})
            if predictor not in tracks:
                tracks[predictor] = self._successor(before.get(analyte, []), analyte, view)
            if (track := tracks[predictor]).number != standard.number:
                track.judge(view.implied, self._yardstick(standard, sigmas[analyte, predictor]))
                track.number = standard.number
        self._note_products(standard)

    def records(self, standard: Standard) -> list[CheckRecord]:
        """Of its latest check. A failure that no later check could judge stands."""
        found, sigmas = [], self._sigmas()
        passed: CheckOutcome = "baseline" if standard.outcome == "baseline" else "passed"
        for product, analyte, predictor in self._served():
            track = standard.tracks.get(analyte, {}).get(predictor)
            if track and (track.number == standard.number or track.outcome == "failed"):
                by = self._yardstick(standard, sigmas[analyte, predictor])
                record = CheckRecord(
                    time=standard.checked,
                    standard=standard.name,
                    scans=standard.scans,
                    outcome=passed if track.outcome == "passed" else track.outcome,
                    reason=_PERHAPS_REPAIRED if track.is_perhaps_repaired(by) else "",
                    product=product,
                    analyte=analyte,
                    unit=self._products[product].analytes[analyte].analyte.unit,
                    move=track.move,
                    limit=track.limit(by),
                    sigma=by.sigma,
                )
                found.append(record)
        return found

    def _note_products(self, standard: Standard) -> None:
        served = defaultdict(list)
        for product, analyte, predictor in self._served():
            served[analyte, predictor].append(product)
        for analyte, tracks in standard.tracks.items():
            for predictor, track in tracks.items():
                track.products = served[analyte, predictor]

    def _successor(self, before: list[Track], analyte: str, view: _View) -> Track:
        """A new predictor takes over its product's track, less the move that it makes up for."""
        model = self._products[view.product].model
        column = model.names.index(analyte)
        track = replace(next((each for each in before if view.product in each.products), Track()))
        earlier, adjustment = self._past.held(track.typical), 0.0
        if len(earlier) and track.channels == len(model.axis):
            spectra = earlier.reshape(-1, track.channels)
            adjustment = float(np.nan_to_num(predictions(model, spectra)[column] - track.level))
        track.allow_for(adjustment, view.implied)
        name = f"typical {crc32(view.typical.tobytes()):08x}"
        level = predictions(model, view.typical)[column]
        self._past.hold(name, view.typical)
        track.level, track.typical, track.channels = float(level), name, len(model.axis)
        return replace(track, number=0, active=True)

    def _served(self) -> Iterator[tuple[str, str, str]]:
        for product, watch in self._products.items():
            for analyte, each in watch.analytes.items():
                yield product, analyte, each.calibration.predictor

    def _sigmas(self) -> dict[tuple[str, str], float]:
        """By analyte and predictor. Of products that share one, the strictest counts."""
        sigmas: dict[tuple[str, str], float] = {}
        for product, analyte, predictor in self._served():
            sigma = self._products[product].analytes[analyte].calibration.expected.error
            sigmas[analyte, predictor] = min(sigma, sigmas.get((analyte, predictor), sigma))
        return sigmas

    def _yardstick(self, standard: Standard, sigma: float) -> Yardstick:
        return Yardstick(sigma, self._share, standard.baseline_checks)

    def _views(self, baseline: StandardScan, scan: StandardScan) -> dict[tuple[str, str], _View]:
        """By analyte and predictor, for those that can tell."""
        views: dict[tuple[str, str], _View] = {}
        for product, watch in self._products.items():
            model, typical = watch.model, self._typical_of(product)
            keys = model.predictors.items()
            if keys <= views.keys() or not (len(typical) or _is_linear(model)):
                continue
            if not len(typical):  # to a linear model, any spectrum is as good as another
                typical = np.nan_to_num(baseline.on(model.positions))[None]
            moves = implied_moves(model, typical, baseline, scan).tolist()
            for key, move in zip(keys, moves, strict=True):
                if isfinite(move):
                    views.setdefault(key, _View(move, product, typical))
        return views

    def _typical_of(self, product: str) -> Floats:
        """Spectra (n, channels), of which there may be none."""
        if product not in self._typical:
            model = self._products[product].model
            if model.screening:
                self._typical[product] = typical_spectra(model.screening, model.positions)
            else:
                seen = self._past.held(_seen_as(product, model))
                self._typical[product] = seen.reshape(-1, len(model.axis) or 1)
        return self._typical[product]


def _seen_as(product: str, model: "Model") -> str:
    return f"spectra of {product} on {crc32(model.positions.tobytes()):08x}"


def _leave_behind(standard: Standard, active: Container[tuple[str, str]]) -> dict[str, list[Track]]:
    """The tracks, by analyte, that were active until now. Of those that have gone, only the ones
    that a rollback needs stay."""
    before: dict[str, list[Track]] = {}
    for analyte, tracks in standard.tracks.items():
        before[analyte] = [track for track in tracks.values() if track.active]
        for predictor, track in list(tracks.items()):
            track.active = (analyte, predictor) in active
            if not (track.active or track.allowance) and track.outcome == "passed":
                del tracks[predictor]
    return before


def _is_linear(model: "Model") -> bool:
    return not any(
        analyte.curve
        or analyte.head
        or any(t.pretreatment.scatter != "none" for t in analyte.terms)
        for analyte in model.analytes
    )
