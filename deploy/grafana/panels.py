"""The kinds of panel and variable that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import DataSourceRef

DATASOURCE = DataSourceRef("prometheus", "${datasource}")

# Each value's text and colour.
Meanings = Mapping[int, tuple[str, str]]
# Each legend's query.
Queries = Mapping[str, str]


def variable(name: str, series: str, *, multi: bool = True) -> dashboard.QueryVariable:
    built = (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    if multi:
        built.multi(True).include_all(True).current(model.VariableOption(True, "All", "$__all"))
    return built


def trend(
    title: str,
    description: str,
    unit: str,
    queries: Queries,
    limits: Queries | None = None,
    width: int = 12,
) -> timeseries.Panel:
    """`limits` are drawn as dashed red lines."""
    every = {**queries, **(limits or {})}
    panel = (
        _panel(timeseries.Panel(), title, description, unit, every, width, 8)
        .legend(
            common.VizLegendOptions().show_legend(True).display_mode("list").placement("bottom")
        )
        .tooltip(common.VizTooltipOptions().mode("multi").sort("none"))
        .color_scheme(dashboard.FieldColor().mode("palette-classic"))
        .show_points("never")
    )
    for ref_id in ascii_uppercase[len(queries) : len(every)]:
        restyle(panel, ref_id, "red", lineStyle={"fill": "dash", "dash": [10, 10]})
    return panel


def restyle(panel: timeseries.Panel, ref_id: str, colour: str, **custom: object) -> None:
    properties = {"color": {"mode": "fixed", "fixedColor": colour}}
    properties |= {f"custom.{key}": value for key, value in custom.items()}
    panel.override_by_query(ref_id, [model.DynamicConfigValue(*p) for p in properties.items()])


def tiles(
    title: str, description: str, queries: Queries, width: int, meanings: Meanings | None = None
) -> stat.Panel:
    """Of this moment only, so that a value that has gone is not shown as the present one."""
    panel = (
        _panel(stat.Panel(), title, description, "none", queries, width, 5, instant=True)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .text_mode("value_and_name")
        .graph_mode("none")
        .color_mode("background" if meanings else "none")
        .no_value("Unknown")
    )
    return _explain(panel, meanings or {})


def timeline(
    title: str, description: str, queries: Queries, meanings: Meanings, height: int = 6
) -> statetimeline.Panel:
    panel = (
        _panel(statetimeline.Panel(), title, description, "none", queries, 24, height)
        .legend(
            common.VizLegendOptions().show_legend(False).display_mode("list").placement("bottom")
        )
        .merge_values(True)
        .show_value("auto")
        .fill_opacity(80)
    )
    return _explain(panel, meanings)


def listing(
    title: str, description: str, query: str, columns: Sequence[str], width: int
) -> table.Panel:
    """These labels of each series that the query gives now."""
    order = {"indexByName": {name: index for index, name in enumerate(columns)}}
    shown = {"include": {"names": list(columns)}}
    return (
        _panel(table.Panel(), title, description, "none", {}, width, 7)
        .with_target(_query(query, "A").instant().format("table"))
        .with_transformation(model.DataTransformerConfig("filterFieldsByName", options=shown))
        .with_transformation(model.DataTransformerConfig("organize", options=order))
    )


def _query(expression: str, ref_id: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(expression).ref_id(ref_id)


def _panel(
    panel: Any,
    title: str,
    description: str,
    unit: str,
    queries: Queries,
    width: int,
    height: int,
    *,
    instant: bool = False,
) -> Any:
    panel.title(title).description(description).unit(unit).datasource(DATASOURCE)
    for ref_id, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = _query(expression, ref_id).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.span(width).height(height)


def _explain(panel: Any, meanings: Meanings) -> Any:
    """A fixed grey, since Grafana's own default would show `Unknown` in green."""
    results = {str(value): model.ValueMappingResult(*shown) for value, shown in meanings.items()}
    panel.color_scheme(dashboard.FieldColor().mode("fixed").fixed_color("gray"))
    return panel.mappings([model.ValueMap(results)] if results else [])
