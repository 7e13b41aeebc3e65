"""The plain model reads fat as 100 times the first channel, from 10 to 40, with a sigma of 1."""

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.provenance import Provenance
from nirstream.monitor.commands import Adjust, AdoptSigma, Rollback, SetBaseline, SetState
from tests.monitor.checks.test_watch import activate, check

BOTH = plain_model(names=("fat", "water"))


def adjust(rig, bias, analyte="fat", **fields):
    return rig.do(Adjust(analyte, bias, **{"why": "new lamp"} | fields))


def pairs(rig, residuals, **fields):
    """Water's lab values agree."""
    for n, residual in enumerate(residuals):
        sample = rig.pair(residual + 0.1 * (-1) ** n, **fields)
        rig.lab(20, "water", sample_id=sample, time=rig.time)


def health(rig, **fields):
    return tuple(rig.scan(**fields)["analyte_health"].values())


def test_an_adjusted_analyte_is_usable_but_must_earn_good_and_the_others_keep_theirs():
    rig = Rig(BOTH)
    pairs(rig, [0] * 5 + [3] * 6)
    assert health(rig) == ("out_of_specification", "good")
    adjust(rig, 3)
    rig.restart()
    assert rig.scan()["values"] == {"fat": 23, "water": 20}
    assert (health(rig), rig.alarms()) == (("maintenance_required", "good"), {})
    assert "new lamp" in rig.rows("journal")[-1]["command"]
    pairs(rig, [3] * 5)
    assert health(rig) == ("good", "good")
    rig.do(Rollback())
    assert rig.scan()["values"]["fat"] == 20
    assert "residual_drift" in rig.alarms()


def test_the_slope_multiplies_before_the_bias_is_added_and_an_adopted_sigma_follows():
    rig = Rig()
    for n in range(20):
        rig.pair(0.5 * (-1) ** n)
    rig.do(AdoptSigma("fat"))
    sigma = rig.accuracy().sigma.value
    adjust(rig, -3, "FAT", slope=1.2)
    assert rig.scan(30)["values"]["fat"] == pytest.approx(33)
    assert rig.accuracy().sigma.value == pytest.approx(1.2 * sigma)


def test_a_new_lamp_is_accepted_but_only_for_the_analytes_that_someone_speaks_for():
    rig = Rig(BOTH)
    pairs(rig, [0] * 5)
    rig.run(90, outlier=True)
    assert "spectral_drift" in rig.alarms()
    assert "may have moved water" in adjust(rig, 3)
    result = rig.run(90, outlier=True)
    assert (result["status"], rig.alarms()) == ("ok", {})
    assert health(rig, outlier=True) == ("maintenance_required", "out_of_specification")
    widths = {name: high - low for name, (low, high) in result["intervals"].items()}
    assert widths["fat"] > 1.5 * widths["water"]
    assert rig.scan()["status"] == "outlier"  # the old lamp's spectra: no limit has grown

    adjust(rig, 0, "water")
    assert health(rig, outlier=True) == ("maintenance_required",) * 2
    assert len(rig.accuracy("water").pairs) == 5
    pairs(rig, [3] * 5, outlier=True)
    assert health(rig, outlier=True) == ("good", "good")


def test_two_lab_values_speak_for_an_analyte_after_a_new_lamp():
    rig = Rig(BOTH)
    rig.run(90, outlier=True)
    adjust(rig, 3)
    pairs(rig, [3, 3], outlier=True)
    assert health(rig, outlier=True) == ("maintenance_required",) * 2


def test_a_bare_belt_is_never_accepted():
    rig = Rig()
    for second in range(90):
        rig.run(1, values=[0.2, 0.5 + second / 1e5, 1.2, 0.3])
    with pytest.raises(InputError, match="Check that the product is under the probe"):
        adjust(rig, 1)


@pytest.mark.parametrize(
    ("residuals", "fields", "why"),
    [
        ([], {"bias": 150}, "from 20 to 170 %"),
        ([], {"bias": -14}, "Check the sign"),
        ([], {"bias": 0}, "changes nothing"),
        ([], {"bias": 0, "slope": -1}, "slope must be from 0.5 to 2"),
        ([], {"bias": 1, "why": " "}, "needs a reason"),
        ([], {"bias": 1, "analyte": "oil"}, "no analyte 'oil'"),
        ([0, 3], {"bias": -3}, "5.9 % too low: the bias to add is 2.9"),
        ([1.5] * 10, {"bias": 0.001}, "the bias to add is 1.5"),
        ([2.4, -2.4] * 5, {"bias": 0.001}, "would not cure rmse_high"),
    ],
)
def test_an_absurd_adjustment_changes_nothing(residuals, fields, why):
    rig = Rig(BOTH)
    pairs(rig, residuals)
    rig.scan()
    alarms = rig.alarms()
    with pytest.raises(InputError, match=why):
        adjust(rig, **fields)
    assert (rig.scan()["model"], rig.alarms()) == (BOTH.id, alarms)


def service(rig):
    rig.tick()
    rig.do(SetState(maintenance=True))
    rig.do(SetState(maintenance=False))
    rig.tick(120)


def test_a_lab_value_from_before_a_service_does_not_speak_against_it():
    rig = Rig(BOTH)
    pairs(rig, [3])
    service(rig)
    assert "take a sample" in adjust(rig, -1)


def test_after_a_service_it_takes_a_new_lab_value_to_overrule_an_alarm():
    rig = Rig(BOTH)
    pairs(rig, [3] * 6)
    service(rig)
    with pytest.raises(InputError, match="take a new sample"):
        adjust(rig, -1)
    assert "residual_drift" in rig.alarms()
    pairs(rig, [-1])
    adjust(rig, -1)
    assert health(rig)[0] == "maintenance_required"


def test_it_clears_a_failed_check_only_by_undoing_the_move():
    rig = Rig()
    check(rig)
    check(rig, film=3)
    with pytest.raises(InputError, match="reads 3 % too high: the bias to add is -3"):
        adjust(rig, 3)
    adjust(rig, -1)
    assert "check_failed" in rig.alarms()
    adjust(rig, -2)
    assert "check_failed" not in rig.alarms()


def test_it_does_not_lift_the_mark_of_no_good():
    rig = Rig(replace(plain_model(), provenance=Provenance(no_good=("fat",))))
    adjust(rig, 1)
    assert health(rig) == ("out_of_specification",)


def test_a_standards_move_is_not_undone_too_far_or_twice():
    rig = Rig()
    check(rig)
    check(rig, film=3)
    with pytest.raises(InputError, match="the bias to add is -3"):
        adjust(rig, -5)
    adjust(rig, -3)
    with pytest.raises(InputError, match="made up for already"):
        adjust(rig, -3)


def test_a_move_that_a_repair_may_have_undone_is_left_to_the_lab():
    rig = Rig()
    check(rig)
    activate(rig, plain_model(-3.0))  # from lab values, after a film that no check had seen
    check(rig, film=3)
    assert "may already allow for that" in rig.alarms()["check_failed"]
    with pytest.raises(InputError, match="Take a lab sample"):
        adjust(rig, -3)
    rig.do(SetBaseline())
    assert not rig.alarms()


def test_checks_that_pass_by_an_adjustment_do_not_join_the_baseline():
    rig = Rig()
    check(rig)
    check(rig, film=3)
    adjust(rig, -3)
    for _ in range(5):
        check(rig, film=3)
    [standard] = rig.status.checks
    assert (standard.baseline_checks, round(standard.moves[0].move, 1)) == (1, 0)


@pytest.mark.parametrize("order", [("beef", "pork"), ("pork", "beef")])
def test_products_on_one_model_are_each_adjusted_once_and_fail_again_when_clean(order):
    rig = Rig(dict.fromkeys(("beef", "pork"), plain_model()), changeover_s=0)
    check(rig)
    check(rig, film=3)
    for product in order:
        assert health(rig, product=product) == ("out_of_specification",)
        adjust(rig, -3, product=product)
        assert health(rig, product=product) == ("maintenance_required",)
        with pytest.raises(InputError, match="made up for already"):
            adjust(rig, -3, product=product)
    check(rig)
    assert {health(rig, product=product) for product in order} == {("out_of_specification",)}


def test_a_rollback_brings_the_spectra_s_drift_back():
    rig = Rig()
    rig.run(90, outlier=True)
    adjust(rig, 1)
    rig.do(Rollback())
    assert rig.run(1)["health"] == "out_of_specification"
    assert rig.run(20)["health"] == "maintenance_required"


def test_a_repair_that_is_rolled_back_no_longer_casts_doubt_on_the_standard():
    rig = Rig()
    check(rig)
    activate(rig, plain_model(-3.0))
    check(rig, film=3)
    rig.do(Rollback())
    adjust(rig, -2.9)
    assert not rig.alarms()
