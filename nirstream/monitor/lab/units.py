"""A lab's units: which are one, and which convert with certainty.

A bare %, ‰ or ppm is by mass, of the sample as it is. Nothing converts between mass and volume, or
between the sample and its dry matter: that takes another measurement.
"""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from nirstream.errors import InputError

# Everything is spelled as `_spelling` leaves it.
_BY_MASS = "(ww|mm|gg|w|m|ma|wt|wtwt|(by)?(weight|mass)|masse|massen|gew|pp)"
_BY_VOLUME = "(vv|v|(by)?vol(ume)?|volvol)"
# By what they measure, then by size.
_UNITS = {
    "mass fraction": {
        "1": "gg|kgkg",
        "1e-2": f"%|%{_BY_MASS}|{_BY_MASS}%|g100g",
        "1e-3": "‰|gkg|mgg|kgt",
        "1e-5": "mg100g",
        "1e-6": f"ppm{_BY_MASS}?|{_BY_MASS}ppm|mgkg|ugg|gt",
        "1e-8": "ug100g",
        "1e-9": f"ppb{_BY_MASS}?|ugkg|ngg",
    },
    "volume fraction": {
        "1e-2": f"%{_BY_VOLUME}|{_BY_VOLUME}%|ml100ml|%?abv",
        "1e-3": "mll",
        "1e-6": f"ppm{_BY_VOLUME}|ull",
    },
    "mass by volume": {
        "1e3": "gcm3|gcc|gml|kgl|kgdm3|tm3",
        "1e1": "g100ml|gdl|kghl|%[wm]v",
        "1": "gl|gdm3|kgm3|mgml",
        "1e-2": "mg100ml|mgdl",
        "1e-3": "mgl|ugml|gm3",
        "1e-6": "ugl|ngml",
    },
    "amount by volume": {"1": "moll", "1e-3": "mmoll|molm3", "1e-6": "umoll"},
    "energy by mass": {"1e3": "mjkg|kjg", "1e1": "kj100g", "1": "kjkg|jg"},
    "pressure": {"1e5": "bar", "6894.757293168": "psi", "1e3": "kpa", "1e2": "hpa|mbar", "1": "pa"},
    "viscosity": {"1": "pas", "1e-3": "mpas|cp"},
    "kinematic viscosity": {"1": "mm2s|cst"},
    "Celsius": {"1": "°?c"},
    "Fahrenheit": {"1": "°?f"},
    "Brix": {"1": "[°%]?(brix|bx)"},
}
_AS_IS = "as(is|received|fed)|ar|wb|wet(basis|weight)?|f[mw]|os|ofsample|telquel|brut"
_DRY = "(in|of|on|i|ider|inder|sur)?(d[mbsw]|dmb|dry(matter|basis|weight|solids)?|t[smr]|ms|sec)"
_BASIS = f"(?:(?:{_AS_IS})*|(?P<dry>(?:{_DRY})+))"
_FORMS = [
    (re.compile(f"(?:{spellings}){_BASIS}"), measure, Decimal(size))
    for measure, sizes in _UNITS.items()
    for size, spellings in sizes.items()
]
_NO_UNIT = {"", "none", "na", "unitless"}


class _Unit(NamedTuple):
    measure: str
    dry: bool
    size: Decimal


def convert_unit(value: float, stated: str, wanted: str) -> float:
    """A value in the `stated` unit, in the `wanted` one. If either is empty, it stays as it is."""
    have, want = _unit(stated), _unit(wanted)
    if have is None or want is None or have == want:
        return value
    if not is_convertible(stated, wanted):
        raise InputError(f"{stated[:40]} is another unit than {wanted}, with no certain conversion")
    return float(Decimal(str(value)) * have.size / want.size)  # 115 g/kg is exactly 11.5%


def is_unit(text: str) -> bool:
    """An empty cell, `-` and `none` state none."""
    return _unit(text) is not None


def is_same_unit(one: str, other: str) -> bool:
    return _unit(one) == _unit(other)


def is_convertible(stated: str, wanted: str) -> bool:
    have, want = _unit(stated), _unit(wanted)
    return have is None or want is None or (have.measure, have.dry) == (want.measure, want.dry)


def is_basis(text: str) -> bool:
    """`as is` and `dry matter` say what a unit refers to."""
    return bool(re.fullmatch(f"{_AS_IS}|{_DRY}", _spelling(text)))


def is_known_unit(text: str) -> bool:
    return (unit := _unit(text)) is not None and unit.measure in _UNITS


@lru_cache(maxsize=256)
def _unit(text: str) -> _Unit | None:
    """One that is not known is a measure of its own, so it equals only itself."""
    if (spelling := _spelling(text)) in _NO_UNIT:
        return None
    for form, measure, size in _FORMS:
        if match := form.fullmatch(spelling[:40]):
            return _Unit(measure, bool(match["dry"]), size)
    return _Unit(f"in {spelling}", False, Decimal(1))


def _spelling(text: str) -> str:
    """What `mg/kg`, `MG_PER_KG` and `mg kg⁻¹` share."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    text = re.sub(r"per ?cent|pct|prozent", "%", text.replace("_", " ").replace("μ", "u"))
    text = re.sub(r"\bdeg(rees?)?", "°", text)
    return re.sub(r"\bper\b|(?<=[gl])\^?[-\u2212]1\b|[-\u2212\s/.,·⋅*^()\[\]]", "", text)
