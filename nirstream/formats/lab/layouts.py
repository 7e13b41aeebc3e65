"""Where each analyte's results stand: in a column of its own, or in the rows that name its test."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from nirstream.errors import InputError
from nirstream.formats.lab import vocabulary as words
from nirstream.formats.lab.analyte_labels import AnalyteNames, Label, stated_units
from nirstream.formats.lab.vocabulary import named, word_key
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, name_key, some
from nirstream.monitor.lab.units import is_convertible, is_same_unit


@dataclass(frozen=True)
class Series:
    """The results under one label: the cells of the column `header` at `indices`."""

    label: Label
    header: str
    indices: Sequence[int]
    units: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """`by_result` is one row a result. `left_out` has numbers but no analyte."""

    series: Sequence[Series]
    left_out: Sequence[str]
    by_result: bool


def find_series(table: Table, names: AnalyteNames, taken: Collection[str | None]) -> Layout:
    """`taken` are the columns that describe the samples."""
    headers = [header for header in table.columns if header not in taken]
    if labels := _believable(filter(None, map(names.label, headers))):
        return _by_sample(table, labels, headers)
    wanted = some(analyte.name for analyte in names.analytes)
    advice = "Give the lab's own names as the analytes' lab_names"
    values = _value_columns(table, headers)
    tests = _test_columns(table, names, [header for header in headers if header not in values])
    if not (values and tests):
        raise InputError(
            f"{table.source} has no column for {wanted}, only {some(table.columns, 20)}. {advice}. "
            "With one row a result, name the columns Test and Result"
        )
    layout = _by_result(table, names, tests, values)
    if not layout.series:
        found = some(filter(None, dict.fromkeys(table.columns[tests[0]])), 20) or "blanks"
        raise InputError(f"{table.source} has no test for {wanted}, only {found}. {advice}")
    return layout


def _believable(found: Iterable[Label]) -> list[Label]:
    """`Fat (% DM)` and `Fat (NIR)` yield to `Fat (%)`. A lone `Omega 3` is no replicate."""
    by_analyte = defaultdict(list)
    for label in found:
        by_analyte[label.analyte.name].append(label)
    kept = []
    for labels in by_analyte.values():
        replicates = [label for label in labels if label.replicate]
        numbered = len(replicates) > 1 and any("1" in label.text for label in replicates)
        candidates = [label for label in labels if numbered or not label.replicate]
        kept += [label for label in candidates if _fits(label)] or candidates
    return kept


def _fits(label: Label) -> bool:
    return not label.doubtful and all(is_convertible(u, label.analyte.unit) for u in label.units)


def _by_sample(table: Table, labels: list[Label], headers: list[str]) -> Layout:
    by_name = defaultdict(list)
    for label in labels:
        by_name[label.name].append(label)
    chosen = [label for rivals in by_name.values() for label in _plainest(table, rivals)]
    series = [Series(label, label.text, range(len(table)), label.units) for label in chosen]
    used = {label.text for label in chosen}
    used.update(named(words.REPLICATE, headers), named(words.REVISION, headers))
    others = [h for h in headers if h not in used and _has_numbers(table.columns[h])]
    return Layout(series, others, by_result=False)


def _plainest(table: Table, rivals: list[Label]) -> list[Label]:
    """One column, or numbered replicates. `Fat` beside `Fat 1` and `Fat 2` is their mean."""

    def rank(label: Label) -> tuple[bool, bool, bool]:
        converted = not all(is_same_unit(unit, label.analyte.unit) for unit in label.units)
        return label.replicate, bool(label.units), converted

    best = min(rivals, key=rank)
    if best.replicate:
        return rivals
    if len(equals := [label.text for label in rivals if rank(label) == rank(best)]) > 1:
        name = best.analyte.name
        raise InputError(
            f"{table.source}: the columns {some(map(repr, equals))} could each be {name}. "
            f"Rename one or, to average them, name them {name} 1 and {name} 2"
        )
    return [best]


def _value_columns(table: Table, headers: list[str]) -> list[str]:
    """A `Result` may hold only pass and fail, beside a `Value`."""
    tiers = [named(pattern, headers) for pattern in words.VALUE]
    for tier in tiers:
        if found := [header for header in tier if _has_numbers(table.columns[header])]:
            if len(found) > 1 and tier is not tiers[-1]:
                raise InputError(
                    f"{table.source}: the columns {some(map(repr, found))} could each hold the "
                    "results. Rename one"
                )
            return found
    return next(filter(None, tiers), [])


def _test_columns(table: Table, names: AnalyteNames, headers: list[str]) -> list[str]:
    """From the finest to the broadest: component, test, method."""

    def names_analyte(header: str) -> bool:
        return any(map(names.label, set(table.columns[header])))

    tests = [header for pattern in words.TEST for header in named(pattern, headers)]
    # LabWare and SampleManager call the component `Name`, and put it after its analysis.
    first = min(map(headers.index, tests), default=len(headers))
    tests[:0] = [header for header in headers[first:] if word_key(header) == "name"]
    if not any(map(names_analyte, tests)):
        tests[:0] = [header for header in headers if names_analyte(header)][:1]
    return tests


def _by_result(table: Table, names: AnalyteNames, tests: list[str], values: list[str]) -> Layout:
    rows: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, test in enumerate(zip(*(table.columns[header] for header in tests), strict=True)):
        rows[test].append(index)
    labels = _test_labels(rows, names)
    numeric = [
        test
        for test, indices in rows.items()
        if any(_has_numbers(table.columns[header][i] for i in indices) for header in values)
    ]
    _check_components(table, tests, {test: labels[test] for test in numeric if test in labels})
    by_label: dict[Label, list[int]] = defaultdict(list)
    for test, label in labels.items():
        by_label[label] += rows[test]
    series = [
        Series(label, header, sorted(indices), (*label.units, *stated_units(header)[1:]))
        for label, indices in by_label.items()
        for header in values
    ]
    left_out = (" ".join(dict.fromkeys(test)).strip() for test in numeric if test not in labels)
    return Layout(series, [test or "results with no test" for test in left_out], by_result=True)


def _test_labels(
    tests: Collection[tuple[str, ...]], names: AnalyteNames
) -> dict[tuple[str, ...], Label]:
    """A test that names an analyte in more columns wins: of the analysis FAT, the component Fat."""
    found = {test: [label for cell in test if (label := names.label(cell))] for test in tests}
    believable = set(_believable({labels[0]: None for labels in found.values() if labels}))
    found = {test: labels for test, labels in found.items() if labels and labels[0] in believable}
    votes = {
        test: sum(label.analyte is labels[0].analyte for label in labels)
        for test, labels in found.items()
    }
    most: dict[str, int] = defaultdict(int)
    for test, labels in found.items():
        most[labels[0].analyte.name] = max(most[labels[0].analyte.name], votes[test])
    return {
        test: labels[0]
        for test, labels in found.items()
        if votes[test] == most[labels[0].analyte.name]
    }


def _check_components(
    table: Table, columns: list[str], labels: dict[tuple[str, ...], Label]
) -> None:
    """Where only the test has the analyte's name, it must have no other component with numbers."""
    first: dict[str, tuple[str, ...]] = {}
    for test, label in labels.items():
        finer = test[: test.index(label.text)]
        other = first.setdefault(label.name, finer)
        for column, one, another in zip(columns, other, finer, strict=False):
            if name_key(one) != name_key(another):
                raise InputError(
                    f"{table.source}: {label.text} has both {one!r} and {another!r} in column "
                    f"{column}. Add the one that is {label.analyte.name} to its lab_names"
                )


def _has_numbers(cells: Iterable[str]) -> bool:
    return any(read_number(cell.partition(" ")[0]) for cell in cells if cell)
