"""From the database of release 0.1.0: evidence moves from models to their analytes' predictors."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.store.migrations.reshaping import NewColumn, Reshaper
from nirstream.store.migrations.samples_of_version_1 import gather_samples

Raw: TypeAlias = dict[str, Any]

# By model and analyte.
Predictors: TypeAlias = Mapping[tuple[str, str], str]


def to_version_2(tables: Reshaper) -> None:
    from nirstream.formats.model_file import decode_model  # it needs numba, which is slow to load

    predictors = {
        (row["id"], analyte): predictor
        for row in tables.rows("models")
        for analyte, predictor in decode_model(row["content"], row["id"]).predictors.items()
    }
    tables.put_table(
        "predictors",
        ({"model": m, "analyte": a, "predictor": p} for (m, a), p in predictors.items()),
    )
    for table in "reasons", "held_arrays", "taken_scans", "batches", "checks":
        tables.put_table(table, [])
    tables.put_table("activations", _activations(tables))
    tables.put_table("lines", (_line(row, predictors) for row in tables.rows("lines")))
    gather_samples(tables, predictors)
    tables.add_columns(
        "results",
        trust=NewColumn("TEXT NOT NULL", "'{}'"),
        product_sure=NewColumn("INTEGER NOT NULL", "1"),
        sample_key=NewColumn("TEXT NOT NULL", "''", "sample_id", sample_key),
        batch=NewColumn("TEXT NOT NULL", "''"),
        unlisted=NewColumn("TEXT NOT NULL", "''"),
        scans=NewColumn("INTEGER NOT NULL", "1"),
        standard=NewColumn("TEXT NOT NULL", "''"),
    )
    tables.add_columns("summaries", usable=NewColumn("INTEGER", "NULL"))
    tables.put_table("sample_scans", [])
    tables.put_table("awaited_spectra", [])
    tables.put_cache(
        "hours",
        """SELECT line, CAST(minute / 3600 AS INTEGER) * 3600, product, analyte,
            sum(count), sum(total), min(low), max(high), NULL FROM summaries GROUP BY 1, 2, 3, 4""",
    )
    tables.put_table("pauses", [])
    tables.put_table("addresses", [])
    tables.put_table("plc_writes", [])
    tables.put_table("model_data", [])


def _activations(tables: Reshaper) -> Iterator[Raw]:
    """The journal names a product as it was typed, and a rollback names no model."""
    used: dict[str, dict[str, list[str]]] = {}
    switches = "json_extract(command, '$.command') IN ('activate', 'rollback')"
    for entry in tables.rows("journal", switches):
        command, products = json.loads(entry["command"]), used.setdefault(entry["line"], {})
        product = command.get("product") or ""
        if command.get("by") != "configuration":
            typed = product.strip().casefold()
            named = (name for name in reversed(products) if typed in ("", name.casefold()))
            product = next(named, product)
        models = products.setdefault(product, [])
        models[:] = [*models, command["model"]] if "model" in command else models[:-1]
        if models:
            yield {
                "number": entry["number"],
                "line": entry["line"],
                "product": product,
                "model": models[-1],
            }


def _line(row: Raw, predictors: Predictors) -> Raw:
    state = json.loads(row["state"])
    monitor = state["monitor"]
    heard: Raw = next(reversed(state.pop("signals").values()), {})
    state["heard"] = {name: {"live": value, "since": [value]} for name, value in heard.items()}

    signals = monitor["signals"] = monitor.pop("conveyor", {})
    signals["belt"] = signals.pop("signal", None)
    signals["orders_by_topic"] = "product" in heard
    holder = "mqtt" if heard.get("maintenance") else "person"
    signals["maintenance"] = [holder] if signals.get("maintenance") else []
    monitor.get("feed", {}).pop("fingerprint", None)
    clock = monitor.get("clock", {})
    if clock.get("wrong"):
        clock["ahead_s"] = max(-clock.get("behind_s", 0), 0)

    standings: Raw = monitor.setdefault("standings", {})
    for product in monitor.get("products", {}).values():
        for name, analyte in product.get("analytes", {}).items():
            analyte["predictor"] = predictors.get((product.get("model"), name), "")
            for model, sigma in analyte.pop("adopted", {}).items():
                standings.setdefault(name, {})[predictors[model, name]] = {"adopted": sigma}
    return row | {"state": json.dumps(state).encode()}
