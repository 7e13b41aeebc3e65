"""The one state machine behind every alarm.

- A condition raises its alarm once it has lasted the alarm's delay, and clears it once it has
  been gone for the clear delay. Deadbands belong to the conditions.
- While the condition lasts, its message is renewed, so that it says what is so now.
- An alarm that cleared before anyone acknowledged it is `returned`, until someone does.
- A shelved alarm tells nobody, but still counts against the line's health: shelving never makes
  a doubtful number look good. If its condition is there when the time is up, it is raised anew.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from nirstream.errors import InputError
from nirstream.monitor.alarms.kinds import KINDS, AlarmName, Scope, Severity
from nirstream.monitor.commands import Acknowledge, Shelve
from nirstream.monitor.health import HealthStatus
from nirstream.monitor.moments import Now
from nirstream.monitor.saved import Saved
from nirstream.monitor.settings import AlarmSettings

AlarmState: TypeAlias = Literal["normal", "active", "acknowledged", "returned", "shelved"]
AlarmChange: TypeAlias = Literal["raised", "cleared", "acknowledged", "shelved", "unshelved"]

_TRANSITIONS: dict[AlarmState, dict[AlarmChange, AlarmState]] = {
    "normal": {"raised": "active", "shelved": "shelved"},
    "active": {
        "raised": "active",
        "cleared": "returned",
        "acknowledged": "acknowledged",
        "shelved": "shelved",
    },
    "acknowledged": {"raised": "active", "cleared": "normal", "shelved": "shelved"},
    "returned": {"raised": "active", "acknowledged": "normal", "shelved": "shelved"},
    "shelved": {
        "raised": "shelved",
        "cleared": "shelved",
        "shelved": "shelved",
        "unshelved": "normal",
    },
}
_DEFAULTS = AlarmSettings()
_RENEW_S = 5.0


class AlarmKey(NamedTuple):
    name: AlarmName
    product: str = ""
    analyte: str = ""

    @property
    def scope(self) -> Scope:
        return KINDS[self.name].scope


class Alarm(Saved):
    """`present` is the condition after delays. `urgent` makes it critical, and a failure."""

    key: AlarmKey
    state: AlarmState = "normal"
    present: bool = False
    urgent: bool = False
    message: str = ""
    since: float | None = None
    changing_since: float | None = None
    shelved_until: float | None = None

    @property
    def active(self) -> bool:
        return self.state in ("active", "acknowledged")

    @property
    def health(self) -> HealthStatus:
        return "failure" if self.urgent else KINDS[self.key.name].health

    @property
    def reason(self) -> str:
        return KINDS[self.key.name].reason or self.message


class AlarmEvent(Struct, frozen=True):
    time: float
    alarm: AlarmName
    product: str
    analyte: str
    change: AlarmChange
    state: AlarmState
    severity: Severity
    message: str
    by: str = ""
    why: str = ""


class Alarms:
    """A line's alarms. `kept` holds those that have ever stirred, and is changed in place."""

    def __init__(self, kept: list[Alarm], settings: Mapping[AlarmName, AlarmSettings]) -> None:
        self._kept = kept
        self._by_key = {alarm.key: alarm for alarm in kept}
        self._settings = settings
        self._described_at: dict[AlarmKey, float] = {}
        self.events: list[AlarmEvent] = []
        self.changes = 0

    def __iter__(self) -> Iterator[Alarm]:
        return iter(self._kept)

    def get(self, key: AlarmKey) -> Alarm:
        return self._by_key.get(key) or Alarm(key)

    def present(self, key: AlarmKey) -> bool:
        return key in self._by_key and self._by_key[key].present

    def severity(self, alarm: Alarm) -> Severity:
        chosen = self._settings.get(alarm.key.name, _DEFAULTS).severity
        return "critical" if alarm.urgent else chosen or KINDS[alarm.key.name].severity

    def report(
        self,
        key: AlarmKey,
        wrong: bool,
        describe: Callable[[], str],
        now: Now,
        at: float | None = None,
    ) -> None:
        """Says whether the condition holds. Delays run on the clock `at`, or the steady one."""
        alarm = self._by_key.get(key)
        if alarm is None:
            if not wrong:
                return
            alarm = self._keep(key)
        at = now.steady if at is None else at
        if wrong == alarm.present:
            alarm.changing_since = None
            if wrong and not 0 <= at - self._described_at.get(key, 0) < _RENEW_S:
                self._describe(alarm, describe(), at)
            return
        if alarm.changing_since is None or alarm.changing_since > at:
            alarm.changing_since = at
        if at - alarm.changing_since >= self._delay_s(key.name, wrong):
            if wrong:
                self._describe(alarm, describe(), at)
            self._flip(alarm, wrong, now)

    def state(self, key: AlarmKey, message: str, now: Now, *, urgent: bool = False) -> None:
        """As `report`, with a message that is renewed at once, or empty if all is well."""
        alarm = self.get(key)
        if message and urgent != alarm.urgent:
            alarm = self._keep(key)
            alarm.urgent, alarm.message = urgent, message
            if urgent:
                self._flip(alarm, True, now)
        self.report(key, bool(message), lambda: message, now)
        if message and alarm.present:
            self._describe(alarm, message, now.steady)

    def restart_delay(self, key: AlarmKey) -> None:
        if alarm := self._by_key.get(key):
            alarm.changing_since = None

    def silence(self, key: AlarmKey, now: Now) -> None:
        """Clears an alarm at once, because what it watches is not running."""
        if alarm := self._by_key.get(key):
            alarm.changing_since = None
            if alarm.present:
                self._flip(alarm, False, now)

    def forget_others(self, keys: Collection[AlarmKey], now: Now) -> None:
        for key in [key for key in self._by_key if key not in keys]:
            self.silence(key, now)
            self._kept.remove(self._by_key.pop(key))

    def command(self, command: Acknowledge, keys: Collection[AlarmKey], now: Now) -> str:
        """Acknowledges or shelves those of `keys` that the command names."""
        change: AlarmChange = "acknowledged"
        if isinstance(command, Shelve):
            change = "shelved" if command.duration_s else "unshelved"
        chosen = [
            key
            for key in keys
            if key.name == command.alarm
            and command.product in (None, key.product)
            and command.analyte in (None, key.analyte)
            and change in _TRANSITIONS[self.get(key).state]
        ]
        title = KINDS[command.alarm].title
        if not chosen:
            raise InputError(f'there is no alarm "{title}" to be {change}')
        for alarm in map(self._keep, chosen):
            if isinstance(command, Shelve):
                alarm.shelved_until = now.wall + command.duration_s
            self._apply(alarm, change, now, command.by, command.why)
        return f'The alarm "{title}" is {change}'

    def end_shelving(self, now: Now) -> None:
        for alarm in self._kept:
            if alarm.shelved_until is not None and now.wall >= alarm.shelved_until:
                self._apply(alarm, "unshelved", now)

    def _delay_s(self, name: AlarmName, raising: bool) -> float:
        chosen, kind = self._settings.get(name, _DEFAULTS), KINDS[name]
        if raising:
            return kind.delay_s if chosen.delay_s is None else chosen.delay_s
        return kind.clear_delay_s if chosen.clear_delay_s is None else chosen.clear_delay_s

    def _keep(self, key: AlarmKey) -> Alarm:
        if key not in self._by_key:
            self._by_key[key] = Alarm(key)
            self._kept.append(self._by_key[key])
        return self._by_key[key]

    def _describe(self, alarm: Alarm, message: str, at: float) -> None:
        self._described_at[alarm.key] = at
        if message != alarm.message:
            alarm.message = message
            self.changes += 1

    def _flip(self, alarm: Alarm, present: bool, now: Now) -> None:
        alarm.present, alarm.since, alarm.changing_since = present, now.wall, None
        self._apply(alarm, "raised" if present else "cleared", now)
        alarm.urgent &= present

    def _apply(
        self, alarm: Alarm, change: AlarmChange, now: Now, by: str = "", why: str = ""
    ) -> None:
        alarm.state = _TRANSITIONS[alarm.state][change]
        self.changes += 1
        severity = self.severity(alarm)
        self.events.append(
            AlarmEvent(now.wall, *alarm.key, change, alarm.state, severity, alarm.message, by, why)
        )
        if change == "unshelved":
            alarm.shelved_until = None
            if alarm.present:
                self._apply(alarm, "raised", now)
