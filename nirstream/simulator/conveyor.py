"""A conveyor that carries a table's samples past an instrument, and a lab that reports on them."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

from nirstream.errors import InputError
from nirstream.formats.times import format_time
from nirstream.model.arrays import Floats
from nirstream.model.quantity import Quantity, from_absorbance, to_absorbance
from nirstream.service.mqtt.broker import Broker, BrokerError
from nirstream.service.mqtt.simple_client import connected
from nirstream.simulator.faults import OPTICAL

# Real scans of one sample differ. This share of a spectrum's range does not move a prediction.
_NOISE = 1e-7


class Fault(NamedTuple):
    """`kind` is a name in `faults.OPTICAL`, or frozen, garbled, dropped, clock or lab-bias.

    `size` gives its size at each second of the run, and 0 while it is absent.
    """

    kind: str
    size: Callable[[float], float]


@dataclass(frozen=True, kw_only=True)
class Conveyor:
    """Each row of `spectra` stays for `scans_per_sample` scans, and the rows repeat for ever.

    The lab reports `references` for every `lab_every`-th sample, `lab_delay_s` after its last scan.
    `axis` holds the fields by which each spectrum states its axis, if it does.
    """

    spectra: Floats
    axis: Mapping[str, object] = field(default_factory=dict)
    references: Mapping[str, Floats] = field(default_factory=dict)
    quantity: Quantity = "absorbance"
    scans_per_s: float = 1.0
    scans_per_sample: int = 1
    lab_every: int = 1
    lab_delay_s: float = 0.0
    faults: Sequence[Fault] = ()
    binary: bool = False

    def messages(self, start: float, scans: int | None) -> Iterator[tuple[float, str, bytes]]:
        """Each message's second in the run, its kind of topic and its payload, in order."""
        rng, run = np.random.default_rng(0), f"sim{int(start) % 100_000}"
        reports: deque[tuple[float, str, bytes]] = deque()
        values = self.spectra[0]
        for seq in range(scans) if scans else count():
            second, (sample, scan) = seq / self.scans_per_s, divmod(seq, self.scans_per_sample)
            while reports and reports[0][0] <= second:
                yield reports.popleft()
            row, sizes = sample % len(self.spectra), {f.kind: f.size(second) for f in self.faults}
            sampled = self.references and sample % self.lab_every == 0
            tag = {"sample_id": f"{run}-S{sample + 1}"} if sampled else {}
            if not sizes.get("frozen"):
                values = self._scan(self.spectra[row], sizes, rng)
            stamp = format_time(start + second + 3600 * sizes.get("clock", 0))
            fields = {"id": f"{run}-{seq}", "time": stamp, "seq": seq, **tag, **self.axis}
            payload = (
                values.astype("<f4").tobytes() if self.binary else _json(fields, values.tolist())
            )
            if rng.random() < sizes.get("garbled", 0):
                payload = payload[: len(payload) // 2]
            if rng.random() >= sizes.get("dropped", 0):
                yield second, "spectrum", payload
            lab = self._lab(row, sizes.get("lab-bias", 0))
            if sampled and lab and scan == self.scans_per_sample - 1:
                report = _json(tag | {"time": format_time(start + second)}, lab)
                reports.append((second + self.lab_delay_s, "lab", report))
        yield from reports

    def _scan(
        self, spectrum: Floats, sizes: Mapping[str, float], rng: np.random.Generator
    ) -> Floats:
        for kind, distort in OPTICAL.items():
            if sizes.get(kind):
                absorbance = distort(to_absorbance(spectrum, self.quantity), sizes[kind])
                spectrum = from_absorbance(absorbance, self.quantity)
        noise: Floats = rng.normal(size=len(spectrum)) * _NOISE * np.ptp(spectrum)
        return spectrum + noise

    def _lab(self, row: int, bias: float) -> dict[str, float]:
        values = {name: float(column[row]) + bias for name, column in self.references.items()}
        return {name: value for name, value in values.items() if not math.isnan(value)}


def _json(fields: Mapping[str, object], values: object) -> bytes:
    return msgspec.json.encode({**fields, "values": values})


async def play(
    conveyor: Conveyor, broker: Broker, topics: Mapping[str, str], scans: int | None = None
) -> None:
    """Publishes in real time on the `spectrum` and `lab` topics."""
    try:
        async with connected(broker) as client:
            started = time.monotonic()
            for second, kind, payload in conveyor.messages(time.time(), scans):
                await asyncio.sleep(started + second - time.monotonic())
                await client.deliver(topics[kind], payload)
    except BrokerError as error:
        raise InputError(f"the broker at {broker}: {error}") from None
