"""What the two dashboards share."""

from collections.abc import Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableOption

from deploy.grafana.panels import variable

DAEMON = 'job=~"$job", instance=~"$instance"'

# The colours are those of NAMUR NE 107.
HEALTH = {
    0: ("Good", "green"),
    1: ("Maintenance required", "blue"),
    2: ("Out of specification", "yellow"),
    3: ("Function check", "orange"),
    4: ("Failure", "red"),
}
HEALTH_HELP = "The number is valid under Good and Maintenance required, and under no other."

CHECKS = {
    0: ("Passed", "green"),
    1: ("Suspect", "yellow"),
    2: ("Failed", "red"),
    3: ("Void", "blue"),
}
WANTED = {0: ("Not needed", "green"), 1: ("Take one", "blue")}


def rate(counter: str, selection: str, by: str) -> str:
    return f"sum by ({by}) (rate({counter}{{{selection}}}[$__rate_interval]))"


def labelled(query: str, **labels: str) -> str:
    for name, text in labels.items():
        query = f'label_replace({query}, "{name}", "{text}", "", "")'
    return query


def sample_wanted(selection: str) -> str:
    return f"max by (line) (nirstream_sample_requested{{{selection}}})"


def or_why_none(query: str, column: str) -> str:
    """For a table: with a row for each daemon that has no such series, or cannot say."""
    up = f"up{{{DAEMON}}}"
    rows = {
        "None": f"{up} == 1 unless on (job, instance) ({query})",
        "UNKNOWN: the daemon is down": f"{up} == 0",
        "UNKNOWN: Prometheus scrapes no daemon": f"absent({up})",
    }
    return " or ".join([query, *(labelled(q, **{column: text}) for text, q in rows.items())])


def board(
    name: str, description: str, variables: Sequence[Any], panels: Sequence[Any]
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("nirstream").type("dashboards").tags(["nirstream"])
    # The provisioned one. Where there is none of that name, Grafana takes the first.
    datasource = (
        dashboard.DatasourceVariable("datasource")
        .label("Data source")
        .type("prometheus")
        .current(VariableOption(True, "nirstream", "nirstream"))
    )
    built = (
        dashboard.Dashboard(f"nirstream: {name}")
        .uid(f"nirstream-{name}")
        .description(description)
        .tags(["nirstream"])
        .refresh("30s")
        .time("now-12h", "now")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .variables(
            [
                datasource,
                # From `up`, so that a daemon that has long been down is still listed.
                variable("job", 'up{job=~".*nirstream.*"}'),
                variable("instance", 'up{job=~"$job"}'),
                *variables,
            ]
        )
    )
    for number, panel in enumerate(panels, 1):
        (built.with_row if isinstance(panel, dashboard.Row) else built.with_panel)(panel.id(number))
    return built
