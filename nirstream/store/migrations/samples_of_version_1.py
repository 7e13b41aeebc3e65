"""Version 1 knew lab values but no samples. They are gathered from the values, and their history
from the journal. Every value keeps its number and its pair, so no statistic changes."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.store.migrations.reshaping import Reshaper

Row: TypeAlias = dict[str, Any]


def gather_samples(tables: Reshaper, predictors: Mapping[tuple[str, str], str]) -> None:
    marks = {
        (row["line"], sample_key(row["sample_id"]), row["time"]): row
        for row in tables.rows("samples")
    }
    values = list(tables.rows("lab_values", "TRUE ORDER BY number"))
    samples = _samples(values)
    statements, changes = _history(tables, values)
    for value in values:
        value["predictor"] = predictors.get((value["model"], value["analyte"]), "")
        value["until"] = value["sampled_at"]
        value.setdefault("route", "person")
        for gone in "time", "imported", "unsettled":
            del value[gone]
    tables.put_table("marks", (row | {"key": key} for (_, key, _), row in marks.items()))
    tables.put_table("samples", samples)
    tables.put_table("lab_values", values)
    tables.put_table("lab_statements", statements)
    tables.put_table("lab_changes", changes)


def _samples(values: list[Row]) -> list[Row]:
    """Those with one id and sampling time are of one sample, which each is given as `sample`."""
    samples: list[Row] = []
    latest: dict[tuple[str, str, float | None], tuple[Row, set[str]]] = {}
    for value in values:
        place = value["line"], value["sample_id"], value["sampled_at"]
        if place not in latest or value["analyte"] in latest[place][1]:
            sample = {name: value[name] for name in ("line", "sample_id", "received", "sampled_at")}
            samples.append(sample)
            latest[place] = sample, set()
            sample |= {
                "number": len(samples),
                "key": sample_key(value["sample_id"]),
                "precision_s": 0,
                "until": value["sampled_at"],
                "near": value["sampled_at"] or value["received"],
                "question": "",
            }
        sample, analytes = latest[place]
        analytes.add(value["analyte"])
        sample["time"] = sample.get("time") or value["time"]
        sample["revision"] = max(sample.get("revision") or 0, value["revision"] or 0) or None
        sample["unsettled"] = sample.get("unsettled") or value["unsettled"]
        value["sample"] = sample["number"]
    return samples


def _history(tables: Reshaper, values: list[Row]) -> tuple[list[Row], list[Row]]:
    """What was said of each value, and how that changed it. Each is given its `route`."""
    statements: dict[tuple[object, ...], Row] = {}
    changes, stood = [], dict[int, float | None]()
    for entry, command, given, value, amount in _reports(tables, values):
        route = command.get("by") if command.get("by") in ("mqtt", "http") else "person"
        route, time = "file" if command.get("imported") else route, given.get("time")
        statement = {name: value[name] for name in ("line", "sample", "analyte")} | {
            "key": sample_key(value["sample_id"]),
            "time": time,
            "precision_s": 60 if route == "file" and time and time % 60 == 0 else 0,
            "value": amount,
        }
        repeat = tuple(statement.values()) in statements
        statements[tuple(statement.values())] = statement
        outranked = (given.get("revision") or 0) < (value["revision"] or 0) and amount != value[
            "value"
        ]
        old = stood.setdefault(value["number"], amount)
        if old != amount and not outranked and not (repeat and route == "file"):
            stood[value["number"]] = amount
            value["corrected"] = value.get("corrected") or route == "person"
            changes.append(_change(entry, command, value, old, amount))
        if amount == value["value"]:
            value["route"] = route
    return list(statements.values()), changes


def _reports(tables: Reshaper, values: list[Row]) -> Iterator[tuple[Row, Row, Row, Row, Any]]:
    """Each value in the journal: its entry, command and sample, the row it went to, its amount."""
    by_time, by_id = {}, defaultdict(list)
    for value in values:
        name = value["line"], value["sample_id"], value["analyte"].casefold()
        by_time[*name, value["time"]] = value
        by_id[name].append(value)
    for entry in tables.rows("journal", "json_extract(command, '$.command') = 'lab'"):
        command = json.loads(entry["command"])
        for given in command["samples"]:
            for analyte, amount in given["values"].items():
                name = entry["line"], given.get("sample_id", ""), analyte.strip().casefold()
                known = bisect_right(by_id[name], entry["time"], key=lambda row: row["received"])
                if given.get("time") and (row := by_time.get((*name, given["time"]))):
                    yield entry, command, given, row, amount
                elif known:
                    yield entry, command, given, by_id[name][known - 1], amount


def _change(entry: Row, command: Row, value: Row, old: float | None, new: float | None) -> Row:
    sample = f"sample {value['sample_id']!r}" if value["sample_id"] else "a sample"
    was = "none" if old is None else f"{old:g}"
    step = (
        f"{was} of {sample} was withdrawn" if new is None else f"{new:g} replaced {was} of {sample}"
    )
    return {name: value[name] for name in ("line", "sample", "analyte", "sampled_at")} | {
        "time": entry["time"],
        "text": f"{value['analyte']} {step}",
        "old": old,
        "was_sampled_at": value["sampled_at"],
        "by": command.get("by", ""),
        "why": command.get("why", ""),
        "user": "",
    }
