"""What goes into a replay, and what comes out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from nirstream.config.schema import LineConfig
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.statistics import Agreement, compare
from nirstream.monitor.alarms.machine import Alarm, AlarmEvent
from nirstream.monitor.commands import Command
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.line_state import LineState
from nirstream.monitor.spectrum import Spectrum


class Scan(NamedTuple):
    """A spectrum of absorbance that arrives at `time`."""

    time: float
    spectrum: Spectrum


class Order(NamedTuple):
    time: float
    command: Command


class Switch(NamedTuple):
    time: float
    product: str
    model: Model


class SampleSpectrum(NamedTuple):
    """The absorbance behind any pair that was sampled, or whose first spectrum came, at `time`."""

    time: float
    absorbance: Floats


Step: TypeAlias = Scan | Order | Switch


@dataclass(frozen=True, slots=True)
class Recording:
    """A line's `steps` in order, with its `models`, `state` and held `arrays` before the first.

    If it is `complete`, a pause in its spectra was the instrument's. A table may be a selection.
    By the `samples`, a model that was made from them is found out.
    """

    steps: Iterable[Step]
    models: Mapping[str, Model]
    state: LineState = field(default_factory=LineState)
    complete: bool = False
    samples: Sequence[SampleSpectrum] = ()
    arrays: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Trial:
    """The settings to try. Products without one of its `models` use the recording's."""

    name: str
    config: LineConfig
    models: Mapping[str, Model] = field(default_factory=dict)


@dataclass(frozen=True)
class AnalyteOutcome:
    """Under the last model. `accuracy` is the monitor's view, and so takes in every pair.

    `fair` are the pairs that count, but for those that the model was made from: the `seen`.
    """

    product: str
    model: Model
    analyte: Analyte
    fair: Sequence[Pair]
    seen: Sequence[Pair]
    accuracy: Accuracy

    @cached_property
    def overall(self) -> Agreement:
        return agreement(self.fair)

    @property
    def seen_in_window(self) -> int:
        window = self.accuracy.pairs[len(self.accuracy.pairs) - self.accuracy.window.count :]
        return len(set(window) & set(self.seen))


def agreement(pairs: Sequence[Pair]) -> Agreement:
    return compare([pair.lab for pair in pairs], [pair.prediction for pair in pairs])


@dataclass(frozen=True, slots=True)
class Outcome:
    """`spectra` counts results by status, and `alarms` are those present at the end."""

    name: str
    start: float
    end: float
    spectra: Counter[str]
    lab_values: list[LabValue]
    events: list[AlarmEvent]
    alarms: list[Alarm]
    analytes: list[AnalyteOutcome]
