"""The dashboard of one line."""

from grafana_foundation_sdk.builders import dashboard

from deploy.grafana.board import DAEMON, HEALTH, HEALTH_HELP, board, rate
from deploy.grafana.panels import DATASOURCE, restyle, tiles, timeline, trend, variable

LINE = f'{DAEMON}, line="$line"'
PRODUCT = f'{LINE}, product=~"$product"'
ANALYTE = f'{PRODUCT}, analyte="$analyte"'

RAISED = {0: ("None", "green"), 1: ("Raised", "red")}


def line() -> dashboard.Dashboard:
    def of(name: str) -> str:
        return f"nirstream_{name}{{{ANALYTE}}}"

    health = {"{{line}}": f"nirstream_health{{{LINE}}}"}
    latest = {"{{product}} latest prediction": of("prediction_health")}
    # At any time since the point before, so that a wide range does not hide a short alarm.
    alarms = f"max_over_time(nirstream_alarm_active{{{LINE}}}[$__rate_interval])"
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
        tiles("Status", HEALTH_HELP, health | latest, 8, HEALTH),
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
        timeline("Status history", HEALTH_HELP, health, HEALTH),
        timeline(
            "Alarms",
            "A row for each that was raised in this time, and not shelved.",
            {"any": f"max({alarms})", "{{alarm}} {{product}} {{analyte}}": f"{alarms} == 1"},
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
            {"{{status}}": rate("nirstream_spectra_total", LINE, "status")},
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
    return board("line", description, variables, panels).annotation(changes)
