"""What the two dashboards share."""

from collections.abc import Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync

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


def rate(counter: str, selection: str, by: str) -> str:
    return f"sum by ({by}) (rate({counter}{{{selection}}}[$__rate_interval]))"


def board(
    name: str, description: str, variables: Sequence[Any], panels: Sequence[Any]
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("nirstream").type("dashboards").tags(["nirstream"])
    built = (
        dashboard.Dashboard(f"nirstream: {name}")
        .uid(f"nirstream-{name}")
        .description(description)
        .tags(["nirstream"])
        .refresh("30s")
        .time("now-12h", "now")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True))
        .variables(
            [
                dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"),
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
