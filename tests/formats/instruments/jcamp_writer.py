"""A JCAMP-DX encoder that follows the standard, and shares nothing with the decoder."""

from itertools import groupby, pairwise

FORMS = ["AFFN", "PAC", "SQZ", "SQZ DUP", "DIF", "DIF DUP"]


def squeezed(number, zero="@", positive="A", negative="a"):
    first, *rest = str(abs(number))
    start = negative if number < 0 else positive
    return (chr(ord(start) + int(first) - 1) if number else zero) + "".join(rest)


def with_counts(tokens):
    for token, run in groupby(tokens):
        yield token
        if (count := len(list(run))) > 1:
            yield "STUVWXYZs"[int(str(count)[0]) - 1] + str(count)[1:]


def line(position, values, form, gap):
    if form == "AFFN":
        return " ".join(map(str, [position, *values]))
    if form == "PAC":
        return str(position) + "".join(f"{value:+}" for value in values)
    tokens = [squeezed(value) for value in values]
    if "DIF" in form:
        tokens[1:] = [squeezed(b - a, "%", "J", "j") for a, b in pairwise(values)]
    return gap.join([str(position), *(with_counts(tokens) if "DUP" in form else tokens)])


def table(values, form, per_line=10, first=1100, step=2, gap=""):
    """In the difference forms each line starts with the last value of the one before."""
    overlap = "DIF" in form
    starts = list(range(0, len(values) - overlap, per_line))
    parts = [(start, values[start : start + per_line + overlap]) for start in starts]
    if overlap:
        parts.append((len(values) - 1, values[-1:]))
    return "\n".join(line(first + step * start, part, form, gap) for start, part in parts)


def block(values, form="AFFN", first=1100, step=2, per_line=10, gap="", **labels):
    records = {
        "TITLE": "W17",
        "JCAMP-DX": "4.24",
        "XUNITS": "NANOMETERS",
        "YUNITS": "ABSORBANCE",
        "FIRSTX": first,
        "LASTX": first + step * (len(values) - 1),
        "NPOINTS": len(values),
        "YFACTOR": 1,
        "XYDATA": "(X++(Y..Y))\n" + table(values, form, per_line, first, step, gap),
    } | labels
    text = "".join(f"##{label}={value}\n" for label, value in records.items() if value is not None)
    return text + "##END=\n"
