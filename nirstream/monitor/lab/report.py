"""What one message, or one row of a file, says of a sample."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from math import inf
from typing import NamedTuple

from nirstream.monitor.lab.records import Sample, Statement

# A number that is further off than this share is another value, however few digits it has.
_MOST_ROUNDING = Decimal("0.02")


class Report(NamedTuple):
    """`units` are those that it states. It is `repeated` if the broker may have delivered it
    before. An `imported` row's file has the same id again `apart_s` away."""

    sample: Sample
    values: Mapping[str, float | None]
    units: Mapping[str, str] = {}
    repeated: bool = False
    imported: bool = False
    apart_s: float = inf

    @property
    def may_repeat(self) -> bool:
        return self.repeated or self.imported

    def restates(self, analyte: str, said: Iterable[Statement]) -> bool:
        """Whether its value of an analyte was said before. A file may have rounded it."""
        value = self.values[analyte]
        return any(
            earlier == value or (self.imported and is_rounded(value, earlier))
            for earlier in _values_of(analyte, said)
        )

    def agrees(self, said: list[Statement]) -> bool:
        """Whether they have an analyte in common, and it restates each such value."""
        shared = self._shared(said)
        return bool(shared) and all(self.restates(analyte, said) for analyte in shared)

    def agrees_in_part(self, said: list[Statement]) -> bool:
        return any(self.restates(analyte, said) for analyte in self._shared(said))

    def conflicts(self, said: list[Statement]) -> bool:
        return not all(self.restates(analyte, said) for analyte in self._shared(said))

    def _shared(self, said: list[Statement]) -> list[str]:
        given = (analyte for analyte, value in self.values.items() if value is not None)
        return [analyte for analyte in given if _values_of(analyte, said)]


def _values_of(analyte: str, said: Iterable[Statement]) -> list[float | None]:
    return [each.value for each in said if each.analyte.casefold() == analyte.casefold()]


def is_rounded(value: float | None, exact: float | None) -> bool:
    """To the decimals that it has, and at least one: 19.0 is 19.04, but not 19.4."""
    if value is None or exact is None:
        return False
    written = Decimal(str(float(value)))
    half_step = Decimal("0.5").scaleb(int(written.as_tuple().exponent))
    return abs(written - Decimal(str(exact))) <= min(half_step, _MOST_ROUNDING * abs(written))
