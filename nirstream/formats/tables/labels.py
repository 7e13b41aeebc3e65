"""What a label says: that a column is an axis, its unit, or the quantity that was measured."""

import re
import unicodedata
from typing import Literal, TypeAlias

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.model.quantity import Quantity

# A `ratio` is reflectance or transmittance, by a label that does not say whether in percent.
Stated: TypeAlias = Quantity | Literal["ratio"]

_UNITS = {
    "nm": r"nm|nanomet(?:er|re)s?",
    "cm-1": r"cm ?\^?[(.{]?-?1[)}]?|1 ?/ ?cm",
    "um": r"[uμ]m|micromet(?:er|re)s?|microns?",
}
AXIS_UNIT = "|".join(_UNITS.values())

_AXIS_WORD = (
    r"wave ?(?:length|number)?s?|wv?l|wn|lambda|λ|wellen(?:länge|laenge|zahl)"
    r"|(?:longueur|nombre) d.onde|(?:longitud|número) de onda|波[长長数]"
)
_AXIS = re.compile(rf"(?:{_AXIS_WORD})(?:\W*(?:in )?(?:{AXIS_UNIT}))?|(?:x\W+)?(?:{AXIS_UNIT})")

_ABSORBANCE = r"absorban[cz]\w*|absorption|ex[tc]in[ck]tion|log(?:10)? ?\(?1 ?/ ?[rt]\)?"
_RATIO = r"refle[ckx]t?(?:an[cz]\w*|ion|ivity)?|transmi(?:t+an[cz]\w*|s+i[oó]n)|transflectance"
_SHORT_ABSORBANCE = r"abs|a ?u|od"
_SHORT_RATIO = r"% ?[rt]r?|[rt] ?%|refl|trans"
_FILLER = r"%|percent|unitless|units?|a ?u|fraction|relative|diffuse|value|spectrum|1 0|0-1"
_ONLY_QUANTITY = re.compile(
    rf"(?:(?:{_ABSORBANCE}|{_RATIO}|{_SHORT_ABSORBANCE}|{_SHORT_RATIO}|{_FILLER}|#\d) ?)++"
)
_LETTER = re.compile(r"[^\W\d]")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|summe|mittelwert):?", re.IGNORECASE)


def words(label: str) -> str:
    """In lower case, with single spaces in place of brackets and other punctuation."""
    plain = unicodedata.normalize("NFKC", label[:200]).casefold().replace("\N{MINUS SIGN}", "-")
    return " ".join(re.sub(r"""[\[\](){}_.,:;="']""", " ", plain).split())


def names_axis(label: str) -> bool:
    """`Wavelength (nm)`, `wavenumber` and `cm-1` do. `Wavelength:` starts a line of details."""
    if label.endswith(":") or not _LETTER.search(label):
        return False
    return bool(_AXIS.fullmatch(words(label).lstrip("#% ")))


def axis_unit(label: str) -> str:
    """nm, cm-1 or um, if the label has one."""
    text = words(label)
    found = (unit for unit, form in _UNITS.items() if _has_word(form, text))
    return next(found, "")


def stated_quantity(label: str) -> Stated | None:
    """The quantity that a label mentions, in a word or a usual abbreviation."""
    text = words(label)
    if _has_word(_ABSORBANCE, text):
        return "absorbance"
    ratio = _has_word(f"{_RATIO}|{_SHORT_RATIO}", text)
    if ratio or text in ("r", "t"):
        return "reflectance_percent" if "%" in text or "percent" in text else "ratio"
    # Beside another word, a.u. is as likely to mean arbitrary units.
    return "absorbance" if _has_word("abs", text) or text in ("a", "au", "od") else None


def is_only_quantity(label: str) -> bool:
    """`Reflectance [%]` is. `W17 reflectance` also names a sample, and so may a lone `A`."""
    return bool(stated_quantity(label) and _ONLY_QUANTITY.fullmatch(words(label)))


def is_summary(label: str) -> bool:
    """Whether it starts a row that a spreadsheet's user added below the data."""
    return bool(_SUMMARY.fullmatch(label))


def settle(stated: Stated | None, spectra: Floats) -> Quantity | None:
    """A ratio is taken to be in percent if its median is above 1.5."""
    if stated != "ratio":
        return stated
    above = np.count_nonzero(spectra > 1.5) > np.count_nonzero(spectra <= 1.5)
    return "reflectance_percent" if above else "reflectance"


def _has_word(form: str, text: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d])(?:{form})(?![^\W\d])", text))
