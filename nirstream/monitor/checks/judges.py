"""A line's predictors, each of which judges a check for itself."""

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


class _View(NamedTuple):
    """The move that a change implies for one predictor, and the first product that it serves."""

    implied: float
    product: str
    typical: Floats


class Judges:
    """A move that matters is this `share` of sigma."""

    def __init__(self, products: Mapping[str, ProductWatch], share: float, past: PastChecks):
        self._products, self._share, self._past = products, share, past
        self._typical: dict[str, Floats | None] = {}

    def learn_from(self, result: Result | None) -> bool:
        """Keeps a spectrum of a product whose model does not tell how they look. True if it did."""
        if not (result and result.status == "ok" and result.state == "measuring"):
            return False
        name, absorbance = result.scored.product, result.scored.absorbance
        watch = self._products.get(name)
        if not watch or watch.model.screening or self._typical_of(name) is not None:
            return False
        if absorbance is None or len(absorbance) != len(watch.model.axis):
            return False
        self._past.hold(f"spectrum of {name}", absorbance.astype(np.float64))
        del self._typical[name]
        return True

    def contrast(self) -> float:
        """The largest SD of a product's spectrum."""
        typical = map(self._typical_of, self._products)
        return max((float(each[0].std()) for each in typical if each is not None), default=0.0)

    def in_limits(self, scans: StandardScan) -> Floats:
        """The moves (scans, predictors) from the first scan to each, where 1 begins to matter."""
        first, sigmas = StandardScan(scans.axis, scans.absorbance[0]), self._sigmas()
        rows = [self._views(first, StandardScan(scans.axis, scan)) for scan in scans.absorbance]
        moves = np.array(
            [[row[k].implied / sigmas[k] if k in row else 0 for k in sigmas] for row in rows]
        )
        return np.asarray(moves / self._share)

    def take(self, standard: Standard, baseline: StandardScan, latest: StandardScan) -> bool:
        """Its next check. False if there are models, and none can judge it."""
        views, sigmas = self._views(baseline, latest), self._sigmas()
        for (analyte, predictor), view in views.items():
            tracks = standard.tracks.setdefault(analyte, {})
            track = tracks[predictor] = tracks.get(predictor) or self._successor([], analyte, view)
            track.take(view.implied, self._yardstick(standard, sigmas[analyte, predictor]))
            track.number = standard.number
        return bool(views) or not sigmas

    def follow_models(
        self, standard: Standard, baseline: StandardScan, latest: StandardScan
    ) -> None:
        """A predictor that is new or has returned judges the latest check, and needs no other."""
        sigmas = self._sigmas()
        leaving = _leave_behind(standard, sigmas)
        for (analyte, predictor), view in self._views(baseline, latest).items():
            tracks = standard.tracks.setdefault(analyte, {})
            if predictor not in tracks:
                tracks[predictor] = self._successor(leaving.get(analyte, []), analyte, view)
            if (track := tracks[predictor]).number != standard.number:
                track.judge(view.implied, self._yardstick(standard, sigmas[analyte, predictor]))
                track.number = standard.number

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
                    product=product,
                    analyte=analyte,
                    unit=self._products[product].analytes[analyte].analyte.unit,
                    move=track.move,
                    limit=track.limit(by),
                    sigma=by.sigma,
                )
                found.append(record)
        return found

    def _successor(self, leaving: list[Track], analyte: str, view: _View) -> Track:
        """A new predictor takes over its product's track, less the move that it makes up for."""
        model = self._products[view.product].model
        column = model.names.index(analyte)
        track = replace(next((each for each in leaving if each.product == view.product), Track()))
        earlier, adjustment = self._past.held(track.typical), 0.0
        if len(earlier) == view.typical.size:
            spectra = earlier.reshape(view.typical.shape)
            adjustment = float(np.nan_to_num(predictions(model, spectra)[column] - track.level))
        track.allow_for(adjustment, view.implied)
        name, level = (
            f"typical {crc32(view.typical.tobytes()):08x}",
            predictions(model, view.typical)[column],
        )
        self._past.hold(name, view.typical)
        return replace(
            track, number=0, active=True, product=view.product, level=float(level), typical=name
        )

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
            model, keys = watch.model, watch.model.predictors.items()
            if keys <= views.keys():
                continue
            typical = self._typical_of(product)
            if typical is None and _is_linear(model):  # then any spectrum will do
                typical = np.nan_to_num(baseline.on(model.positions))[None]
            if typical is None:
                continue
            moves = implied_moves(model, typical, baseline, scan).tolist()
            for key, move in zip(keys, moves, strict=True):
                if isfinite(move):
                    views.setdefault(key, _View(move, product, typical))
        return views

    def _typical_of(self, product: str) -> Floats | None:
        if product not in self._typical:
            model = self._products[product].model
            typical = typical_spectra(model)
            if typical is None and len(seen := self._past.held(f"spectrum of {product}")):
                typical = seen[None] if len(seen) == len(model.axis) else None
            self._typical[product] = typical
        return self._typical[product]


def _leave_behind(standard: Standard, active: Container[tuple[str, str]]) -> dict[str, list[Track]]:
    """The tracks, by analyte, whose predictors have just gone. Those that a rollback needs stay."""
    leaving: dict[str, list[Track]] = {}
    for analyte, tracks in standard.tracks.items():
        for predictor, track in list(tracks.items()):
            was_active, track.active = track.active, (analyte, predictor) in active
            if was_active and not track.active:
                leaving.setdefault(analyte, []).append(track)
                if track.outcome == "passed" and not track.allowance:
                    del tracks[predictor]
    return leaving


def _is_linear(model: "Model") -> bool:
    return not any(
        analyte.curve
        or analyte.head
        or any(t.pretreatment.scatter != "none" for t in analyte.terms)
        for analyte in model.analytes
    )
