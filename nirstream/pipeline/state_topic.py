"""Telling whether a retained signal is news.

The broker sends its retained state at every subscription, with no time. It may be a change that
the daemon missed, or an old value that a later, unretained message has replaced. So each signal
remembers what the broker held last, and what has come live since.
"""

from typing import Literal, TypeAlias
from zlib import crc32

from nirstream.monitor.saved import Saved

Finding: TypeAlias = Literal["news", "confirmed", "stale", "unclear"]

_MOST_REMEMBERED = 50


class HeardSignal(Saved):
    """`live` is the latest value that counted, and `since` all that came after `retained` did.

    `unretained` says that its sender does not always retain it, and `lossy` that it comes at QoS 0.
    """

    live: str | bool | None = None
    retained: str | bool | None = None
    since: list[str | bool] = []
    unretained: bool = False
    lossy: bool = False

    def hear(self, value: str | bool, *, lossy: bool) -> bool:
        """True if it is a change."""
        changed, self.live, self.lossy = value != self.live, value, lossy
        if changed and value not in self.since:
            self.since = [*self.since[-_MOST_REMEMBERED:], value]
        return changed

    def hear_again(self, value: str | bool) -> Finding:
        before, since = self.retained, self.since
        self.retained, self.since = value, []
        if value == self.live:
            self.unretained &= value == before
            return "stale" if self.unretained else "confirmed"
        if value == before or value in since:
            self.unretained = True
            return "stale"
        if since:  # it was missed, but perhaps before those
            return "unclear"
        self.live, self.unretained = value, False
        return "news"

    def hear_unreadable(self, payload: bytes, *, retained: bool) -> bool:
        """False when the broker only repeats one that has been heard before."""
        checksum = str(crc32(payload))
        if retained:
            return self.hear_again(checksum) in ("news", "unclear")
        self.hear(checksum, lossy=False)
        return True
