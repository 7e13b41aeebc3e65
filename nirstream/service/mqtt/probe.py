"""Listening in on a broker, to see whether what arrives fits the configuration and models.

The probe has a client id of its own, and leaves the daemon's sessions alone.
"""

import secrets
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from paho.mqtt.client import MQTTMessage

from nirstream.config.schema import INPUTS, LineConfig
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.formats.payloads.command_decoder import decode_lab, decode_sample, decode_state
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder
from nirstream.model.model import Model
from nirstream.monitor.moments import duration_text
from nirstream.pipeline.scoring import score_spectra
from nirstream.service.mqtt.broker import Broker, BrokerError, TryAgainError, as_delivered
from nirstream.service.mqtt.connection import Connection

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
    def __init__(self, line: str, config: LineConfig, models: Mapping[str, Model]) -> None:
        self._config, self._models = config, models
        self._decoder, self._product = SpectrumDecoder(config), ""
        self.heard = {config.topic(line, k): Heard(line, k, config.topic(line, k)) for k in INPUTS}
        self._topics = as_delivered({topic: topic for topic in self.heard})

    def hear(self, message: MQTTMessage) -> None:
        if not (heard := self.heard.get(self._topics.get(message.topic, ""))):
            return
        heard.messages += 1
        payload = bytes(message.payload)
        try:
            heard.latest = self._describe(heard.kind, payload, retained=message.retain)
        except InputError as error:
            if str(error) in heard.faults or len(heard.faults) < _KINDS_OF_FAULT:
                heard.faults[str(error)] += 1
            heard.example = repr(payload[:_SHOWN_BYTES])[2:-1]

    def _describe(self, kind: str, payload: bytes, *, retained: bool) -> str:
        if kind == "state":
            state, faults = decode_state(payload, self._config)
            self._product = state.product or self._product
            if faults:
                raise InputError(next(iter(faults.values())))
            return f"belt {state.belt}, product {state.product}, maintenance {state.maintenance}"
        if retained:
            return "a retained message, which the daemon ignores"
        if kind == "sample":
            mark = decode_sample(payload, self._config, time.time(), delayed=False)
            return f"sample {mark.sample_id!r}"
        if kind == "lab":
            sample = decode_lab(payload, self._config)
            return f"sample {sample.sample_id!r}: {sample.values}"
        return self._describe_spectrum(payload)

    def _describe_spectrum(self, payload: bytes) -> str:
        spectrum = self._decoder.decode(payload, time.time())
        [scored] = score_spectra([spectrum], self._models, self._product, self._config.quantity)
        if scored.fault or not scored.model:
            raise InputError(scored.fault)
        if spectrum.time and abs(age_s := time.time() - spectrum.time) > self._config.max_age_s:
            side = "behind" if age_s > 0 else "ahead of"
            raise InputError(
                f"its time is {duration_text(abs(age_s))} {side} this computer's clock"
            )
        values = zip(scored.model.names, scored.values, strict=True)
        text = ", ".join(f"{name} {value:.4g}" for name, value in values)
        if scored.outlier:
            text += "; an outlier. If all are, check `quantity`, `scale` and `reversed`"
        if spectrum.time is None:
            text += "; it has no time, so a redelivery would be scored twice"
        return text


async def listen(setup: Setup, broker: Broker, seconds: float) -> tuple[list[Heard], list[str]]:
    """What came on each topic, and the broker's limits. Raises InputError if it cannot be used."""
    lines = setup.config.lines.items()
    listeners = [_Listener(name, config, setup.models[name]) for name, config in lines]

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
