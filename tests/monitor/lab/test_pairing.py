"""Lab values as they really come, through the real pipeline and store."""

import numpy as np
import pytest

from harness.lab import DAY, imported
from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import AddLab, Adjust, AdoptSigma, ConfirmLab, LabSample, SetState
from nirstream.monitor.lab import ledger


def pairs(rig):
    return [(pair.lab, pytest.approx(pair.prediction)) for pair in rig.accuracy().pairs]


def test_a_value_pairs_with_the_spectra_that_carry_its_id():
    rig = Rig()
    for value, sample_id in [(15, "A"), (20, "B"), (22, "B"), (30, "")]:
        rig.run(1, value, sample_id=sample_id)
    rig.lab(21.5, sample_id="B")
    assert pairs(rig) == [(21.5, 21)]


def test_a_value_pairs_by_time_with_the_window_before_the_transport_delay():
    rig = Rig(transport_delay_s=100, window_s=9)
    for value in range(11, 40):
        rig.run(1, value)  # the prediction at START + n is 10 + n
    rig.time += 3 * 86400
    rig.lab(26, time=START + 115)
    assert pairs(rig) == [(26, 25)]
    assert rig.rows("lab_values")[0]["spectra"] == 9


def test_a_value_that_comes_before_its_spectra_waits_with_the_reason():
    rig = Rig()
    rig.lab(21, sample_id="A")
    rig.lab(31, time=START + 500)
    assert ["no spectrum" in row["reason"] for row in rig.rows("lab_values")] == [True, False]
    rig.run(1, 20, sample_id="A")
    rig.time = START + 499
    rig.run(2, 30)
    assert pairs(rig) == [(21, 20), (31, 30)]


def test_a_large_import_keeps_no_live_value_from_pairing(monkeypatch):
    monkeypatch.setattr("nirstream.store.samples._SETTLED_AT_ONCE", 2)
    rig = Rig()
    rig.lab(21, sample_id="A")
    imported(rig, *[(f"old-{n}", START - DAY * n, 20) for n in range(1, 9)])
    rig.lab(31, sample_id="B")
    rig.scan(20, sample_id="A")
    rig.time += 1
    rig.run(1, 30, sample_id="B")
    assert pairs(rig) == [(21, 20), (31, 30)]


def test_a_sample_event_gives_the_time_for_a_value_with_only_an_id():
    rig = Rig(window_s=2)
    rig.run(5, 15)
    rig.run(2, 25)
    rig.send("sample", {"sample_id": "A"})
    rig.run(2, 25)
    rig.run(5, 35)
    rig.lab(24, sample_id="A")
    assert pairs(rig) == [(24, 25)]


def test_a_delayed_sample_event_without_a_time_is_refused():
    assert "time is unknown" in Rig().send("sample", {"sample_id": "A"}, waited_s=600)[0]


def test_a_reused_id_means_the_nearest_run_or_else_the_latest():
    rig = Rig()
    for sample_id, value in [("A", 15), ("B", 20), ("A", 25), ("B", 30)]:
        rig.run(3, value, sample_id=sample_id)
    rig.lab(16, sample_id="A", time=START)
    rig.lab(26, sample_id="A")
    assert pairs(rig) == [(16, 15), (26, 25)]
    rig.run(3, 35, sample_id="A")
    rig.lab(36, sample_id="A")
    assert pairs(rig) == [(16, 15), (26, 25), (36, 35)]


def test_yesterdays_run_of_an_id_is_not_taken_for_todays_sample():
    rig = Rig()
    rig.scan(15, sample_id="A")
    rig.lab(30, sample_id="A", time=START + 80000)
    assert pairs(rig) == []


def test_a_redelivered_value_does_not_pair_with_a_newer_run_of_its_id():
    rig = Rig()
    rig.run(1, 15, sample_id="A")
    rig.lab(16, sample_id="A")
    rig.run(1, 20, sample_id="B")
    rig.run(1, 25, sample_id="A")
    rig.send("lab", {"sample_id": "A", "values": {"fat": 16}}, repeated=True)
    assert pairs(rig) == [(16, 15)]


def test_values_are_corrected_and_withdrawn_and_the_old_ones_stay_on_record():
    rig = Rig(plain_model(names=("fat", "protein")))
    rig.scan(20, sample_id="A")
    rig.send("lab", {"sample_id": "A", "values": {"Fat": 21, "protein": 19}})
    rig.lab(22, sample_id="A")
    rig.lab(22, sample_id="A", time=START)
    assert pairs(rig) == [(22, 20)]
    rig.lab(None, sample_id="A")
    assert pairs(rig) == []
    assert rig.accuracy("protein").window.bias == pytest.approx(-1)
    assert '"Fat":21.0' in rig.rows("journal")[1]["command"]


def test_a_value_that_came_with_a_time_is_corrected_by_its_id_alone():
    rig = Rig()
    rig.scan(20)
    rig.lab(29, sample_id="A", time=START)
    rig.lab(21, sample_id="A")
    assert pairs(rig) == [(21, 20)]
    assert rig.do(AddLab((LabSample({"fat": None}, "B"),))) == "fat has no value to withdraw"
    assert rig.do(AddLab((LabSample({"fat": None}, "A"),))).endswith("was withdrawn")
    assert pairs(rig) == []


def test_an_export_that_is_imported_again_undoes_no_correction():
    rig = Rig()
    rig.scan(20, sample_id="A")
    for value, by_file, counted in [(29, 1, 29), (21, 0, 21), (29, 1, 21), (22, 1, 22)]:
        rig.do(AddLab((LabSample({"fat": value}, "A"),), imported=bool(by_file)))
        assert pairs(rig) == [(counted, 20)]


def test_a_revision_settles_the_order():
    rig = Rig()
    rig.scan(20, sample_id="A")
    rig.lab(22, sample_id="A", revision=2)
    rig.lab(21, sample_id="A", revision=1)
    assert pairs(rig) == [(22, 20)]


@pytest.mark.parametrize(("ok", "outliers", "expected"), [(3, 9, 20), (1, 1, 20), (1, 3, 27.5)])
def test_outliers_join_a_pair_only_where_ok_spectra_are_too_few(ok, outliers, expected):
    rig = Rig()
    rig.run(ok, 20, sample_id="A")
    rig.run(outliers, 30, sample_id="A", outlier=True)
    rig.lab(21, sample_id="A")
    [row] = rig.rows("lab_values")
    assert (row["prediction"], row["with_outliers"]) == (pytest.approx(expected), expected != 20)


def test_a_pair_keeps_the_mean_of_its_spectra():
    rig = Rig()
    rig.run(1, 20, sample_id="A")
    rig.run(1, 30, sample_id="A")
    rig.lab(25, sample_id="A")
    [row] = rig.rows("pair_spectra")
    np.testing.assert_allclose(np.frombuffer(row["absorbance"], "<f4"), [0.25, 0.5, 0.6, 0.7], 0.01)


def test_rolling_statistics_equal_numpys_on_the_latest_pairs():
    rig, residuals = Rig(), np.random.default_rng(1).normal(size=30)
    for residual in residuals:
        rig.pair(residual)
    window, latest = rig.accuracy().window, residuals[-20:]
    assert (window.count, window.rmse, window.bias, window.sep) == pytest.approx(
        (20, np.sqrt(np.mean(latest**2)), latest.mean(), latest.std(ddof=1))
    )
    assert rig.alarms() == {}


def test_drift_is_raised_with_its_beginning_and_clears_when_accuracy_is_back():
    rig = Rig()
    for residual in [0.3, -0.3] * 6:
        rig.pair(residual)
    for _ in range(8):
        rig.pair(2.5)
    assert "2.5 % too low over the last 8" in rig.alarms()["residual_drift"]
    assert "began by 2027-01-02 08:02" in rig.alarms()["residual_drift"]
    assert "RMSE of fat over the last 20" in rig.alarms()["rmse_high"]
    assert rig.health.status == "out_of_specification"
    for residual in [0.3, -0.3] * 9:
        rig.pair(residual)
    assert (rig.alarms(), rig.health.status) == ({}, "good")


def test_one_plausible_large_residual_counts_but_raises_nothing():
    rig = Rig()
    for residual in [0.3, -0.3] * 5 + [15]:
        rig.pair(residual)
    assert (rig.accuracy().window.count, rig.alarms()) == (11, {})


def test_a_typing_error_is_held_until_it_is_confirmed_or_corrected():
    rig = Rig()
    first = rig.pair(205)
    assert "225" in rig.alarms()["lab_held"]
    assert pairs(rig) == []
    rig.lab(22.5, sample_id=first)
    assert (pairs(rig), rig.alarms()) == ([(22.5, 20)], {})
    rig.do(ConfirmLab(sample_id=rig.pair(205)))
    assert (pairs(rig)[1], rig.alarms()) == ((225, 20), {})


def test_two_implausible_values_in_a_row_count_if_they_could_be_true():
    rig = Rig()
    rig.pair(45)
    rig.pair(50)
    assert list(rig.alarms()) == ["residual_drift"]
    assert [row["held"] for row in rig.rows("lab_values")] == [0, 0]


def test_too_few_or_stale_pairs_are_unknown_and_never_good():
    rig = Rig(lab_overdue_h=1)
    assert rig.run(1)["health"] == "maintenance_required"
    for residual in [0.3, -0.3] * 3:
        rig.pair(residual)
    assert rig.run(1)["health"] == "good"
    for _ in range(2):
        rig.time += 1900
        rig.run(1)
    assert rig.run(1)["health"] == "maintenance_required"
    assert list(rig.alarms()) == ["lab_overdue"]


def test_the_lines_own_sigma_is_adopted_from_twenty_pairs_and_kept():
    rig, residuals = Rig(), [2.0, -2.0] * 10
    for residual in residuals[:19]:
        rig.pair(residual)
    with pytest.raises(InputError, match="19 pairs"):
        rig.do(AdoptSigma("fat"))
    rig.pair(residuals[19])
    assert "rmse_high" in rig.alarms()
    rig.do(AdoptSigma("fat"))
    rig.restart()
    assert rig.accuracy().sigma.value == pytest.approx(np.std(residuals, ddof=1))
    assert rig.alarms() == {}
    assert rig.scan(20)["intervals"]["fat"] == pytest.approx([15.705, 24.295], abs=1e-3)


def test_a_line_can_set_its_own_rmse_limit():
    rig = Rig(analytes={"FAT": {"rmse_limit": 0.2}})
    for residual in [0.3, -0.3] * 4:
        rig.pair(residual)
    assert list(rig.alarms()) == ["rmse_high"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"{", "not valid JSON"),
        ({"values": {"fat": 1}}, "needs a sample_id or the time"),
        ({"sample_id": "A", "values": {"fat": "22,5"}}, "must be a number"),
        ({"time": "2027-01-02T08:00:00", "values": {"fat": 1}}, "no offset"),
    ],
)
def test_a_bad_lab_message_is_kept_with_its_cause(message, cause):
    rig = Rig()
    assert cause in rig.send("lab", message)[0]
    assert cause in rig.rows("refusals")[0]["reason"]
    assert rig.rows("lab_values") == []


def test_past_the_limit_on_waiting_values_only_those_with_spectra_are_taken(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_WAITING", 2)
    rig = Rig()
    rig.scan(20, sample_id="D")
    assert [bool(rig.lab(21, sample_id=name)) for name in "ABCD"] == [False, False, True, False]


@pytest.mark.parametrize("count", [2, 5, 7])
def test_a_few_pairs_that_are_far_off_make_no_number_usable(count):
    rig = Rig()
    for n in range(count):
        rig.pair(2.4 * (-1) ** n)  # too even-handed for the CUSUM
    assert "residual_drift" not in rig.alarms()
    assert rig.scan()["health"] == "out_of_specification"


def test_one_far_pair_among_a_few_is_not_yet_good():
    rig = Rig()
    for residual in 0.1, -0.1, 15, 0.1, -0.1:
        rig.pair(residual)
    assert (rig.scan()["health"], rig.alarms()) == ("maintenance_required", {})


def test_pairs_of_outliers_stay_apart_unless_the_line_has_nothing_else():
    rig = Rig()
    for residual in [0.3, -0.3] * 5:
        rig.pair(residual)
    for _ in range(4):
        rig.pair(15, outlier=True)
    assert (rig.accuracy().window.count, len(rig.accuracy().apart), rig.alarms()) == (10, 4, {})
    rig.pair(15, outlier=True)
    assert {"rmse_high", "residual_drift"} <= rig.alarms().keys()
    rig.run(2)
    assert (rig.scan()["health"], len(rig.accuracy().apart), rig.alarms()) == ("good", 5, {})


def test_a_run_of_samples_of_outliers_condemns_no_line_with_familiar_spectra_between():
    rig = Rig()
    for residual in [0.3, -0.3] * 5:
        rig.pair(residual)
    for _ in range(8):
        rig.run(3)
        rig.pair(15, outlier=True)
        assert rig.alarms() == {}


def test_a_rare_familiar_spectrum_does_not_acquit_a_line_of_outliers():
    rig = Rig()
    for _ in range(12):
        rig.pair(15, outlier=True)
    rig.pair(0.1)
    rig.tick()
    assert (rig.scan()["health"], rig.accuracy().apart) == ("out_of_specification", [])


def test_pairs_of_outliers_clear_no_drift():
    rig = Rig()
    for _ in range(10):
        rig.pair(4)
    for _ in range(25):
        rig.pair(0, outlier=True)
    assert "residual_drift" in rig.alarms()


def test_pairs_of_outliers_earn_no_trust():
    rig = Rig()
    for residual in [0.3, -0.3] * 3:
        rig.pair(residual, outlier=True)
    assert rig.scan()["health"] == "maintenance_required"


def test_a_sigma_that_would_make_the_model_useless_is_not_adopted():
    rig = Rig()
    for residual in [9, -9] * 10:
        rig.pair(residual)
    with pytest.raises(InputError, match="whole calibrated range"):
        rig.do(AdoptSigma("fat"))


def test_a_sample_that_was_scanned_in_maintenance_does_not_pair_with_the_belt():
    rig = Rig()
    rig.run(4, 12)
    rig.do(SetState(maintenance=True))
    rig.run(1, 38, sample_id="CUP")
    rig.do(SetState(maintenance=False))
    rig.lab(38, sample_id="CUP")
    [row] = rig.rows("lab_values")
    assert (row["prediction"], "in maintenance" in row["reason"]) == (None, True)


def test_a_typing_error_is_held_though_its_model_has_been_replaced():
    rig = Rig()
    rig.run(1, sample_id="A")
    rig.do(Adjust("fat", 1, why="new lamp"))
    for fat, held in (205, True), (20.5, False):
        rig.lab(fat, sample_id="A")
        assert rig.rows("lab_values")[0]["held"] == held
