"""The dashboard of one line."""

from typing import Any

from grafana_foundation_sdk.builders import dashboard

from deploy.grafana.board import (
    CHECKS,
    DAEMON,
    HEALTH,
    HEALTH_HELP,
    WANTED,
    board,
    rate,
    sample_wanted,
)
from deploy.grafana.panels import DATASOURCE, restyle, tiles, timeline, trend, variable

LINE = f'{DAEMON}, line="$line"'
PRODUCT = f'{LINE}, product=~"$product"'
ANALYTE = f'{PRODUCT}, analyte="$analyte"'

RAISED = {0: ("None", "green"), 1: ("Raised", "red")}
SHADOW = {
    0: ("Too few pairs", "gray"),
    1: ("Better", "green"),
    2: ("Alike", "blue"),
    3: ("Worse", "red"),
}


def of(name: str) -> str:
    return f"nirstream_{name}{{{ANALYTE}}}"


def line() -> dashboard.Dashboard:
    panels = [
        *_now(),
        *_against_the_lab(),
        *_batches(),
        *_checks(),
        *_next_model(),
        *_spectra_and_models(),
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
    description = "One analyte of one line: predictions, accuracy, batches, checks and alarms."
    return board("line", description, variables, panels).annotation(changes)


def _now() -> list[Any]:
    usable = f"{of('prediction')} and {of('prediction_health')} <= 1"
    doubtful = f"{of('prediction')} and {of('prediction_health')} > 1"
    health = {
        "{{line}}": f"nirstream_health{{{LINE}}}",
        "{{product}} {{analyte}}": f"nirstream_analyte_health{{{PRODUCT}}}",
    }
    # At any time since the point before, so that a wide range does not hide a short alarm.
    alarms = f"max_over_time(nirstream_alarm_active{{{LINE}}}[$__rate_interval])"
    predictions = trend(
        "$analyte",
        "One live prediction a scrape. A lab value is drawn from when it paired, hours after its "
        "sample was taken: the operator's page has it against its own prediction.",
        "none",
        {
            "{{product}} prediction": usable,
            "{{product}} not usable": doubtful,
            "{{product}} smoothed": of("prediction_smoothed"),
            "{{product}} latest lab value": of("lab_value"),
        },
        {"{{product}} low limit": of("spec_low"), "{{product}} high limit": of("spec_high")},
        width=24,
    )
    restyle(predictions, "A", "green")
    restyle(predictions, "B", "orange", drawStyle="points", showPoints="always", pointSize=3)
    restyle(predictions, "C", "blue")
    restyle(predictions, "D", "purple", lineInterpolation="stepAfter", lineWidth=2)
    return [
        tiles("Status", f"The line's, and each analyte's. {HEALTH_HELP}", health, 9, HEALTH),
        tiles(
            "$analyte now",
            "The latest live prediction and half of its own 95% interval, in the model's unit.",
            {
                "{{product}} prediction": usable,
                "{{product}} NOT USABLE": doubtful,
                "{{product}} ±": f"{of('prediction_interval')} and {of('prediction')}",
            },
            7,
        ).decimals(2),
        tiles(
            "Lab pairs",
            "The number behind the rolling statistics, which are absent while there are too few.",
            {"{{product}} {{analyte}}": of("window_pairs")},
            4,
        ),
        tiles(
            "Lab sample",
            "The line asks for one when the product is new or its accuracy is unconfirmed.",
            {"{{line}}": sample_wanted(LINE)},
            4,
            WANTED,
        ),
        predictions,
        timeline("Status history", HEALTH_HELP, health, HEALTH, height=8),
        timeline(
            "Alarms",
            "A row for each that was raised in this time, and not shelved.",
            {"any": f"max({alarms})", "{{alarm}} {{product}} {{analyte}}": f"{alarms} == 1"},
            RAISED,
        ),
    ]


def _against_the_lab() -> list[Any]:
    return [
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
    ]


def _batches() -> list[Any]:
    return [
        dashboard.Row("Batches and shifts"),
        trend(
            "Mean so far",
            "Of the usable predictions. It starts afresh with each batch or shift, whose names and "
            "final figures are in the period report.",
            "none",
            {"{{product}} {{kind}}": of("batch_mean")},
            width=8,
        ),
        trend(
            "Standard deviation so far",
            "Of the usable predictions.",
            "none",
            {"{{product}} {{kind}}": of("batch_sd")},
            width=8,
        ).min(0),
        trend(
            "Usable so far",
            "The share of the results that the mean rests on.",
            "percentunit",
            {"{{product}} {{kind}}": of("batch_usable_ratio")},
            width=8,
        ).min(0),
    ]


def _checks() -> list[Any]:
    return [
        dashboard.Row("Checks on a standard"),
        tiles(
            "Latest check",
            "The worst of its analytes. A suspect one is beyond the limit, but proves nothing yet.",
            {"{{standard}}": f"nirstream_check_outcome{{{LINE}}}"},
            12,
            CHECKS,
        ).no_value("No check is known"),
        tiles(
            "Next check",
            "Once it is due, check_overdue is raised.",
            {"{{standard}}": f"1000 * nirstream_check_due_timestamp_seconds{{{LINE}}}"},
            12,
        )
        .unit("dateTimeFromNow")
        .no_value("No check is known"),
        trend(
            "Move of $analyte",
            "How much higher predictions read than at the baseline. It holds until the next check.",
            "none",
            {"{{product}} {{standard}}": of("check_move")},
            {
                "{{product}} {{standard}} high limit": of("check_limit"),
                "{{product}} {{standard}} low limit": f"-{of('check_limit')}",
            },
            width=24,
        ).line_interpolation("stepAfter"),
    ]


def _next_model() -> list[Any]:
    return [
        dashboard.Row("The next model"),
        tiles(
            "Collected",
            "Samples with spectra and a lab value, of each analyte that has no calibration yet.",
            {
                "{{analyte}} samples": f"nirstream_collected_samples{{{LINE}}}",
                "{{analyte}} lowest": f"nirstream_collected_low{{{LINE}}}",
                "{{analyte}} highest": f"nirstream_collected_high{{{LINE}}}",
            },
            12,
        ).no_value("None"),
        tiles(
            "Shadow model",
            "The candidate against the active model, on lab values that neither was made from.",
            {"{{product}} {{analyte}}": f"nirstream_shadow_verdict{{{PRODUCT}}}"},
            12,
            SHADOW,
        ).no_value("None"),
        trend(
            "RMSE in the shadow",
            "Of both models, on the same pairs.",
            "none",
            {"{{product}} {{role}}": of("shadow_rmse")},
        ).min(0),
        trend(
            "Bias in the shadow",
            "The mean of lab minus prediction of both models, on the same pairs.",
            "none",
            {"{{product}} {{role}}": of("shadow_bias")},
        ).axis_centered_zero(True),
    ]


def _spectra_and_models() -> list[Any]:
    return [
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
            {"{{status}}": rate("nirstream_spectra_total", LINE, "status")},
            width=8,
        ),
        timeline(
            "Models",
            "Which model was active when. The rolling statistics are each model's own.",
            {
                "{{product}} {{model}}": f"nirstream_model_info{{{PRODUCT}}}",
                "{{product}} {{model}} as a candidate": f"2 * nirstream_shadow_info{{{PRODUCT}}}",
            },
            {1: ("Active", "blue"), 2: ("Shadow", "purple")},
        ),
    ]
