"""The axis of a line that has no model to give it one."""

from collections.abc import Callable

import numpy as np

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


class CollectedAxis:
    """The line's `axis` setting, or else that of its first spectra. It changes `saved` in place."""

    def __init__(self, config: LineConfig, saved: SavedLine, models: Models) -> None:
        self._config, self._saved, self._models = config, saved, models
        self._blank, self._unsaved = NO_MODEL, False
        self._choices = [choice for choice in saved.models.values() if choice.active == NO_MODEL.id]
        for choice in saved.models.values():
            choice.blank = choice.blank if choice.active == NO_MODEL.id else ""
        known = next((models[choice.blank] for choice in self._choices if choice.blank), NO_MODEL)
        if config.axis:
            self._use(np.array(config.axis), config.axis_unit or "")
        else:
            self._use(known.positions, config.axis_unit or known.axis_unit)
        if not known.axis:
            saved.axis_votes = 0

    def blank_for(self, spectrum: Spectrum, place: Callable[[Blank], object]) -> Blank:
        """What to store it under. `place` raises InputError if it does not fit that."""
        if spectrum.values is not None and not self._config.axis:
            self._vote(spectrum, len(spectrum.values), place)
        if self._unsaved and self._blank.axis:
            self._models.add(self._blank)
            for choice in self._choices:
                choice.blank = self._blank.id
            self._unsaved = False
        return self._blank

    def _vote(self, spectrum: Spectrum, channels: int, place: Callable[[Blank], object]) -> None:
        saved, blank, axis = self._saved, self._blank, spectrum.axis
        names_them = blank.numbered and axis is not None and len(axis) == len(blank.axis)
        if not saved.axis_votes or (names_them and channels == len(blank.axis)):
            axis = np.arange(1.0, channels + 1) if axis is None else axis
            check_axis(axis)
            self._use(axis, spectrum.axis_unit)
        if saved.axis_votes < _SETTLED:
            try:
                place(self._blank)
                saved.axis_votes += 1
            except InputError:
                saved.axis_votes = max(saved.axis_votes - 1, 0)

    def _use(self, axis: Floats, unit: str) -> None:
        quantity = self._config.scored_quantity
        self._blank = Blank(
            axis=floats(axis),
            axis_unit=unit,
            quantity=quantity or "absorbance",
            stated=quantity is not None,
        )
        self._unsaved = True
