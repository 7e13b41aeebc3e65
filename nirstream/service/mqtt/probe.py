"""Listening in on a broker, to see whether what arrives fits the configuration and models.

The probe has a client id of its own, and leaves the daemon's sessions alone. Its spectra take the
daemon's own way, through a pipeline on a temporary database.
"""

import secrets
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from paho.mqtt.client import MQTTMessage

from nirstream.config.schema import INPUTS, LineConfig
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.monitor.moments import duration_text
from nirstream.monitor.result import Result
from nirstream.pipeline.intake import Message
from nirstream.pipeline.pipeline import Pipeline
from nirstream.pipeline.rehearsal import rehearsal_pipeline
from nirstream.service import clock
from nirstream.service.mqtt.broker import Broker, BrokerError, TryAgainError, as_delivered
from nirstream.service.mqtt.connection import Connection
from nirstream.store.database import temporary

_KINDS_OF_FAULT = 5
_SHOWN_BYTES = 300


@dataclass(slots=True)
class Heard:
    """What came on one topic. `example` is the beginning of the latest message with a fault."""

    line: str
    kind: str
    topic: str
    messages: int = 0
    latest: str = ""
    faults: Counter[str] = field(default_factory=Counter)
    example: str = ""


class _Listener:
    def __init__(self, line: str, config: LineConfig, pipeline: Pipeline) -> None:
        self._line, self._config, self._pipeline = line, config, pipeline
        self.heard = {config.topic(line, k): Heard(line, k, config.topic(line, k)) for k in INPUTS}
        self._topics = as_delivered({topic: topic for topic in self.heard})

    def hear(self, message: MQTTMessage) -> None:
        if not (heard := self.heard.get(self._topics.get(message.topic, ""))):
            return
        heard.messages += 1
        payload = bytes(message.payload)
        try:
            heard.latest = self._describe(heard, payload, retained=message.retain)
        except InputError as error:
            if str(error) in heard.faults or len(heard.faults) < _KINDS_OF_FAULT:
                heard.faults[str(error)] += 1
            heard.example = repr(payload[:_SHOWN_BYTES])[2:-1]

    def _describe(self, heard: Heard, payload: bytes, *, retained: bool) -> str:
        kind = heard.kind
        if kind == "state":
            state, faults = decode_state(payload, self._config)
            self._take(kind, payload)
            if faults:
                raise InputError(next(iter(faults.values())))
            signals = "belt", "product", "maintenance", "batch"
            return ", ".join(f"{name} {getattr(state, name)}" for name in signals)
        if retained:
            return "a retained message, which the daemon ignores"
        if kind == "sample":
            mark = decode_sample(payload, self._config, time.time(), delayed=False)
            return f"sample {mark.sample_id!r}"
        if kind == "lab":
            sample = decode_lab(payload, self._config)
            return f"sample {sample.sample_id!r}: {sample.values}"
        described = [self._describe_result(result) for result in self._take(kind, payload)]
        if described:
            return described[-1]
        return heard.latest or "no result yet: a reference, another probe, or part of an average"

    def _take(self, kind: str, payload: bytes) -> Sequence[Result]:
        now = clock.now()
        return self._pipeline.process(
            {self._line: [Message(kind, payload, now.steady)]}, now
        ).results

    def _describe_result(self, result: Result) -> str:
        if result.reason:
            raise InputError(result.reason)
        spectrum, age_s = result.scored.spectrum, result.received - result.time
        if abs(age_s) > self._config.max_age_s:
            side = "behind" if age_s > 0 else "ahead of"
            raise InputError(
                f"its time is {duration_text(abs(age_s))} {side} this computer's clock"
            )
        text = ", ".join(f"{name} {verdict.value:.4g}" for name, verdict in result.verdicts.items())
        if result.status == "collected":
            text = "a spectrum that can be collected"
        elif spectrum.standard:
            text = f"a scan of the standard {spectrum.standard!r}"
        text = text or "the belt is empty"
        if spectrum.scans > 1:
            text += f"; the mean of {spectrum.scans} scans"
        if result.status == "outlier":
            text += "; an outlier. If all are, check `quantity`, `scale` and `reversed`"
        if spectrum.time is None:
            text += "; it has no time, so a redelivery would be scored twice"
        return text


async def listen(setup: Setup, broker: Broker, seconds: float) -> tuple[list[Heard], list[str]]:
    """What came on each topic, and the broker's limits. Raises InputError if it cannot be used."""
    with closing(temporary(keep_spectra=False)) as db:
        pipeline = rehearsal_pipeline(db, setup, clock.now())
        lines = setup.config.lines.items()
        return await _listen([_Listener(*line, pipeline) for line in lines], broker, seconds)


async def _listen(
    listeners: Sequence[_Listener], broker: Broker, seconds: float
) -> tuple[list[Heard], list[str]]:
    def hear(message: MQTTMessage) -> None:
        for listener in listeners:
            listener.hear(message)
        connection.acknowledge([message.mid] if message.qos else [])

    while True:
        connection = Connection(broker, f"nirstream-check-{secrets.token_hex(3)}", "trial")
        connection.on_message = hear
        try:
            await connection.open()
            topics = list({topic for listener in listeners for topic in listener.heard})
            await connection.subscribe(topics)
            deadline = time.monotonic() + seconds
            while (left_s := deadline - time.monotonic()) > 0:
                await connection.keep_alive(min(left_s, 1))
            return [
                heard for listener in listeners for heard in listener.heard.values()
            ], connection.limits
        except TryAgainError:
            continue
        except BrokerError as error:
            raise InputError(f"the broker at {broker} is not usable: {error}") from None
        finally:
            connection.close()
