"""Numbers as people read them."""

import math


def figure(value: float, digits: int = 3) -> str:
    """As the format `g`, but 42720 and 0.00002 are written out, and the unknown is a dash."""
    text = padded_figure(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def signed_figure(value: float, digits: int = 3) -> str:
    return f"+{figure(value, digits)}" if value >= 0 else figure(value, digits)


def padded_figure(value: float, digits: int = 3) -> str:
    """For tables: at least `digits` significant digits, so 1.50 and not 1.5."""
    if not math.isfinite(value):
        return "-"
    if abs(value) < 1e-12:  # what rounding leaves of nothing
        return "0"
    if abs(value) >= 1e12:
        return f"{value:.{digits}g}"
    return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
