"""What becomes of spectra: results, the belt's states, and the alarms that need no lab."""

import pytest

from harness import synthetic
from harness.models import plain_model, plain_spectrum
from harness.rig import START, Rig
from nirstream.monitor.commands import SetState

NO_LAB = {"analytes": {"fat": {"checked_by_lab": False}}}


def test_a_result_has_its_value_interval_model_and_health():
    result = Rig(**NO_LAB).scan(22.5, id="a17", seq=17)
    assert result.pop("t2") < 1
    assert result == {
        "id": "a17",
        "time": "2027-01-02T08:00:00Z",
        "seq": 17,
        "status": "ok",
        "health": "good",
        "live": True,
        "state": "measuring",
        "model": plain_model().id,
        "values": {"fat": 22.5},
        "intervals": {"fat": [20.5, 24.5]},
        "analyte_health": {"fat": "good"},
        "q": 0,
    }


def test_outliers_and_values_out_of_range_are_flagged_and_not_clipped():
    rig = Rig(**NO_LAB)
    outlier, beyond = rig.scan(outlier=True), rig.scan(50)
    assert (outlier["status"], outlier["health"]) == ("outlier", "out_of_specification")
    assert (beyond["values"], beyond["out_of_range"]) == ({"fat": 50}, ["fat"])
    assert beyond["health"] == "out_of_specification"
    assert rig.scan(1e6)["status"] == "outlier"  # in a channel that screening does not see


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"values": [1, 2, 3]}, "3 channels, and the model 4"),
        ({"values": [1, 1, 1, 1]}, "flat"),
        ({"values": [1, 2, 3, float("nan")]}, "not finite"),
        ({"values": [1, 2, 3, 1e300]}, "not finite"),
        ({"axis": [1000, 1100, 1200, 1400]}, "channel 4 is at 1400"),
        ({"product": "pork"}, "'pork' is unknown"),
    ],
)
def test_a_bad_spectrum_is_rejected_with_its_reason_and_disturbs_nothing(fields, cause):
    rig = Rig(**NO_LAB)
    bad = rig.scan(**fields)
    assert (bad["id"], bad["status"], bad["health"]) == ("s1", "rejected", "failure")
    assert cause in bad["reason"]
    assert "values" not in bad
    assert (rig.run(1)["health"], rig.alarms()) == ("good", {})


def test_a_spectrum_of_the_right_shape_at_a_wrong_level_is_an_outlier():
    spectrum = synthetic.spectra(1, 100)[0]
    rig = Rig(synthetic.model(100))
    assert [rig.scan(values=list(k * spectrum))["status"] for k in (1, 2)] == ["ok", "outlier"]


def test_a_field_that_the_line_names_must_be_there():
    rig = Rig(fields={"time": "meta.timestmp", "sample_id": "meta.sample"})
    assert "no field 'meta.timestmp'" in rig.scan(meta={"timestamp": START})["reason"]
    assert rig.scan(meta={"timestmp": START})["status"] == "ok"


def test_an_instrument_that_reboots_to_the_same_time_and_seq_loses_no_scan():
    rig, first, second = Rig(), plain_spectrum(20), plain_spectrum(25)
    for values in first, second, first, second:  # each is delivered twice
        rig.send("spectrum", {"time": START, "seq": 0, "values": values})
    results = rig.results()
    assert [result["values"]["fat"] for result in results] == [20, 25]
    assert results[0]["id"] != results[1]["id"]
    assert list(rig.alarms()) == ["data_gap"]


def test_results_with_a_constant_id_and_no_time_can_be_told_apart():
    rig = Rig()
    for _ in range(4):
        rig.send("spectrum", *({"id": "NIR-2", "values": plain_spectrum()} for _ in range(50)))
    assert len({(result["id"], result["time"]) for result in rig.results()}) == 200


def test_one_bad_signal_does_not_lose_the_product_change_beside_it():
    rig = Rig({"beef": plain_model(), "pork": plain_model(intercept=5)})
    assert (
        "belt must be" in rig.send("state", {"Product": "pork", "belt": "?", "maintenance": 0})[0]
    )
    assert rig.scan(20)["values"] == {"fat": 25}


def test_a_reversed_axis_is_put_in_order():
    result = Rig().scan(values=plain_spectrum(25)[::-1], axis=[1300, 1200, 1100, 1000])
    assert result["values"] == {"fat": 25}


def test_the_instruments_quantity_is_converted_once():
    reflectance = [100 * 10**-a for a in plain_spectrum(25)]
    result = Rig(quantity="reflectance_percent").scan(values=reflectance)
    assert (result["status"], result["values"]["fat"]) == ("ok", pytest.approx(25))


def test_a_spectrum_sent_again_is_scored_once_even_after_a_restart():
    rig, spectrum = Rig(), {"id": "a", "time": START, "values": plain_spectrum()}
    rig.send("spectrum", spectrum, spectrum)
    rig.restart()
    rig.send("spectrum", spectrum, spectrum | {"time": START + 1})
    assert len(rig.results()) == 2
    assert rig.pipeline.lines["belt"].saved.counts == {"ok": 2, "duplicate": 2}
    assert rig.alarms() == {}


def test_retained_measurements_are_not_new():
    rig = Rig()
    rig.send("spectrum", {"values": plain_spectrum()}, retained=True)
    rig.send("lab", {"sample_id": "A", "values": {"fat": 1}}, retained=True)
    assert rig.results() == rig.rows("lab_values") == []


def test_a_run_of_rejections_raises_bad_spectra_until_good_ones_come():
    rig = Rig()
    rig.run(6, values=[1, 2])
    assert "2 channels" in rig.alarms()["bad_spectra"]
    rig.run(30)
    assert rig.alarms() == {}


def test_a_frozen_instrument_is_a_fault():
    rig = Rig()
    last = rig.run(20, values=plain_spectrum())
    assert (last["status"], rig.health.status) == ("rejected", "failure")
    assert "frozen" in rig.alarms()["bad_spectra"]


def test_a_stop_does_not_count_towards_the_delay_of_broker_down():
    rig = Rig()
    rig.tick(broker="connecting")
    rig.scan()
    rig.time += 30
    rig.restart()
    rig.tick(broker="connecting")
    assert rig.alarms() == {}


def test_a_silent_instrument_raises_no_spectra_but_not_while_the_broker_is_down():
    rig = Rig()
    rig.run(1)
    for _ in range(2):
        rig.tick(100, broker="gone")
    assert list(rig.alarms()) == ["broker_down"]
    rig.tick(61)
    assert list(rig.alarms()) == ["no_spectra"]
    assert rig.monitor.prediction(rig.now) is None
    rig.run(1)
    assert rig.alarms() == {}


@pytest.mark.parametrize("per_second", [1, 20])
def test_a_run_of_outliers_raises_spectral_drift_but_a_burst_does_not(per_second):
    rig = Rig()
    rig.run(5, outlier=True, per_second=per_second)
    rig.run(20)
    assert rig.rows("alarm_events") == []
    rig.run(25, outlier=True, per_second=per_second)
    assert "1300 nm" in rig.alarms()["spectral_drift"]
    rig.run(30)
    assert rig.alarms() == {}


def test_out_of_spec_watches_the_smoothed_value_with_a_deadband():
    rig = Rig(smoothing_s=5, analytes={"fat": {"high": 25, "checked_by_lab": False}})
    rig.run(10, 20)
    rig.run(2, 35)
    rig.run(20, 20)
    assert rig.rows("alarm_events") == []
    assert rig.run(30, 27)["health"] == "good"
    assert "above its limit of 25 %" in rig.alarms()["out_of_spec"]
    rig.run(60, 24.8)
    assert "out_of_spec" in rig.alarms()
    rig.run(30, 23)
    assert rig.alarms() == {}


def test_an_empty_belt_is_a_state_that_stays_out_of_pairs_and_alarms():
    rig = Rig(**NO_LAB)
    rig.send("state", {"belt": "empty"})
    result = rig.run(30, outlier=True)
    assert (result["status"], result["health"]) == ("no_product", "function_check")
    assert "values" not in result
    rig.lab(20, time=rig.time)
    rig.tick(120)
    assert (rig.alarms(), rig.accuracy().pairs) == ({}, [])
    rig.send("state", {"belt": True})
    assert rig.run(1)["health"] == "good"


def test_a_belt_that_seems_empty_for_too_long_alarms():
    rig = Rig(empty_belt={"level_above": 2, "max_s": 100})
    assert rig.run(90, values=[6, 6, 6, 6])["status"] == "no_product"
    assert rig.alarms() == {}
    rig.run(25, values=[6, 6, 6, 6])
    assert (list(rig.alarms()), rig.health.status) == (["no_product"], "failure")


def test_a_dead_lamp_under_a_loaded_belt_alarms_soon():
    rig = Rig(empty_belt={"level_above": 2})
    rig.run(12, values=[6, 6, 6, 6], belt="loaded")
    assert "signal says loaded" in rig.alarms()["no_product"]


def test_maintenance_silences_alarms_and_stays_out_of_pairs():
    rig = Rig()
    rig.send("state", {"maintenance": False})
    rig.do(SetState(maintenance=True))
    rig.send("state", {"maintenance": False}, retained=True)
    assert rig.run(30, outlier=True, sample_id="A")["health"] == "function_check"
    rig.run(10, values=[1])
    rig.lab(20, sample_id="A")
    rig.tick(120)
    assert (rig.alarms(), rig.accuracy().pairs) == ({}, [])


def test_each_product_has_its_own_model_and_statistics():
    rig = Rig({"beef": plain_model(), "pork": plain_model(intercept=5)}, changeover_s=5)
    assert "no product is named" in rig.scan()["reason"]
    rig.pair(1, product="Beef")
    rig.send("state", {"product": "pork"})
    result = rig.run(2, 20)
    assert (result["values"], result["state"]) == ({"fat": 25}, "changeover")
    assert rig.run(5, 20)["state"] == "measuring"
    rig.pair(2)
    biases = [rig.accuracy(product=name).window.bias for name in ("beef", "pork")]
    assert biases == pytest.approx([1, -3])
    rig.send("state", {"product": "lamb"})
    assert "'lamb' is unknown" in rig.scan()["reason"]


def test_a_gap_in_the_sequence_raises_data_gap_but_a_restarted_counter_does_not():
    rig = Rig()
    for seq in (7, 8, 0, 1):
        rig.run(1, seq=seq)
    rig.send("spectrum", b"garbled")
    rig.run(1, seq=3)
    assert rig.alarms() == {}
    rig.run(1, seq=10)
    assert "6 spectra never arrived" in rig.alarms()["data_gap"]


def test_a_sound_spectrum_with_the_id_and_time_of_a_rejected_one_is_scored():
    rig = Rig()
    for _ in range(2):
        rig.scan(id="a", values=[0.2])
    assert "data_gap" not in rig.alarms()
    assert rig.scan(id="a")["status"] == "ok"
    assert "Different spectra" in rig.alarms()["data_gap"]


@pytest.mark.parametrize("buffers", [2, 5])
def test_an_instrument_that_takes_stuck_buffers_in_turn_has_frozen(buffers):
    rig, stuck = Rig(**NO_LAB), [plain_spectrum(20 + n) for n in range(buffers)]
    for n in range(30):
        last = rig.run(1, values=stuck[n % buffers])
    assert (last["health"], list(rig.alarms())) == ("failure", ["bad_spectra"])


def test_a_spectrum_that_is_flat_in_single_precision_is_harmless_as_drift_is_raised():
    rig, barely = Rig(synthetic.model(100)), [3 + 3e-7 * (-1) ** n for n in range(100)]
    for spectrum in synthetic.spectra(30, 100):
        rig.run(1, values=list(2 * spectrum))
        assert rig.run(1, values=barely)["health"] == "failure"
        barely[0] += 1e-9


def slowly(rig, value, **fields):
    rig.tick(600)
    return rig.scan(value, **fields)


def test_at_one_scan_in_ten_minutes_delays_and_changeovers_take_their_real_time():
    limits = {"fat": {"high": 25}}
    products = {name: {"model": name, "analytes": limits} for name in ("beef", "pork")}
    models = {"beef": plain_model(), "pork": plain_model(intercept=1)}
    rig = Rig(models, products=products, no_spectra_s=900)
    for _ in range(3):
        slowly(rig, 20, product="beef")
    assert [slowly(rig, 20, product="pork")["state"] for _ in "12"] == ["changeover", "measuring"]
    for _ in range(2):
        slowly(rig, 27, product="pork")
    assert list(rig.alarms()) == ["out_of_spec"]


def test_a_pause_on_a_fast_line_does_not_end_a_changeover():
    rig = Rig({"beef": plain_model(), "pork": plain_model(intercept=1)})
    rig.run(5, product="beef")
    rig.run(5, product="pork")
    rig.time += 600
    assert rig.scan(product="pork")["state"] == "changeover"


def test_a_run_of_refused_messages_raises_an_alarm_that_one_alone_does_not():
    rig = Rig()
    rig.send("lab", b"{")
    assert rig.alarms() == {}
    rig.send("lab", {"sample_id": "A", "values": {"fat": "22,5"}})
    assert "must be a number" in rig.alarms()["messages_refused"]


def test_a_slow_instrument_has_frozen_by_its_third_identical_scan():
    rig, stuck, statuses = Rig(no_spectra_s=1500), plain_spectrum(), []
    for _ in range(3):
        rig.tick(600)
        statuses.append(rig.scan(values=stuck)["status"])
    assert statuses == ["ok", "ok", "rejected"]


@pytest.mark.parametrize(
    ("stated", "settings"),
    [
        ("Reflectance", {}),
        ("absorbance", {"quantity": "reflectance"}),
        (500, {"quantity": "reflectance"}),
    ],
)
def test_a_spectrum_is_of_the_quantity_that_the_line_or_else_the_message_states(stated, settings):
    rig, reflectance = Rig(**settings), [10**-value for value in plain_spectrum(21)]
    result = rig.scan(values=reflectance, quantity=stated)
    assert (result["status"], result["values"]["fat"]) == ("ok", pytest.approx(21))
