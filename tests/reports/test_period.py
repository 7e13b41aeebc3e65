import re

import numpy as np
import pytest

from harness.models import plain_model
from harness.plant import plant
from nirstream.errors import InputError
from nirstream.formats.times import format_time
from nirstream.monitor.commands import Acknowledge, Activate, AddLab, LabSample
from tests.reports.reading import period_report


def report(folder, *arguments):
    made = period_report(folder, *arguments)
    return made.page, made.rows


def test_it_has_each_models_statistics_the_alarms_and_the_changes(tmp_path):
    residuals, better = 3 + np.random.default_rng(0).normal(0, 0.5, 10), plain_model(3.0)
    with plant(tmp_path, analytes={"fat": {"high": 39}}) as rig:
        for n, residual in enumerate(residuals):
            rig.pair(residual, 15 + 2 * n)
        rig.do(Acknowledge("rmse_high", by="Operator", why="<script>alert(1)</script>"))
        rig.pair(200)
        rig.do(Activate(better.id, by="Chemist", why="new lamp"), better)
        corrected = rig.pair(4)
        rig.lab(23.5, sample_id=corrected, time=rig.time)
    page, rows = report(tmp_path)

    summary = next(row for row in rows if row[1:2] == [plain_model().id])
    expected = 10, 1, np.sqrt(np.mean(residuals**2)), residuals.mean(), residuals.std(ddof=1)
    assert list(map(float, summary[2:7])) == pytest.approx(expected, rel=0.005)
    assert "The model fails on Bias" in page
    cells = [cell for row in rows for cell in row]
    assert any("by Operator: <script>alert(1)</script>" in cell for cell in cells)
    assert any(row[1::2] == ["Chemist", "new lamp"] for row in rows)
    assert any(cell.startswith(f"fat 23.5 replaced 24 of sample '{corrected}'") for cell in cells)
    assert any(cell.startswith("Held as a likely typing error") for cell in cells)
    assert page.count('<img src="data:image/svg') == 7
    assert not re.search(r'<script|(src|href)="(?!data:|#)', page)


def test_a_period_holds_its_own_pairs_and_the_alarms_that_last_into_it(tmp_path):
    with plant(tmp_path) as rig:
        for _ in range(4):
            rig.pair(3)
        since = format_time(rig.time + 1)
        rig.pair(2)
        until = format_time(rig.time + 1)
        rig.pair(-1)
    _, rows = report(tmp_path, "--since", since, "--until", until)
    assert ["1", "1.00", "2.00"] in [row[2:5] for row in rows]
    assert ["Drift against the lab: fat", "not cleared"] in [row[1:3] for row in rows]


def test_without_lab_values_the_accuracy_is_unknown(tmp_path):
    with plant(tmp_path) as rig:
        rig.run(130)
    assert "its accuracy is unknown" in report(tmp_path)[0]
    with pytest.raises(InputError, match="no results or lab values in this period"):
        report(tmp_path, "--until", "2026-01-01")


def test_a_later_correction_without_a_time_shows_in_the_period_that_it_changed(tmp_path):
    with plant(tmp_path) as rig:
        sample_id = rig.pair(3)
        until = format_time(rig.time + 1)
        rig.time += 86400
        rig.do(AddLab((LabSample({"fat": 21}, sample_id),), by="Lab", user="lab1", why="slip"))
    page, rows = report(tmp_path, "--until", until)
    assert "Nothing was changed" not in page
    what = f"fat 21 replaced 23 of sample '{sample_id}' of 2027-01-02 08:00 UTC"
    assert ["Lab (lab1)", what, "slip"] in [row[1:] for row in rows]


def test_pairs_of_outliers_are_listed_apart_and_fail_no_model(tmp_path):
    with plant(tmp_path) as rig:
        for n in range(12):
            rig.pair(0.3 * (-1) ** n, 12 + 2 * n)
        for _ in range(2):
            rig.pair(15, outlier=True)
    page, rows = report(tmp_path)
    assert "The model fails" not in page
    assert sum("Its spectra were outliers" in row[-1] for row in rows if row) == 2
