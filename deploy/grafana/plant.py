"""The dashboard of all lines and daemons."""

from grafana_foundation_sdk.builders import dashboard

from deploy.grafana.board import (
    CHECKS,
    DAEMON,
    HEALTH,
    HEALTH_HELP,
    WANTED,
    board,
    or_why_none,
    rate,
    sample_wanted,
)
from deploy.grafana.panels import listing, tiles, timeline, trend

_TO_LINE = (
    "/d/nirstream-line?var-line=${__field.labels.line:percentencode}"
    "&${datasource:queryparam}&${job:queryparam}&${instance:queryparam}&${__url_time_range}"
)


def plant() -> dashboard.Dashboard:
    health = {"{{line}}": f"nirstream_health{{{DAEMON}}}"}
    to_line = dashboard.DashboardLink("Open this line").url(_TO_LINE).type("link")
    batches = rate("nirstream_batch_seconds_bucket", DAEMON, "instance, le")
    panels = [
        tiles("Lines", HEALTH_HELP, health, 18, HEALTH).data_links([to_line]),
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
            or_why_none(f"nirstream_alarm_active{{{DAEMON}}} == 1", "alarm"),
            ["alarm", "severity", "line", "product", "analyte", "instance"],
            14,
        ),
        listing(
            "Predictions that are not usable",
            "Each analyte has a health of its own. A line that predicts nothing is not listed.",
            or_why_none(f"nirstream_prediction_health{{{DAEMON}}} > 1", "analyte"),
            ["analyte", "line", "product", "instance"],
            10,
        ),
        tiles(
            "Lab samples",
            "A line asks for one when the product is new or its accuracy is unconfirmed.",
            {"{{line}}": sample_wanted(DAEMON)},
            12,
            WANTED,
        ),
        tiles(
            "Checks",
            "The latest on each standard.",
            {"{{line}} {{standard}}": f"nirstream_check_outcome{{{DAEMON}}}"},
            12,
            CHECKS,
        ).no_value("No check is known"),
        timeline("Status history", HEALTH_HELP, health, HEALTH, height=10),
        dashboard.Row("Daemons"),
        trend(
            "Spectra a second",
            "Whatever their results, and those that never arrived.",
            "short",
            {
                "{{line}}": rate("nirstream_spectra_total", DAEMON, "line"),
                "{{line}} missing": rate("nirstream_spectra_missing_total", DAEMON, "line"),
            },
        ),
        trend(
            "Latency",
            "The time to decode, score and commit a batch of messages. Most of it is the disk's.",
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
            {"{{instance}}": rate("process_cpu_seconds_total", DAEMON, "instance")},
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
    return board("plant", "Every line's status and alarms, and the daemons.", [], panels)
