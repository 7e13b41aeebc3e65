"""Every key of the configuration."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PositiveFloat, SecretStr, model_validator

from nirstream.config.fields import FilePath, Port, is_loopback, read_secret
from nirstream.config.plc import Modbus, OpcUa
from nirstream.errors import InputError
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.model.quantity import Quantity
from nirstream.monitor.alarms.kinds import Severity
from nirstream.monitor.settings import AnalyteSettings, MonitorSettings, Section


def _name(text: str) -> str:
    if text.startswith(("_", "$")) or not 1 <= len(text) <= 64 or not text.isprintable():
        raise ValueError("a name has 1 to 64 printable characters, and starts with neither _ nor $")
    if set(text) & set("/+#"):
        raise ValueError("a name is part of a topic, and so cannot hold /, + or #")
    return text


def _topic(text: str) -> str:
    if not 1 <= len(text) <= 500 or set(text) & set("+#") or not text.isprintable():
        raise ValueError("a topic has 1 to 500 printable characters, and no + or #")
    if text.startswith(("$share/", "$queue/")):
        raise ValueError("a shared subscription would give the line only some of its messages")
    return text


Name: TypeAlias = Annotated[str, AfterValidator(_name)]
Topic: TypeAlias = Annotated[str, AfterValidator(_topic)]
TopicKind: TypeAlias = Literal["spectrum", "lab", "sample", "state", "result", "health", "alarm"]
INPUTS: tuple[TopicKind, ...] = ("spectrum", "lab", "sample", "state")
OUTPUTS: tuple[TopicKind, ...] = ("result", "health", "alarm")


class Tls(Section):
    """The broker's certificate and name are always verified: by `ca_file`, or the system's CAs."""

    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _true_means_defaults(cls, value: object) -> object:
        return {} if value is True else value


class Mqtt(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    client_id: Name | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    tls: Tls | Literal[False] = False
    session_expiry_h: float = Field(default=720, gt=0, le=100_000)
    keepalive_s: int = Field(default=15, ge=2, le=3600)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    def read_password(self) -> str | None:
        return read_secret(self.password, self.password_file)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        remote = not is_loopback(self.host)
        if (self.password or self.password_file) and remote and "tls" not in self.model_fields_set:
            raise ValueError(
                "the password would cross the network in the clear; set tls, or accept that with "
                "`tls: false`"
            )
        return self


class Http(Section):
    """`names` are further host names under which browsers may reach the daemon."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port = 17800
    names: tuple[str, ...] = ()


class Storage(Section):
    budget_gb: float = Field(default=20, ge=0.001)
    min_history_days: PositiveFloat = 5


class Route(Section):
    """Where alarms of at least `min_severity` are sent, as an apprise URL."""

    url: SecretStr | None = None
    url_file: FilePath | None = None
    min_severity: Severity = "warning"

    def read_url(self) -> str:
        return (read_secret(self.url, self.url_file) or "").strip()

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.url is None) == (self.url_file is None):
            raise ValueError("give either url or url_file")
        return self


class ProductConfig(Section):
    model: FilePath
    analytes: dict[str, AnalyteSettings] = {}


class LineConfig(MonitorSettings, PayloadSettings):
    model: FilePath | None = None
    analytes: dict[str, AnalyteSettings] = {}
    products: dict[Name, ProductConfig] = {}
    quantity: Quantity | None = None
    topics: dict[TopicKind, Topic] = {}

    @property
    def all_products(self) -> dict[str, ProductConfig]:
        """A line with a single `model` has one product, without a name."""
        if self.model is None:
            return self.products
        return {"": ProductConfig.model_construct(model=self.model, analytes=self.analytes)}

    def topic(self, line: str, kind: TopicKind) -> str:
        return self.topics.get(kind, f"nirstream/{line}/{kind}")

    @model_validator(mode="after")
    def _has_models(self) -> Self:
        if (self.model is None) == (not self.products):
            raise ValueError("give either model, or products with a model each")
        if self.products and self.analytes:
            raise ValueError("analytes belongs under each of the products")
        if len({name.casefold() for name in self.products}) < len(self.products):
            raise ValueError("products must differ in more than letter case")
        return self


class Config(Section):
    mqtt: Mqtt = Mqtt()
    http: Http = Http()
    modbus: Modbus | None = None
    opcua: OpcUa | None = None
    state_dir: FilePath = Field(default=Path("state"), validate_default=True)
    storage: Storage = Storage()
    notifications: dict[Name, Route] = {}
    lines: dict[Name, LineConfig] = Field(min_length=1, max_length=200)

    @property
    def plc_writers(self) -> set[str]:
        """The sources of commands, among the control systems, that are allowed to write."""
        allowed = {
            "modbus": self.modbus and self.modbus.write_from,
            "opcua": self.opcua and any(user.write for user in self.opcua.users.values()),
        }
        return {source for source, writes in allowed.items() if writes}

    def line(self, name: str | None) -> str:
        """The line that a command means. The only line needs no name."""
        if name is None and len(self.lines) == 1:
            return next(iter(self.lines))
        if name not in self.lines:
            given = f"there is no line {name!r}" if name else "name a line with --line"
            raise InputError(f"{given}; the lines are {', '.join(self.lines)}")
        return name

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        """Lines may share an input, such as one instrument scored by two models."""
        inputs = [{line.topic(name, kind) for kind in INPUTS} for name, line in self.lines.items()]
        outputs = [line.topic(name, kind) for name, line in self.lines.items() for kind in OUTPUTS]
        if any(len(topics) < len(INPUTS) for topics in inputs):
            raise ValueError("a line's spectrum, lab, sample and state topics must differ")
        for topic in outputs:
            if outputs.count(topic) > 1 or any(topic in topics for topics in inputs):
                raise ValueError(f"the topic {topic} is published to, and has another use too")
        return self
