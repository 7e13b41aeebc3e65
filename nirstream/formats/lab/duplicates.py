"""One value from a sample's determinations of an analyte.

They are averaged if they can be duplicates: of the latest revision, from one place, by one method,
and close together. A mean of 11.5 and 115 would be wrong, and look like neither.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from statistics import median

from nirstream.errors import InputError
from nirstream.formats.lab.results import Determination
from nirstream.formats.lab.vocabulary import ORIGIN, REVISION, TEST, named
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, name_key, some

# With this many duplicates a file shows how well its lab repeats. For normal errors, 15 times the
# median difference is 10 standard deviations.
_ENOUGH = 10
_TIMES_USUAL = 15
# Shares of the larger value: the most that fewer duplicates may differ by, and what any may.
_MOST = 0.15
_HARMLESS = 0.01


def settle(
    table: Table, groups: Sequence[Sequence[Determination]]
) -> tuple[list[float], list[str]]:
    """A value for each group of one analyte's results, and notes on what that took."""
    name, notes = groups[0][0].analyte, []
    revisions = [table.columns[header] for header in named(REVISION, table.columns)]
    usable = [_usable(group) for group in groups]
    latest = [_latest(group, revisions[0]) for group in usable] if revisions else usable
    for before, after, why in ((groups, usable, "in another unit"), (usable, latest, "revised")):
        dropped = (r for a, b in zip(before, after, strict=True) if a != b for r in set(a) - set(b))
        if rows := _rows(table, dropped):
            notes.append(f"{table.source}: left out {name} that is {why}: row {rows}")
    if duplicates := [group for group in latest if len(group) > 1]:
        origins = [header for kind in (ORIGIN, *TEST) for header in named(kind, table.columns)]
        for group in filter(_spread, duplicates):
            _check_origin(table, group, origins)
        _check_spreads(table, duplicates)
        widest = max(duplicates, key=_spread)
        samples = f"{len(duplicates):,} samples" if len(duplicates) > 1 else "1 sample"
        notes.append(
            f"{table.source}: averaged the determinations of {name} for {samples}. "
            f"They differ by up to {_spread(widest):g}, in row {_rows(table, widest)}"
        )
    return [typed_mean([result.value for result in group]) for group in latest], notes


def _usable(group: Sequence[Determination]) -> Sequence[Determination]:
    """A lab may report on dry matter as well as in the model's unit, but not in its place."""
    if usable := [result for result in group if not result.problem]:
        return usable
    raise InputError(group[0].problem)


def _latest(group: Sequence[Determination], revisions: Sequence[str]) -> Sequence[Determination]:
    numbers = [n[0] if (n := read_number(revisions[r.position])) else 0 for r in group]
    last = max(numbers)
    return [result for result, number in zip(group, numbers, strict=True) if number == last]


def _check_origin(table: Table, group: Sequence[Determination], headers: Sequence[str]) -> None:
    """Two lines may use one id, and one of two methods may be the NIR's own result."""
    for header in headers:
        cells = [table.columns[header][result.position] for result in group]
        if cells == [result.label for result in group]:  # each is a name of the analyte
            continue
        if len(kinds := {name_key(cell): cell for cell in cells if cell}) > 1:
            raise InputError(
                f"{table.source}, row {_rows(table, group)}: one sample's {group[0].analyte} has "
                f"the {header} {' and '.join(kinds.values())}, so these are no duplicates. "
                "Pick one with --rows, or give each sample its own id"
            )


def _check_spreads(table: Table, duplicates: Sequence[Sequence[Determination]]) -> None:
    # Rounding alone parts two values by a step of their last digit.
    step = min(map(_last_digit, {result.value for group in duplicates for result in group}))
    usual = max(median(map(_spread, duplicates)), step)
    for group in duplicates:
        size = max(abs(result.value) for result in group)
        limit = max(_MOST * size, 2.5 * step)
        if len(duplicates) >= _ENOUGH:
            # Where most of them differ widely they are no duplicates, but samples that share an id.
            shown = _TIMES_USUAL * usual if usual <= limit else limit
            limit = max(shown, _HARMLESS * size)
        if _spread(group) > limit:
            raise InputError(
                f"{table.source}, row {_rows(table, group)}: one sample's {group[0].analyte} is "
                f"{some(f'{result.value:g}' for result in group)}, too far apart for duplicates. "
                "Correct a typing error, remove one, or give each sample its own id"
            )


def _last_digit(value: float) -> float:
    return 10.0 ** min(int(Decimal(str(value)).normalize().as_tuple().exponent), 0)


def _spread(group: Sequence[Determination]) -> float:
    values = [result.value for result in group]
    return max(values) - min(values)


def typed_mean(values: Sequence[float]) -> float:
    """In decimals, so that it is the number that a person would have typed, in any order."""
    if len(values) == 1:
        return values[0]
    return float(sum(Decimal(str(value)) for value in values) / len(values))


def _rows(table: Table, results: Iterable[Determination]) -> str:
    return some(sorted({int(table.rows[result.position]) for result in results}))
