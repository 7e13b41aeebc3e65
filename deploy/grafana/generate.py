"""Writes the two dashboards: `python -m deploy.grafana.generate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync

from deploy.grafana.panels import DATASOURCE, listing, restyle, tiles, timeline, trend, variable

FOLDER = Path(__file__).parent / "dashboards"

DAEMON = 'job=~"$job", instance=~"$instance"'
LINE = f'{DAEMON}, line="$line"'
PRODUCT = f'{LINE}, product=~"$product"'
ANALYTE = f'{PRODUCT}, analyte="$analyte"'

# The colours are those of NAMUR NE 107.
HEALTH = {
    0: ("Good", "green"),
    1: ("Maintenance required", "blue"),
    2: ("Out of specification", "yellow"),
    3: ("Function check", "orange"),
    4: ("Failure", "red"),
}
RAISED = {1: ("Raised", "red")}
_HEALTH_HELP = "The number is valid under Good and Maintenance required, and under no other."
_ALARM_COLUMNS = ["severity", "line", "alarm", "product", "analyte"]


def _rate(counter: str, selection: str, by: str) -> str:
    return f"sum by ({by}) (rate({counter}{{{selection}}}[$__rate_interval]))"


def _alarms(selection: str) -> str:
    """At any time since the point before, so that a wide range does not hide a short alarm."""
    return f"max_over_time(nirstream_alarm_active{{{selection}}}[$__rate_interval]) == 1"


def plant() -> dashboard.Dashboard:
    health = {"{{line}}": f"nirstream_health{{{DAEMON}}}"}
    to_line = (
        dashboard.DashboardLink("Open this line")
        .url("/d/nirstream-line?var-line=${__field.labels.line:percentencode}&${__url_time_range}")
        .type("link")
    )
    batches = _rate("nirstream_batch_seconds_bucket", DAEMON, "instance, le")
    panels = [
        tiles("Lines", _HEALTH_HELP, health, 18, HEALTH).data_links([to_line]),
        tiles(
            "Daemons",
            "The lines of a daemon that is down are missing from every other panel.",
            {"{{instance}}": f"up{{{DAEMON}}}"},
            6,
            {0: ("Down", "red"), 1: ("Up", "green")},
        ),
        listing(
            "Alarms",
            "Raised and not shelved. The runbook has a section for each.",
            f"nirstream_alarm_active{{{DAEMON}}} == 1",
            _ALARM_COLUMNS,
            "-",
            24,
        ),
        timeline("Status history", _HEALTH_HELP, health, HEALTH),
        dashboard.Row("Daemons"),
        trend(
            "Spectra a second",
            "Whatever their results, and those that never arrived.",
            "short",
            {
                "{{line}}": _rate("nirstream_spectra_total", DAEMON, "line"),
                "{{line}} missing": _rate("nirstream_spectra_missing_total", DAEMON, "line"),
            },
        ),
        trend(
            "Latency",
            "The time to decode, score and commit a batch. Most of it is the disk's.",
            "s",
            {
                "{{instance}} median": f"histogram_quantile(0.5, {batches})",
                "{{instance}} 99%": f"histogram_quantile(0.99, {batches})",
            },
        ),
        trend(
            "Backlog of spectra",
            "The longest that a message can have waited at the broker. Up to 3 s is normal.",
            "s",
            {"{{line}}": f"nirstream_lag_seconds{{{DAEMON}}}"},
        ),
        trend(
            "Backlog of results",
            "Stored, and not yet acknowledged by the broker.",
            "short",
            {"{{instance}}": f"nirstream_outbox_results{{{DAEMON}}}"},
        ),
        trend(
            "Disk",
            "At the budget, the oldest raw spectra and results are deleted. That is normal.",
            "decbytes",
            {
                "{{instance}} stored": f"nirstream_storage_used_bytes{{{DAEMON}}}",
                "{{instance}} free": f"nirstream_disk_free_bytes{{{DAEMON}}}",
            },
            {"{{instance}} budget": f"nirstream_storage_budget_bytes{{{DAEMON}}}"},
            width=8,
        ),
        trend(
            "Processor",
            "A daemon can use one core, so near 100% it needs its lines spread over several.",
            "percentunit",
            {"{{instance}}": _rate("process_cpu_seconds_total", DAEMON, "instance")},
            width=8,
        ),
        trend(
            "Memory",
            "Resident. It does not grow with a backlog.",
            "decbytes",
            {"{{instance}}": f"process_resident_memory_bytes{{{DAEMON}}}"},
            width=8,
        ),
    ]
    return _dashboard("plant", "Every line's status and alarms, and the daemons.", [], panels)


def line() -> dashboard.Dashboard:
    def of(name: str) -> str:
        return f"nirstream_{name}{{{ANALYTE}}}"

    health = {"{{line}}": f"nirstream_health{{{LINE}}}"}
    predictions = trend(
        "$analyte",
        "One live prediction a scrape. A lab value is drawn from when it paired, hours after its "
        "sample was taken: the operator's page has it against its own prediction.",
        "none",
        {
            "{{product}} prediction": of("prediction"),
            "{{product}} smoothed": of("prediction_smoothed"),
            "{{product}} latest lab value": of("lab_value"),
        },
        {"{{product}} low limit": of("spec_low"), "{{product}} high limit": of("spec_high")},
        width=24,
    )
    restyle(predictions, "C", "purple", lineInterpolation="stepAfter", lineWidth=2)
    panels = [
        tiles("Status", _HEALTH_HELP, health, 8, HEALTH),
        tiles(
            "$analyte now",
            "The latest live prediction and half of its 95% interval, in the model's unit.",
            {
                "{{product}} prediction": of("prediction"),
                "{{product}} ±": f"{of('prediction_interval')} and {of('prediction')}",
            },
            10,
        ).decimals(2),
        tiles(
            "Lab pairs",
            "The number behind the rolling statistics, which are absent while there are too few.",
            {"{{product}} {{analyte}}": of("window_pairs")},
            6,
        ),
        predictions,
        timeline("Status history", _HEALTH_HELP, health, HEALTH),
        timeline(
            "Alarms",
            "Only those that were raised in this time, and not shelved.",
            {"{{alarm}} {{product}} {{analyte}}": _alarms(LINE)},
            RAISED,
        ),
        dashboard.Row("Against the lab"),
        trend(
            "Rolling RMSE",
            "Above its limit, rmse_high is raised.",
            "none",
            {"{{product}} RMSE": of("rmse"), "{{product}} expected": of("sigma")},
            {"{{product}} limit": of("rmse_limit")},
            width=8,
        ).min(0),
        trend(
            "Bias and SEP",
            "The mean and the standard deviation of lab minus prediction.",
            "none",
            {"{{product}} bias": of("bias"), "{{product}} SEP": of("sep")},
            width=8,
        ).axis_centered_zero(True),
        trend(
            "CUSUM",
            "In sigmas, positive if the lab is above. Beyond a limit, residual_drift is raised.",
            "none",
            {"{{product}} CUSUM": of("cusum")},
            {
                "{{product}} high limit": of("cusum_limit"),
                "{{product}} low limit": f"-{of('cusum_limit')}",
            },
            width=8,
        ),
        dashboard.Row("Spectra and models"),
        trend(
            "T2 and Q",
            "Running averages as shares of their limits. T2: how extreme. Q: how unfamiliar.",
            "percentunit",
            {
                "{{product}} T2": f"nirstream_t2_ratio{{{PRODUCT}}}",
                "{{product}} Q": f"nirstream_q_ratio{{{PRODUCT}}}",
            },
            {"limit": "vector(1)"},
            width=8,
        ).min(0),
        trend(
            "Absorbance level",
            "In the calibration's spreads. It rises as the window fouls or the lamp fades.",
            "none",
            {"{{product}} level": f"nirstream_level_deviation{{{PRODUCT}}}"},
            width=8,
        ).axis_centered_zero(True),
        trend(
            "Spectra a second",
            "By the status of their results.",
            "short",
            {"{{status}}": _rate("nirstream_spectra_total", LINE, "status")},
            width=8,
        ),
        timeline(
            "Models",
            "Which model was active when. The rolling statistics are each model's own.",
            {"{{product}} {{model}}": f"nirstream_model_info{{{PRODUCT}}}"},
            {1: ("Active", "blue")},
        ),
    ]
    variables = [
        variable("line", f"nirstream_health{{{DAEMON}}}", multi=False),
        # A line's only product has no name, which only this pattern matches.
        variable("product", f"nirstream_model_info{{{LINE}}}").all_value(".*"),
        variable("analyte", f"nirstream_sigma{{{PRODUCT}}}", multi=False),
    ]
    model = f"nirstream_model_info{{{PRODUCT}}}"
    changes = (
        dashboard.AnnotationQuery()
        .name("Model changes")
        .datasource(DATASOURCE)
        .enable(True)
        .icon_color("blue")
        .expr(
            f"{model} unless {model} offset $__interval "
            f"and on (instance, line, product) {model} offset $__interval"
        )
        .title_format("Model {{model}}")
    )
    description = "One analyte of one line: predictions, accuracy, spectra and alarms."
    return _dashboard("line", description, variables, panels).annotation(changes)


def _dashboard(
    name: str, description: str, variables: Sequence[Any], panels: Sequence[Any]
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("nirstream").type("dashboards").tags(["nirstream"])
    board = (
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
        (board.with_row if isinstance(panel, dashboard.Row) else board.with_panel)(panel.id(number))
    return board


def render() -> dict[Path, str]:
    texts = {}
    for build in (plant, line):
        content = json.loads(JSONEncoder().encode(build().build()))
        texts[FOLDER / f"{build.__name__}.json"] = json.dumps(content, indent=2) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text)
