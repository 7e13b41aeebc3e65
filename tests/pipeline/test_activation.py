"""Switching models: one gate, and evidence that follows each analyte's predictor."""

from functools import partial

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.provenance import Provenance
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.commands import Acknowledge, Activate, AdoptSigma, Rollback

SHIFTED = plain_model(intercept=3)


def activate(rig, model=SHIFTED):
    return rig.do(Activate(model.id, by="chemist", why="drift"), model)


def test_an_activated_model_outlives_a_restart_and_is_rolled_back():
    rig = Rig()
    for _ in range(4):
        rig.pair(3)
    activate(rig)
    rig.restart()
    result = rig.run(1, 20)
    assert (result["values"], result["model"], rig.alarms()) == ({"fat": 23}, SHIFTED.id, {})
    rig.do(Rollback())
    assert (rig.run(1, 20)["values"], list(rig.alarms())) == ({"fat": 20}, ["residual_drift"])
    with pytest.raises(InputError, match="no earlier model"):
        rig.do(Rollback())
    assert sum('"by":"chemist","why":"drift"' in row["command"] for row in rig.rows("journal")) == 1


def test_a_late_lab_value_is_compared_with_the_model_that_was_active_then():
    rig = Rig()
    rig.scan(20, sample_id="A")
    activate(rig)
    rig.lab(21, sample_id="A")
    [row] = rig.rows("lab_values")
    assert (row["prediction"], row["model"], rig.accuracy().pairs) == (20, plain_model().id, [])


def test_a_changed_model_file_takes_over_from_an_activated_model():
    rig = Rig()
    activate(rig)
    rig.reload(plain_model(intercept=7))
    assert rig.scan(20)["values"] == {"fat": 27}
    assert '"by":"configuration"' in rig.rows("journal")[-1]["command"]


def with_fat(**changes):
    return replace(SHIFTED, analytes=(replace(SHIFTED.analytes[0], **changes),))


other_meanings = pytest.mark.parametrize(
    ("model", "cause"),
    [
        (replace(SHIFTED, axis=(600.0, 1100.0, 1200.0, 1300.0)), "from 600 to"),
        (replace(SHIFTED, quantity="reflectance"), "takes reflectance"),
        (with_fat(name="Fett"), "does not predict fat"),
        (with_fat(unit="g/kg"), "in g/kg"),
        (with_fat(unit=""), "without a unit"),
        (with_fat(low=100, high=400), "looks like another unit"),
    ],
)


@other_meanings
def test_a_model_with_another_meaning_is_refused_as_a_command_and_at_a_reload(model, cause):
    rig = Rig()
    for way_in in partial(activate, rig), rig.reload:
        with pytest.raises(InputError, match=f"{cause}.*--allow-change"):
            way_in(model)
    assert rig.scan(20)["values"] == {"fat": 20}


@other_meanings
def test_at_a_start_it_makes_the_old_models_numbers_doubtful_until_it_is_allowed(model, cause):
    rig = Rig()
    rig.reload(model, by_restart=True)
    result = rig.scan(20)
    assert (result["values"], result["health"]) == ({"fat": 20}, "out_of_specification")
    assert cause in rig.alarms()["model_refused"]
    rig.do(Activate(model.id, allow_change=True), model)
    rig.restart()
    assert (rig.scan()["model"], rig.alarms()) == (model.id, {})


def test_a_rollback_over_a_change_of_unit_must_be_allowed_too():
    rig, other = Rig(), with_fat(unit="g/kg")
    rig.do(Activate(other.id, allow_change=True), other)
    with pytest.raises(InputError, match="rollback --allow-change"):
        rig.do(Rollback())
    rig.do(Rollback(allow_change=True))
    assert rig.scan()["model"] == plain_model().id


def test_repairing_one_analyte_leaves_anothers_alarm_and_its_acknowledgement():
    both = plain_model(names=("fat", "protein"))
    rig = Rig(both)
    for _ in range(6):
        rig.lab(23, "protein", sample_id=rig.pair(3), time=rig.time)
    rig.do(Acknowledge("residual_drift", analyte="protein"))
    activate(rig, replace(both, analytes=(SHIFTED.analytes[0], both.analytes[1])))
    healths = rig.scan()["analyte_health"]
    assert healths == {"fat": "maintenance_required", "protein": "out_of_specification"}
    assert rig.monitor.alarms.get(AlarmKey("residual_drift", "", "protein")).state == "acknowledged"


def test_a_repair_that_leaves_the_screening_leaves_spectral_drift():
    rig = Rig()
    rig.run(25, outlier=True)
    activate(rig)
    assert (rig.run(1)["health"], list(rig.alarms())) == (
        "out_of_specification",
        ["spectral_drift"],
    )


@pytest.mark.parametrize("way_in", ["activate", "reload"])
def test_a_mark_of_no_good_counts_though_the_same_fit_came_before_without_it(way_in):
    rig, marked = Rig(), replace(plain_model(), provenance=Provenance(no_good=("fat",)))
    (partial(activate, rig) if way_in == "activate" else rig.reload)(marked)
    assert "no good" in rig.scan()["analyte_reasons"]["fat"]
    rig.reload(plain_model(), by_restart=True)
    assert rig.scan()["health"] == "out_of_specification"


def test_limits_for_an_analyte_that_the_active_model_lacks_stop_no_start():
    rig, both = Rig(), plain_model(names=("fat", "protein"))
    rig.reload(both, analytes={"protein": {"high": 30}})
    rig.do(Rollback())
    rig.restart()
    assert rig.scan(20)["values"] == {"fat": 20}


def test_a_model_that_its_fit_found_no_good_is_doubtful_until_the_line_adopts_a_sigma():
    rig = Rig(replace(plain_model(), provenance=Provenance(no_good=("fat",))))
    for residual in (1, -1) * 10:  # as large as the fit said, and so no alarm
        rig.pair(residual)
    assert (rig.scan()["health"], rig.alarms()) == ("out_of_specification", {})
    assert "no good" in rig.health.reason
    rig.do(AdoptSigma("fat"))
    assert rig.scan()["health"] == "good"


def test_a_model_without_screening_is_doubtful_until_the_lab_confirms_it():
    rig = Rig(replace(plain_model(), screening=None))
    assert rig.scan()["health"] == "out_of_specification"
    for residual in (1, -1) * 3:
        rig.pair(residual)
    assert rig.scan()["health"] == "good"
