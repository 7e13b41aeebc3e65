"""What is known of the dark and white references of an instrument that sends counts."""

from typing import Literal

from nirstream.monitor.saved import Saved


class ReferenceState(Saved):
    """When each was measured, or None if there is none. `level` is the mean of white less dark.

    `doubt` says how they differ from the last that were trusted, if sharply. `trial` tells
    whether the white has been tried on a scan yet, and how that went.
    """

    dark_time: float | None = None
    white_time: float | None = None
    level: float | None = None
    doubt: str = ""
    trial: Literal["due", "passed", "failed"] = "passed"

    @property
    def times(self) -> dict[str, float]:
        both = {"dark": self.dark_time, "white": self.white_time}
        return {name: time for name, time in both.items() if time is not None}
