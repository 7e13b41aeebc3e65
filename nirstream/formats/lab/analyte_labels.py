"""Which analyte a header or a test's name stands for, and in which unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nirstream.errors import InputError
from nirstream.formats.tables.record import name_key
from nirstream.monitor.lab.analytes import LabAnalyte
from nirstream.monitor.lab.units import is_basis, is_known_unit, is_same_unit

_PARTS = re.compile(r"[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]|([^()\[\]]+)")
_WORD_END = re.compile(r"(?<=\S)(?=[\s_,/%(\[#]|$)")
_REPLICATE = re.compile(
    r"[\s_]*(?:\(?(?:#|(?P<word>rep(?:licate)?|det|dup|run))?[\s_.]*[1-9]\)?)(?=[\s_(\[%]|$)", re.I
)
_JOINER = re.compile(r"^[\s_,/]*(in[\s_]+)?((result|value)\b)?", re.I)


@dataclass(frozen=True)
class Label:
    """`name` is the analyte's name that `text` starts with, and `units` are what follows it.

    A label is `doubtful` if that is no known unit: `Fat (NIR)` may well be another quantity.
    """

    text: str
    analyte: LabAnalyte
    name: str
    units: tuple[str, ...]
    replicate: bool = False
    doubtful: bool = False


class AnalyteNames:
    def __init__(self, analytes: Sequence[LabAnalyte]) -> None:
        self.analytes = analytes
        self._by_key: dict[str, LabAnalyte] = {}
        for analyte in analytes:
            for name in (analyte.name, *analyte.lab_names):
                other = self._by_key.setdefault(name_key(name), analyte)
                if other.name != analyte.name:
                    raise InputError(f"{name} is a name of both {other.name} and {analyte.name}")

    def label(self, text: str) -> Label | None:
        """For `Fat`, `Fat (%)`, `% Fat`, `fat_pct`, `Fat in g/kg` or `Fat 2 [%]`; not `Fat SD`."""
        plain = f"{text[1:]} %" if text.startswith("%") and not self._knows(text) else text
        for end in reversed([match.start() for match in _WORD_END.finditer(plain[:200])]):
            if self._knows(plain[:end]):
                return self._read(text, plain[:end], plain[end:])
        return None

    def _knows(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def _read(self, text: str, name: str, rest: str) -> Label | None:
        analyte = self._by_key[name_key(name)]
        number = _REPLICATE.match(rest)
        # C18 1 is another fatty acid than C18.
        if number and (number["word"] or not name[-1].isdigit()):
            rest = rest[number.end() :]
        else:
            number = None
        rest = _JOINER.sub("", rest).strip()
        units = [rest] if is_known_unit(rest) and rest[0] not in "([" else stated_units(rest)
        if is_basis(rest) and analyte.unit.startswith("%"):
            units = [f"% {units[0]}"]
        unknown = [u for u in units if not (is_known_unit(u) or is_same_unit(u, analyte.unit))]
        another_name = unknown and rest[0] not in "([%" and not is_known_unit(units[0])
        if another_name or (len(rest) == 1 and rest.isalpha()):  # C is no Celsius in Vitamin C
            return None
        # A lab's own name may have a unit in it.
        units += filter(is_known_unit, stated_units(name)[1:])
        return Label(text, analyte, name_key(name), tuple(units), bool(number), bool(unknown))


def stated_units(text: str) -> list[str]:
    """The parts of `(%) [g/kg]`. Those of `(%) DM` are one unit."""
    parts = [part for inside, bare in _PARTS.findall(text) if (part := (inside or bare).strip())]
    whole = " ".join(parts)
    return [whole] if is_known_unit(whole) else [part for part in parts if part != "-"]
