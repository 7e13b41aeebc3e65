"""The validation report."""

from collections.abc import Sequence

import numpy as np

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.validation.checks import AnalyteValidation
from nirstream.calibration.validation.validate import Validation
from nirstream.model.figures import figure, padded_figure
from nirstream.model.model import Scores
from nirstream.reports import agreement_charts as agreement
from nirstream.reports import charts, description
from nirstream.reports.agreement_charts import Points
from nirstream.reports.charts import Chart
from nirstream.reports.page import render
from nirstream.reports.validation import tested_on

_LARGEST_RESIDUALS = 10


def validation_page(validation: Validation, command: str, notes: Sequence[str]) -> str:
    """`notes` are those from reading the data."""
    model, data, scores = validation.model, validation.data, validation.scores
    distances = [Points("Validation", scores.t2, scores.q)]
    sections = [
        {
            "test": each,
            "title": description.title(each.analyte),
            "tested_on": tested_on(each),
            "facts": description.analyte_facts(model, each.analyte),
            "charts": _charts(each, scores),
            "largest": _largest_residuals(each, validation),
        }
        for each in validation.analytes
    ]
    return render(
        "validation.html",
        model=model,
        facts=[
            *data_facts("Validation data", data),
            ("Command", command),
            *description.model_facts(model),
        ],
        notes=[*notes, *validation.notes],
        signable=validation.is_independent,
        sections=sections,
        screening=model.screening and agreement.screening_chart(model.screening, distances),
        outliers=[["Validation", *row] for row in outlier_rows(data.ids, scores)],
    )


def data_facts(name: str, data: CalibrationSet) -> description.Facts:
    return [(name, f"{data.source}, {len(data.ids)} spectra"), (f"{name} SHA-256", data.sha256())]


def outlier_rows(ids: Sequence[str], scores: Scores) -> list[list[str]]:
    """The id, T2 and Q of each flagged spectrum."""
    rows = np.flatnonzero(scores.outlier).tolist()
    return [[ids[row], padded_figure(scores.t2[row]), padded_figure(scores.q[row])] for row in rows]


def _charts(test: AnalyteValidation, scores: Scores) -> list[Chart]:
    flagged = scores.outlier[test.rows]
    sets = [
        Points("Familiar spectrum", test.reference[~flagged], test.predicted[~flagged]),
        Points("Outlier", test.reference[flagged], test.predicted[flagged], charts.RED, "x"),
    ]
    return [
        agreement.prediction_chart(test.analyte, sets, "The line is perfect agreement."),
        agreement.residual_chart(test.analyte, sets),
        agreement.sequence_chart(
            test.analyte,
            [Points("", test.rows + 1, test.residuals)],
            "Residuals in order",
            "A trend or a step points to a change in the instrument, the product or the lab.",
            wide=True,
        ),
    ]


def _largest_residuals(test: AnalyteValidation, validation: Validation) -> list[list[str]]:
    rows = [["Id", "Reference", "Prediction", "Residual", "Spectrum"]]
    for index in np.argsort(-np.abs(test.residuals))[:_LARGEST_RESIDUALS]:
        row = int(test.rows[index])
        rows.append(
            [
                validation.data.ids[row],
                figure(test.reference[index], 6),
                padded_figure(test.predicted[index], 4),
                padded_figure(test.residuals[index]),
                "outlier" if validation.scores.outlier[row] else "familiar",
            ]
        )
    return rows
