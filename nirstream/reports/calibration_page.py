"""The calibration report."""

from collections.abc import Sequence

import numpy as np

from nirstream.model.quantity import to_absorbance
from nirstream.reports import agreement_charts as agreement
from nirstream.reports import charts, description
from nirstream.reports import selection_charts as selection
from nirstream.reports.agreement_charts import Points
from nirstream.reports.calibration import AnalyteSummary, CalibrationSummary
from nirstream.reports.charts import Chart
from nirstream.reports.page import render
from nirstream.reports.validation_page import data_facts, outlier_rows

_METHOD_STYLES = [(charts.BLUE, "o"), (charts.ORANGE, "^"), (charts.GREEN, "s")]


def calibration_page(summary: CalibrationSummary, command: str, notes: Sequence[str]) -> str:
    """`command` is the line that made the model. `notes` are those from reading the data."""
    data, model, test = summary.data, summary.calibration.model, summary.calibration.test
    scores = model.score(data.spectra)
    absorbance = to_absorbance(data.spectra, data.quantity)[scores.usable]
    facts = description.model_facts(model)
    distances = [Points("Calibration", scores.t2, scores.q)]
    outliers = [["Calibration", *row] for row in outlier_rows(data.ids, scores)]
    if test:
        facts += data_facts("Test data", test.data)
        distances.append(Points("Test", test.scores.t2, test.scores.q, charts.ORANGE, "^"))
        outliers += [["Test", *row] for row in outlier_rows(test.data.ids, test.scores)]
    sections = [
        {
            "title": each.title,
            "summary": each,
            "facts": description.analyte_facts(model, each.analyte),
            "bands": description.bands(model, each.analyte),
            "agreement": _agreement_charts(each),
            "channels": selection.channels_chart(model, each.analyte, absorbance),
            "paths": [
                draw(trace)
                for trace in each.fit.paths
                for draw in (selection.path_chart, selection.cross_validation_chart)
            ],
        }
        for each in summary.analytes
    ]
    return render(
        "calibration.html",
        model=model,
        facts=[*facts, ("Command", command)],
        notes=[*notes, *summary.notes],
        sections=sections,
        screening=model.screening and agreement.screening_chart(model.screening, distances),
        outliers=outliers,
    )


def _agreement_charts(summary: AnalyteSummary) -> list[Chart]:
    analyte, fit, test = summary.analyte, summary.fit, summary.test
    trusted, held_out = fit.trusted, fit.chosen.held_out
    sets = [Points("Cross-validated", fit.reference[trusted], held_out[trusted])]
    if test:
        sets.append(Points("Test", test.reference, test.predicted, charts.ORANGE, "^"))
    # A wild spectrum's prediction can lie anywhere, and must not squeeze the rest into a corner.
    span = analyte.high - analyte.low
    near = ~trusted & (np.abs(held_out - fit.reference) < 2 * span)
    sets.append(Points("Left out", fit.reference[near], held_out[near], charts.RED, "x"))

    fitted, unseen = [], []
    for method, style in zip(summary.methods, _METHOD_STYLES, strict=False):
        numbers = fit.trusted_rows + 1
        residuals = (fit.reference - method.fitted_values)[trusted]
        fitted.append(Points(method.label, numbers, residuals, *style))
        if test and method.test_values is not None:
            numbers, residuals = test.rows + 1, test.reference - method.test_values
        else:
            residuals = (fit.reference - method.fitted.held_out)[trusted]
        unseen.append(Points(method.label, numbers, residuals, *style))
    return [
        agreement.prediction_chart(analyte, sets, "No point helped to fit its own prediction."),
        agreement.residual_chart(analyte, sets),
        agreement.sequence_chart(
            analyte, fitted, "Residuals, calibration set", "Spectra that were fitted, by method."
        ),
        agreement.sequence_chart(
            analyte,
            unseen,
            "Residuals, test set" if test else "Residuals, cross-validation",
            "Spectra that the fit did not see, by method.",
        ),
    ]
