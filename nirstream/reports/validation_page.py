"""The validation report."""

from collections.abc import Sequence

import numpy as np

from nirstream.model.model import Scores
from nirstream.reports import agreement_charts as agreement
from nirstream.reports import charts, description
from nirstream.reports.agreement_charts import Points
from nirstream.reports.charts import Chart
from nirstream.reports.description import number
from nirstream.reports.page import render
from nirstream.reports.validation import AnalyteValidation, Validation

_LARGEST_RESIDUALS = 10


def validation_page(validation: Validation, command: str) -> str:
    model, table, scores = validation.model, validation.table, validation.scores
    distances = [Points("Validation", scores.t2, scores.q)]
    sections = [
        {
            "test": each,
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
            ("Validation data", f"{table.source}, {len(table)} spectra"),
            ("Command", command),
            *description.model_facts(model),
        ],
        notes=[*table.notes, *validation.notes],
        sections=sections,
        screening=model.screening and agreement.screening_chart(model.screening, distances),
        outliers=[["Validation", *row] for row in outlier_rows(table.ids, scores)],
    )


def outlier_rows(ids: Sequence[str], scores: Scores) -> list[list[str]]:
    """The id, T2 and Q of each flagged spectrum."""
    rows = np.flatnonzero(scores.outlier).tolist()
    return [[ids[row], number(scores.t2[row]), number(scores.q[row])] for row in rows]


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
                validation.table.ids[row],
                f"{test.reference[index]:g}",
                number(test.predicted[index], 4),
                number(test.residuals[index]),
                "outlier" if validation.scores.outlier[row] else "ok",
            ]
        )
    return rows
