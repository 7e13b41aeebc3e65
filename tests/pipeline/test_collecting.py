"""A line with `collect` and no model."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.commands import Activate, AmendLab, Rollback, TakeSample
from nirstream.monitor.status import CollectedStatus

AXIS = [1000, 1100, 1200, 1300]


def collecting(**settings):
    return Rig(NO_MODEL, **{"collect": ["fat"]} | settings)


def activate(rig, model):
    return rig.do(Activate(model.id), model)


def test_it_stores_spectra_and_publishes_no_number():
    rig = collecting()
    result = rig.run(3)
    assert {key: result[key] for key in result.keys() - {"id", "time"}} == {
        "status": "collected",
        "health": "function_check",
        "live": True,
        "state": "measuring",
    }
    status = rig.status
    assert (status.health, status.condition) == ("function_check", "function_check")
    assert status.analyte_health == {"fat": "function_check"}
    assert (status.products[0].model, status.products[0].analytes) == ("", [])
    assert len(rig.rows("spectra")) == 3
    rig.tick(100)
    assert (rig.status.health, set(rig.alarms())) == ("failure", {"no_spectra"})


def test_samples_pair_by_id_mark_and_time_and_are_counted():
    rig = collecting(collect=["fat (%)", "oil"], analytes={"fat": {"lab_names": ["SOX"]}})
    rig.pair(0, 12)
    rig.run(100, 20)
    rig.do(TakeSample("marked"))
    rig.run(100, 30)
    assert rig.lab(215, "sox", sample_id="marked") == []
    rig.lab(31, "FAT", time=rig.time - 5)
    rig.lab(99, time=rig.time - 9999)
    assert rig.status.collecting == [
        CollectedStatus("fat", "%", 3, 12, 215),
        CollectedStatus("oil", "", 0, None, None),
    ]
    assert rig.do(AmendLab(sample_id="marked", values={"fat": 21.5})).startswith("fat paired;")
    rig.restart()
    assert rig.status.collecting[0] == CollectedStatus("fat", "%", 3, 12, 31)
    assert rig.monitor.lab._history.values.count() == {"paired": 3, "unpaired": 1}


def test_a_stray_first_message_does_not_fix_the_axis_and_a_settled_one_stays():
    rig = collecting()
    rig.scan(values=[1, 2, 3])
    assert [rig.scan()["status"] for _ in range(12)] == ["rejected", *["collected"] * 11]
    rig.restart()
    reasons = {rig.scan(values=[1, 2, n])["reason"] for n in range(15)}
    assert reasons == {"the spectrum has 3 channels, and the line 4"}
    assert "bad_spectra" in rig.alarms()


@pytest.mark.parametrize("values", [[0.5] * 4, [0.2, None, 0.6, 0.7], [0.2]])
def test_what_no_model_could_score_is_rejected(values):
    assert collecting().scan(values=values)["status"] == "rejected"


def test_counts_are_averaged_as_absorbance_on_the_lines_axis():
    rig = collecting(quantity="counts", average=2, axis=AXIS)
    rig.send("spectrum", {"dark": [100] * 4, "white": [1100] * 4})
    rig.send("spectrum", {"values": [200, 110, 200, 1100]})
    rig.send("spectrum", {"values": [200, 200, 200, 110], "axis": AXIS[::-1]})
    [result], [row] = rig.results(), rig.rows("spectra")
    assert (result["status"], result["scans"]) == ("collected", 2)
    assert np.frombuffer(row["absorbance"], "<f4") == pytest.approx([1.5, 1.5, 1, 0.5])


def test_another_axis_is_resampled_only_on_request():
    other = {"axis": np.linspace(950, 1350, 9).tolist(), "values": np.linspace(1, 9, 9).tolist()}
    assert "but the line's has 4 channels" in collecting(axis=AXIS).scan(**other)["reason"]
    rig = collecting(axis=AXIS, resample=True)
    rig.scan(**other)
    assert np.frombuffer(rig.rows("spectra")[0]["absorbance"], "<f4") == pytest.approx([2, 4, 6, 8])


def test_normalised_spectra_are_not_taken_for_frozen_but_repeats_are():
    rig = collecting()
    for n in range(30):
        rig.time += 1
        assert rig.scan(values=[-n - 1, n + 1, -1, 1])["status"] == "collected"
    assert rig.run(30, values=plain_spectrum())["status"] == "rejected"


@pytest.mark.parametrize("way", ["activate", "configuration", "configuration, still collecting"])
def test_the_first_model_carries_on_and_must_earn_its_health_from_new_samples(way):
    rig = collecting()
    for value in range(10, 40, 3):
        rig.pair(0, value)
    rig.time += 100
    rig.scan(25, sample_id="late")
    rig.time += 100
    if way == "activate":
        assert activate(rig, plain_model()) == f"The model {plain_model().id} is active"
    else:
        rig.reload(plain_model(), collect=["fat"] if "still" in way else [])
    rig.restart()
    assert rig.lab(25, sample_id="late") == []
    assert rig.scan(20)["analyte_health"] == {"fat": "maintenance_required"}
    assert (rig.accuracy().pairs, rig.status.collecting) == ([], [])
    assert rig.monitor.lab._history.values.count() == {"paired": 11}
    for _ in range(5):
        rig.pair(0.1)
    assert rig.scan()["health"] == "good"


def test_the_first_model_must_fit_what_was_collected_and_can_be_rolled_back():
    rig = collecting(collect=["fat (g/L)"])
    rig.run(2, axis=[900, 1000, 1100, 1200])
    with pytest.raises(InputError, match="collected in g/L"):
        activate(rig, plain_model())
    rig.reload(NO_MODEL, collect=["fat"])
    with pytest.raises(InputError, match="line's spectra have 4 channels from 900"):
        activate(rig, plain_model())
    with pytest.raises(InputError, match="cannot be the first model"):
        rig.reload(plain_model())
    activate(rig, replace(plain_model(), axis=(900.0, 1000.0, 1100.0, 1200.0), screening=None))
    assert rig.scan()["values"] == {"fat": 20}
    rig.do(Rollback())
    assert (rig.scan()["status"], rig.status.health) == ("collected", "function_check")


def test_a_line_with_a_model_can_collect_another_analyte_or_product():
    rig = Rig(collect=["fat", "oil"])
    rig.scan(sample_id="A")
    rig.send("lab", {"sample_id": "A", "values": {"fat": 20, "oil": 3}})
    assert rig.status.collecting == [CollectedStatus("oil", "", 1, 3, 3)]
    assert len(rig.accuracy().pairs) == 1

    products = {"beef": {"model": "beef"}, "pork": None}
    rig = Rig({"beef": plain_model(), "pork": NO_MODEL}, products=products, collect=["fat"])
    assert rig.run(40, product="beef")["health"] == "maintenance_required"
    assert rig.run(40, product="pork")["health"] == rig.status.health == "function_check"


def test_only_a_pixel_that_was_dead_from_the_start_may_be_lacking():
    def status(rig, *gaps):
        values = np.random.default_rng().uniform(size=10)
        values[list(gaps)] = np.nan
        return rig.scan(values=[None if np.isnan(value) else value for value in values])["status"]

    rig = collecting()
    assert [status(rig, 0) for _ in range(3)] == ["rejected", "rejected", "collected"]
    rig.restart()
    assert (status(rig, 0), status(rig), status(rig, 0, 5)) == ("collected",) * 2 + ("rejected",)
    rig = collecting()
    assert [status(rig), *(status(rig, 0) for _ in range(4))] == ["collected", *["rejected"] * 4]


def test_a_first_model_in_another_unit_must_be_allowed():
    rig, model = Rig(NO_MODEL, collect=["fat (g/kg)"]), plain_model()
    with pytest.raises(InputError, match=r"in %, but it was collected in g/kg.*--allow-change"):
        activate(rig, model)


def test_collecting_anew_is_no_way_round_the_gate_on_units():
    rig, model = Rig(), plain_model()
    rig.reload(NO_MODEL, collect=["fat"])
    with pytest.raises(InputError, match="in g/kg, but the line's is in %"):
        activate(rig, replace(model, analytes=(replace(model.analytes[0], unit="g/kg"),)))
