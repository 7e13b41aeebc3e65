"""The period report on what happens to a line, through the real pipeline, store and command."""

import re
from datetime import UTC, datetime

import pytest

from harness.models import plain_model
from harness.plant import plant
from harness.rig import START
from nirstream.errors import InputError
from nirstream.formats.times import format_time
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.commands import Activate, AddLab, Adjust, LabSample, SetState, Shelve
from nirstream.store import retention
from nirstream.store.summaries import summarise
from tests.monitor.checks.test_watch import check
from tests.reports.reading import period_report

WEEK_START = START - 8 * 86400  # 2026-12-25 08:00 UTC
TREND = "Predictions and lab values"


def live_a_week(rig):
    """A scan every 10 minutes, a batch a day, and a lab value every 2 hours. From the third day the
    lab is 3 higher, until a new model comes on the fifth."""
    for step in range(7 * 144):
        rig.tick(600)
        day, hour = step // 144, step % 144 / 6
        if (day, hour) in [(5, 2), (5, 8)]:
            rig.do(SetState(maintenance=hour == 2, by="Operator"))
        if (day, hour) == (3, 0):
            rig.do(Shelve("residual_drift", duration_s=8 * 3600, by="Operator"))
        if (day, hour) == (4, 0):
            rig.do(Activate(plain_model(3.0).id, by="Chemist", why="new lamp"), plain_model(3.0))
        if (day == 1 and 6 <= hour < 10) or (day == 5 and 2 <= hour < 8):
            continue
        value, sample_id = 20 + step % 11, f"S{step}" if hour % 2 == 0 else ""
        rig.scan(value, batch=f"B{day}", sample_id=sample_id)
        if sample_id:
            rig.lab(value + (3 if day >= 2 else 0) + 0.3 * (-1) ** (hour // 2), sample_id=sample_id)


def test_a_week_with_changes_and_outages(tmp_path):
    with plant(tmp_path, time=WEEK_START, no_spectra_s=900, time_zone="Europe/Berlin") as rig:
        live_a_week(rig)
    report = period_report(tmp_path)

    assert report.text.startswith("Period report")
    assert {"No spectra", "Maintenance", "New model", "Not usable"} <= set(report.drawn[TREND][0])
    assert report.row("No spectra")[1:] == ["1", "4 h"]
    assert report.row("fat")[1] == str(7 * 144 - 24 - 36)
    assert [row[2] for row in report.rows if row[:1] == ["fat (%)"]] == ["46", "33"]
    assert "The drift probably began by 2026-12-27 09:10 CET" in report.text
    assert 'The alarm "Drift against the lab" is shelved for 8 h' in report.text
    assert "no alarm was raised" not in report.text
    assert not re.search("|".join(["UTC", *KINDS]), report.text)

    values = [20 + step % 11 for step in range(144)]
    first, last = report.row("B0"), report.row("B6")
    assert first[1:6] == ["2026-12-25 09:10 CET", "24 h", "fat (%)", "144", "100%"]
    assert (float(first[6]), *first[8:]) == (
        pytest.approx(sum(values) / 144, 0.005),
        "20.0",
        "30.0",
    )
    assert (report.row("B3")[5:7], last[2]) == (["0%", "-"], "running")


def test_each_product_and_analyte_has_its_own_health_pairs_and_pages(tmp_path):
    models = {"beef": plain_model(), "pork": plain_model(1.0, ("fat", "protein"))}
    settings = {"products": {name: {"model": f"{name}.json"} for name in models}}
    with plant(tmp_path, models, changeover_s=0, **settings) as rig:
        for n in range(10):
            rig.pair(0.2 * (-1) ** n, 15 + 2 * n, product="beef")
        for n in range(10):
            rig.pair(5, 15 + 2 * n, product="pork")
        published = rig.results()
    report = period_report(tmp_path)

    for product, analyte in ("beef", "fat"), ("pork", "fat"), ("pork", "protein"):
        healths = [r["analyte_health"][analyte] for r in published if r["product"] == product]
        shown = [float(cell.rstrip("%")) for cell in report.row(f"{product} {analyte}")[1:5]]
        kinds = "good", "maintenance_required", "out_of_specification"
        assert shown == [10, *(10 * healths.count(kind) for kind in kinds)]
    assert report.row("pork fat")[2:] != report.row("pork protein")[2:]
    assert float(report.row("pork fat (%)")[5]) == 4
    assert f"pork: The model {models['pork'].id} is active" in report.text
    assert "pork protein (%): No lab value paired" in report.text
    assert all("Another product" in texts for texts in report.drawn[TREND])
    assert "no alarm was raised" not in report.text


def test_the_hour_that_comes_twice_is_told_apart_everywhere(tmp_path):
    start = datetime(2026, 10, 24, 23, 30, tzinfo=UTC).timestamp()
    with plant(tmp_path, time=start, time_zone="Europe/Berlin") as rig:
        for _ in range(3):
            rig.time += 3590
            sample_id = rig.pair(1)
            rig.lab(20.5, sample_id=sample_id, time=rig.time)
    report = period_report(tmp_path)

    changes = [row for row in report.rows if len(row) == 4 and "replaced" in row[2]]
    times = ["2026-10-25 02:30 CEST", "2026-10-25 02:30 CET", "2026-10-25 03:30 CET"]
    assert [row[0] for row in changes] == times
    assert all(row[2].endswith(row[0]) for row in changes)
    assert "UTC" not in report.text
    ticks = " ".join(report.drawn[TREND][0])
    assert (
        "01:30 25 Oct CEST 02:00 02:30 02:00 25 Oct CET 02:30 03:00 03:30 Time in Europe/Berlin"
        in ticks
    )

    second = period_report(
        tmp_path, "--since", "2026-10-25T02:15+01:00", "--until", "2026-10-25T03:00"
    )
    assert second.row("fat (%)")[2] == "1"
    with pytest.raises(InputError, match="came twice"):
        period_report(tmp_path, "--since", "2026-10-25T02:15")


def test_results_that_have_aged_out_cost_only_their_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_RESULTS", 5)
    with plant(tmp_path) as rig:
        for n in range(12):
            rig.pair(0.3 * (-1) ** n, 12 + 2 * n, batch="B1")
        until = format_time(rig.time + 1)
        rig.time += 600
        rig.run(6, batch="B2")
        summarise(rig.db)
        before = period_report(tmp_path, "--until", until)
        while retention.prune(rig.db, retention.measure(rig.db, tmp_path, budget=1), {}):
            pass
    after, whole = period_report(tmp_path, "--until", until), period_report(tmp_path)

    assert "Spectra 12 familiar" in before.text
    assert "aged out" not in before.text
    assert "Spectra aged out" in after.text
    assert [row for row in after.rows if row] == [r for r in before.rows if r and r[0] != "fat"]
    assert "Prediction" in after.drawn[TREND][0]
    assert "Spectra 6 familiar" in whole.text
    assert "Single results from before 2027-01-02 08:12 UTC have aged out" in whole.text


def samples_at_the_lab(rig, residuals):
    """Their spectra are in, and their values are not."""
    samples = []
    for residual in residuals:
        rig.time += 60
        rig.scan(sample_id=(sample_id := f"L{rig.time:.0f}"))
        samples.append(LabSample({"fat": 20.0 + residual}, sample_id))
    rig.time += 7200
    return AddLab(tuple(samples))


def test_a_cusum_past_its_limit_says_why_there_is_no_alarm(tmp_path):
    with plant(tmp_path) as rig:
        together = samples_at_the_lab(rig, [3] * 3 + [0] * 14)
        rig.do(together)
        late = samples_at_the_lab(rig, [3] * 3)
        until = format_time(rig.time - 1)
        rig.do(late)
        rig.do(Activate(plain_model(0.1).id), plain_model(0.1))
        replaced = samples_at_the_lab(rig, [-3] * 3)
        rig.do(Activate(plain_model(0.2).id), plain_model(0.2))
        rig.time += 1
        rig.do(replaced)
    early, whole = period_report(tmp_path, "--until", until).text, period_report(tmp_path).text

    assert "From 2027-01-02 08:02 UTC to 2027-01-02 08:08 UTC it is past a limit, but no" in early
    assert "its lab values came together" in early
    assert "the alarm came after this period, at 2027-01-02 12:20 UTC" in early
    assert "after this period" not in whole
    assert "another model was active by the time those lab values came" in whole


def test_a_collecting_line_shows_its_samples_and_none_as_left_out(tmp_path):
    with plant(tmp_path, NO_MODEL, collect=["fat"]) as rig:
        for value in 12, 31, 20:
            rig.pair(0.5, value)
    report = period_report(tmp_path)
    assert report.row("fat") == ["fat", "3", "12.5", "31.5"]
    assert "Spectra 3 collected" in report.text
    assert "do not count" not in report.text


def test_a_failed_check_and_the_adjustment_that_answered_it(tmp_path):
    with plant(tmp_path) as rig:
        rig.run(3)
        for film in 0, 0.1, 2:
            rig.time += 3600
            check(rig, film)
        rig.do(Adjust("fat", -2.0, by="Chemist", why="film on the window"))
        rig.run(3)
        adjusted = rig.status.products[0].model
    report = period_report(tmp_path)

    assert "Checks 3, of which 1 failed" in report.text
    assert report.row("tile")[:6] == ["tile", "fat (%)", "3", "2", "0", "1"]
    (failed,) = (row for row in report.rows if row[-1:] == ["Failed"])
    assert (failed[0], float(failed[3])) == ("2027-01-02 11:00 UTC", pytest.approx(2, abs=0.1))
    assert "tile" in report.drawn["Checks on a standard"][0]
    (change,) = (row for row in report.rows if row[1::2] == ["Chemist", "film on the window"])
    assert change[2].endswith("fat is now what it was, less 2.")
    assert f"Model id {adjusted} Method adjusted" in report.text
