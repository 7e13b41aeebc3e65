"""How long a line's messages can have waited at the broker, which MQTT does not say.

The subscriber keeps sending itself an echo: whatever comes after an echo was published after the
echo was. Some brokers let new messages overtake the queue of a resumed session, though. So before
it resumes, it puts a marker at the end of that queue, and no later echo counts until that is back.
"""

import secrets
from math import inf

from nirstream.service.clock import steady

_RUN = secrets.token_hex(4).encode()

# Without an echo for this long, the broker withholds it: a backlog would have come faster.
_OVERDUE_S = 30.0
_BACKLOG_RATE = 200

# A full queue drops the marker. Then the queue counts as empty after a spell of this length that
# is all but silent, or after a longer one in which the daemon never had to stop reading.
_SILENT_S, _SILENT_MESSAGES = 1.5, 2
_KEEPING_UP_S = 30.0


class BacklogClock:
    """Whatever is read now reached the broker no earlier than `not_before`, on the steady clock."""

    def __init__(self) -> None:
        self.not_before, self.draining = -inf, False
        self._marker, self._marked_at = b"", -inf
        self._heard_at = self._paused_at = steady()
        self._latest, self._messages = -inf, 0

    @property
    def withheld(self) -> bool:
        waited_s = steady() - self._heard_at
        return waited_s > _OVERDUE_S and self._messages < waited_s * _BACKLOG_RATE

    def echo(self) -> bytes:
        return b"%s %r" % (_RUN, steady())

    def marker(self) -> bytes:
        self._marker = self.echo()
        return self._marker

    def connected(self, *, resumed: bool) -> None:
        self.draining, self._marked_at = resumed, steady()
        if not resumed:
            self.not_before = steady()
        self.paused()

    def paused(self) -> None:
        """Nothing has been read for a while, and so no echo could come."""
        self._heard_at = self._paused_at = steady()
        self._messages = 0

    def count_message(self, *, pausing: bool) -> None:
        self._messages += 1
        if pausing:
            self._paused_at = steady()

    def hear(self, payload: bytes) -> None:
        run, _, text = payload.partition(b" ")
        if not (run == _RUN and len(text) < 30 and text.replace(b".", b"", 1).isdigit()):
            return
        now = steady()
        sent = min(float(text), now)
        silent = now - self._heard_at >= _SILENT_S and self._messages <= _SILENT_MESSAGES
        keeping_up = now - self._paused_at >= _KEEPING_UP_S
        if payload == self._marker or (sent >= self._marked_at and (silent or keeping_up)):
            self.draining = False
        self._heard_at, self._messages, self._latest = now, 0, max(self._latest, sent)
        if not self.draining:
            self.not_before = max(self.not_before, self._latest)
        elif sent < self._marked_at:  # it waited in the queue itself
            self.not_before = max(self.not_before, sent)
