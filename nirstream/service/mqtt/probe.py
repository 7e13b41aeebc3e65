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
from nirstream.monitor.records import duration_text
from nirstream.pipeline.scoring import score_spectra
from nirstream.service.mqtt.broker import Broker, BrokerError, OldBrokerError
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

    def hear(self, message: MQTTMessage) -> None:
        if not (heard := self.heard.get(message.topic)):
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
            state, fault = decode_state(payload)
            self._product = state.product or self._product
            if fault:
                raise InputError(fault)
            return f"belt {state.belt}, product {state.product}, maintenance {state.maintenance}"
        if retained:
            return "a retained message, which the daemon ignores"
        if kind == "sample":
            return f"sample {decode_sample(payload, self._config, delayed=False).sample_id!r}"
        if kind == "lab":
            sample = decode_lab(payload, self._config)
            return f"sample {sample.sample_id!r}: {sample.values}"
        return self._describe_spectrum(payload)

    def _describe_spectrum(self, payload: bytes) -> str:
        spectrum = self._decoder.decode(payload)
        [reading] = score_spectra(
            [(spectrum, 0)], self._models, self._product, self._config.quantity
        )
        if reading.fault or not reading.model:
            raise InputError(reading.fault)
        if spectrum.time and abs(age_s := time.time() - spectrum.time) > self._config.max_age_s:
            side = "behind" if age_s > 0 else "ahead of"
            raise InputError(
                f"its time is {duration_text(abs(age_s))} {side} this computer's clock"
            )
        values = zip(reading.model.names, reading.values, strict=True)
        text = ", ".join(f"{name} {value:.4g}" for name, value in values)
        if reading.outlier:
            text += "; an outlier. If all are, check `quantity`, `scale` and `reversed`"
        if spectrum.time is None:
            text += "; it has no time, so a redelivery would be scored twice"
        return text


async def listen(setup: Setup, broker: Broker, seconds: float) -> list[Heard]:
    """Raises InputError if the broker cannot be used."""
    lines = setup.config.lines.items()
    listeners = [_Listener(name, config, setup.models[name]) for name, config in lines]

    def hear(message: MQTTMessage) -> None:
        for listener in listeners:
            listener.hear(message)
        connection.acknowledge([message.mid] if message.qos else [])

    while True:
        connection = Connection(broker, f"nirstream-check-{secrets.token_hex(3)}")
        connection.on_message = hear
        try:
            await connection.open()
            topics = list({topic for listener in listeners for topic in listener.heard})
            await connection.subscribe(topics)
            deadline = time.monotonic() + seconds
            while (left_s := deadline - time.monotonic()) > 0:
                await connection.keep_alive(min(left_s, 1))
            return [heard for listener in listeners for heard in listener.heard.values()]
        except OldBrokerError:
            continue
        except BrokerError as error:
            raise InputError(f"the broker at {broker} is not usable: {error}") from None
        finally:
            connection.close()
