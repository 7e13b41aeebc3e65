"""Every key of the configuration."""

from collections.abc import Mapping
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

from pydantic import AfterValidator, Field, PositiveFloat, PrivateAttr, SecretStr, model_validator

from nirstream.config.fields import FilePath, Port, is_loopback, read_secret
from nirstream.config.plc import Modbus, OpcUa
from nirstream.errors import InputError
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.monitor.alarms.kinds import Severity
from nirstream.monitor.products import product_named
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
TopicKind: TypeAlias = Literal[
    "spectrum", "lab", "sample", "state", "result", "health", "alarm", "batch"
]
INPUTS: tuple[TopicKind, ...] = ("spectrum", "lab", "sample", "state")
OUTPUTS: tuple[TopicKind, ...] = ("result", "health", "alarm", "batch")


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
    """Without a `model` it is a recipe, and shares the line's."""

    model: FilePath | None = None
    analytes: dict[str, AnalyteSettings] = {}

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_name(cls, value: object) -> object:
        return {} if value is None else value


class ProductPlan(NamedTuple):
    """A product, with what it takes from its line. Without a `model`, it is being collected."""

    model: Path | None
    analytes: Mapping[str, AnalyteSettings]


class LineConfig(MonitorSettings, PayloadSettings):
    model: FilePath | None = None
    analytes: dict[str, AnalyteSettings] = {}
    products: dict[Name, ProductConfig] = {}
    default_product: str | None = None
    resample: bool = False
    average: int = Field(default=1, ge=1, le=10_000)
    shifts: dict[Name, time] = Field(default={}, max_length=24)
    topics: dict[TopicKind, Topic] = {}
    _peers: frozenset[str] = PrivateAttr(frozenset())

    @property
    def all_products(self) -> dict[str, ProductPlan]:
        """A line that lists none has one product, without a name."""
        plans = {}
        for name, product in (self.products or {"": ProductConfig()}).items():
            if product.model:
                plans[name] = ProductPlan(product.model, product.analytes)
            else:
                plans[name] = ProductPlan(self.model, _merged(self.analytes, product.analytes))
        return plans

    @property
    def recipes(self) -> list[str]:
        """The products that share the line's model."""
        return [name for name, product in self.products.items() if product.model is None]

    @property
    def peers(self) -> frozenset[str]:
        """The other lines that listen on its spectrum topic."""
        return self._peers

    @property
    def judges_every_scan(self) -> bool:
        """Whether all that comes on its spectrum topic gets a result of its own."""
        return not (self.probe or self.peers or self.average > 1 or self.quantity == "counts")

    def sharing(self, product: str) -> list[str]:
        """The products whose model changes along with this one's."""
        return self.recipes if product in self.recipes else [product]

    def product_meant(self, name: str | None) -> str:
        """By a command about a model. Without a name, it is the one that the recipes share."""
        return product_named(name or next(iter(self.recipes), None), self.all_products)

    def product_to_order(self, name: str) -> str:
        """Raises InputError for one whose spectra would be rejected."""
        return name.strip() if self.default_product else product_named(name, self.all_products)

    def topic(self, line: str, kind: TopicKind) -> str:
        return self.topics.get(kind, f"nirstream/{line}/{kind}")

    @model_validator(mode="after")
    def _has_models(self) -> Self:
        if not (self.model or self.collect) and (self.recipes or not self.products):
            raise ValueError(
                "give either model, or products with a model each, or the analytes to collect"
            )
        if self.model and self.products and not self.recipes:
            raise ValueError("every product has a model of its own, so none would use the line's")
        if self.analytes and self.products and not self.recipes:
            raise ValueError("analytes belongs under each of the products")
        if len({name.casefold() for name in self.products}) < len(self.products):
            raise ValueError("products must differ in more than letter case")
        if self.default_product not in (None, *self.products):
            raise ValueError("default_product must be one of the products")
        for name, plan in self.all_products.items():
            if crossed := [key for key, limits in plan.analytes.items() if limits.crossed]:
                raise ValueError(f"the low of {crossed[0]} in {name} must be below its high")
        return self

    @model_validator(mode="after")
    def _shifts_are_local(self) -> Self:
        if self.shifts and (not self.time_zone or any(t.tzinfo for t in self.shifts.values())):
            raise ValueError("shifts start at local times, such as 06:00, and need a time_zone")
        if len(set(self.shifts.values())) < len(self.shifts):
            raise ValueError("two shifts start at the same time")
        return self


def _merged(
    of_line: Mapping[str, AnalyteSettings], own: Mapping[str, AnalyteSettings]
) -> dict[str, AnalyteSettings]:
    """A recipe's keys replace the line's, one by one."""
    merged = {name.casefold(): settings for name, settings in of_line.items()}
    for name, settings in own.items():
        stated = {key: getattr(settings, key) for key in settings.model_fields_set}
        merged[name.casefold()] = merged.get(name.casefold(), settings).model_copy(update=stated)
    names = {name.casefold(): name for name in (*of_line, *own)}
    return {names[key]: settings for key, settings in merged.items()}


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

    @model_validator(mode="after")
    def _introduce_peers(self) -> Self:
        topics = {name: line.topic(name, "spectrum") for name, line in self.lines.items()}
        for name, line in self.lines.items():
            line._peers = frozenset(n for n, topic in topics.items() if topic == topics[name]) - {
                name
            }
        return self
