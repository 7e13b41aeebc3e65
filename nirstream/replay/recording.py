"""What goes into a replay, and what comes out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from nirstream.config.schema import LineConfig
from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.model.statistics import Agreement
from nirstream.monitor.alarms.machine import Alarm, AlarmEvent
from nirstream.monitor.commands import Command
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.lab.records import LabValue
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


Step: TypeAlias = Scan | Order | Switch


@dataclass(frozen=True, slots=True)
class Recording:
    """A line's `steps` in order, with its `models` and `state` before the first.

    If it is `complete`, a pause in its spectra was the instrument's. A table may be a selection.
    """

    steps: Iterable[Step]
    models: Mapping[str, Model]
    state: LineState = field(default_factory=LineState)
    complete: bool = False


@dataclass(frozen=True, slots=True)
class Trial:
    """The settings to try. Products without one of its `models` use the recording's."""

    name: str
    config: LineConfig
    models: Mapping[str, Model] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class AnalyteOutcome:
    """Under the last model: `overall` covers all its pairs, `accuracy` is the monitor's view."""

    product: str
    model: Model
    analyte: Analyte
    overall: Agreement
    accuracy: Accuracy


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
