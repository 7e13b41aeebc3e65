"""The axis of a line that has no model to give it one, and the channels that it may lack."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import check_axis
from nirstream.model.blank import NO_MODEL, Blank
from nirstream.model.record import floats
from nirstream.monitor.spectrum import Spectrum
from nirstream.pipeline.saved_line import SavedLine
from nirstream.store.models import Models

# Spectra vote on the axis until it leads by this many, so that a stray first one does not fix it.
_SETTLED = 10

# Channels are dead if the first so many spectra all lack them, and they are under this share.
_DEAD_IN, _MOST_DEAD = 3, 0.25


class CollectedAxis:
    """The line's `axis` setting, or else that of its first spectra. It changes `saved` in place."""

    def __init__(self, config: LineConfig, saved: SavedLine, models: Models) -> None:
        self._config, self._saved, self._models = config, saved, models
        self._choices = [choice for choice in saved.models.values() if choice.active == NO_MODEL.id]
        for choice in saved.models.values():
            choice.blank = choice.blank if choice.active == NO_MODEL.id else ""
        known = next((models[choice.blank] for choice in self._choices if choice.blank), NO_MODEL)
        assert isinstance(known, Blank)
        if not known.axis:
            saved.axis_votes = 0
        self._blank, self._stored = known, NO_MODEL
        self._gaps: list[tuple[int, ...]] = []
        axis = np.array(config.axis) if config.axis else known.positions
        self._use(axis, config.axis_unit or known.axis_unit)

    def take(self, spectrum: Spectrum, place: Callable[[Blank], Floats]) -> tuple[Blank, Floats]:
        """What to store it under, and its values there. `place` gives those, or raises."""
        if spectrum.values is not None and not self._config.axis:
            self._vote(spectrum, len(spectrum.values), place)
        values = place(self._blank)
        if spectrum.quantity and not self._blank.stated:
            self._blank = replace(self._blank, stated=True)
        if self._blank.dead is None and not spectrum.saturated:
            self._find_dead(values)
        if self._stored is not self._blank:
            self._stored = self._blank
            self._models.add(self._blank)
            for choice in self._choices:
                choice.blank = self._blank.id
        return self._blank, values

    def _vote(self, spectrum: Spectrum, channels: int, place: Callable[[Blank], Floats]) -> None:
        saved, blank, axis = self._saved, self._blank, spectrum.axis
        names_them = blank.numbered and axis is not None and len(axis) == len(blank.axis)
        if not saved.axis_votes or (names_them and channels == len(blank.axis)):
            axis = np.arange(1.0, channels + 1) if axis is None else axis
            check_axis(axis)
            self._use(axis, spectrum.axis_unit)
        if saved.axis_votes < _SETTLED:
            vote = -1
            with suppress(InputError):
                place(self._blank)
                vote = 1
            saved.axis_votes = max(saved.axis_votes + vote, 0)

    def _find_dead(self, values: Floats) -> None:
        gaps = tuple(np.flatnonzero(~np.isfinite(values)).tolist())
        self._gaps = [*self._gaps[1 - _DEAD_IN :], gaps]
        lasting = self._gaps.count(gaps) == _DEAD_IN and len(gaps) < _MOST_DEAD * len(values)
        if lasting or not gaps:
            self._blank = replace(self._blank, dead=gaps)

    def _use(self, axis: Floats, unit: str) -> None:
        quantity = self._config.scored_quantity
        self._blank = Blank(
            axis=floats(axis),
            axis_unit=unit,
            quantity=quantity or "absorbance",
            stated=quantity is not None,
            dead=self._blank.dead if len(axis) == len(self._blank.axis) else None,
        )
