"""Detector counts: the sample, white and dark scans that instruments export side by side."""

import re
from typing import Literal, TypeAlias

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.labels import words
from nirstream.model.arrays import Floats

Role: TypeAlias = Literal["sample", "white", "dark"]

_SIGNAL = (
    r"signal|spectrum|scan|counts?|intensity|raw|data|values?|rad(?:iance)?|norm|dn|adc"
    r"|unitless|a ?u|#\d"
)
_ROLES: dict[Role, str] = {
    "dark": r"dark(?: ref(?:erence)?| current)?|black|dunkel|baseline 0 ?%.+",
    "white": r"white(?: ref(?:erence)?)?|ref(?:erence|erenz)?|background|baseline(?: 100 ?%.+)?",
    "sample": r"sample|probe|target|scope(?: corrected for dark)?|",
}
_LABELS = {
    role: re.compile(rf"(?:(?:{_SIGNAL}) )*(?:{form})(?: ?(?:{_SIGNAL}))*")
    for role, form in _ROLES.items()
}


def role_of(label: str) -> Role | None:
    """`Reference Signal (unitless)` is the white scan. `White bread` is none of them."""
    text = words(label)
    return next((role for role, form in _LABELS.items() if text and form.fullmatch(text)), None)


def are_counts(values: Floats) -> bool:
    """Whether most are too high for absorbance or a percentage."""
    return bool(np.count_nonzero(values > 150) > values.size / 2)


def reflectance_of(sample: Floats, white: Floats, dark: Floats | float) -> Floats:
    """(sample - dark) / (white - dark). It is NaN where white and dark are equal."""
    span = white - dark
    if np.count_nonzero(span > 0) <= len(span) / 2:
        raise InputError(
            "it holds raw counts, and its white reference is empty. Measure the reference, and "
            "export absorbance or reflectance"
        )
    return (sample - dark) / np.where(span == 0, np.nan, span)
