"""Standards on a running line. The plain model reads fat as 100 times the first channel."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

from harness.models import noise, plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.blank import NO_MODEL
from nirstream.model.term import Term
from nirstream.monitor.commands import Activate, RetireStandard, Rollback, SetBaseline, SetState
from nirstream.monitor.health import USABLE
from nirstream.store.checks import stored_checks
from nirstream.store.lines import mark_as_restored


def tile(film=0.0):
    """Under a film that moves fat by so many sigmas."""
    return (np.array([0.8 + film / 100, 0.8, 0.81, 0.82]) + noise.normal(0, 1e-5, 4)).tolist()


def scan_tile(rig, film=0.0, scans=3, **fields):
    for _ in range(scans):
        rig.time += 0.5
        result = rig.scan(**{"values": tile(film)} | fields)
    return result


def check(rig, film=0.0, standard="tile", **fields):
    result = scan_tile(rig, film, standard=standard, **fields)
    rig.tick(5)
    return result


def outcomes(rig):
    return [record.outcome for record in stored_checks(rig.db, "belt")]


def with_protein():
    """Protein is read from the last channel, which no film here touches."""
    model = plain_model(names=("fat", "protein"))
    fat, protein = model.analytes
    terms = (Term(channels=(3,), coefficients=(30.0,)),)
    return replace(model, analytes=(fat, replace(protein, terms=terms)))


def activate(rig, model, product=None):
    rig.do(Activate(model.id, product), model)


def test_a_film_makes_just_its_analytes_doubtful_until_a_good_check():
    rig = Rig(with_protein())
    check(rig)
    scan_tile(rig, film=1, standard="tile")
    health = rig.scan()["analyte_health"]  # the first product ends the check, and feels it
    assert health == {"fat": "out_of_specification", "protein": "maintenance_required"}
    assert re.search(r"fat reads (1|0.99)\S* % too high", rig.alarms()["check_failed"])
    [status] = rig.status.checks
    assert (status.outcome, [round(each.move, 1) for each in status.moves]) == ("failed", [1, 0])
    rig.restart()
    assert rig.scan()["health"] == "out_of_specification"
    check(rig)
    assert rig.scan()["health"] in USABLE
    assert outcomes(rig)[::2] == ["baseline", "failed", "baseline"]


@pytest.mark.parametrize("average", [1, 2])
def test_a_standard_is_never_product(average):
    """Not even one that is a sealed sample of it, scanned so long that it might seem frozen."""
    rig = Rig(average=average, changeover_s=0)
    rig.send("spectrum", *({"values": plain_spectrum(), "batch": "B1"} for _ in range(2)))
    rig.run(2, 20.0, sample_id="S1")
    cell = plain_spectrum(35.0)
    result = rig.run(30, values=cell, standard="cell", sample_id="S1", batch="B2")
    assert (result["status"], result["state"]) == ("standard", "checking")
    assert (result["standard"], result["health"]) == ("cell", "function_check")
    assert not result.keys() & {"values", "intervals", "sample_id"}
    assert rig.status.products[0].analytes[0].value is None
    assert rig.run(2, 20.0)["values"] == {"fat": pytest.approx(20)}
    assert rig.status.products[0].analytes[0].smoothed == pytest.approx(20)
    rig.lab(20.0, sample_id="S1")
    rig.lab(20.0, time=rig.time - 15)
    assert [row["prediction"] for row in rig.rows("lab_values")] == [pytest.approx(20)] * 2
    rig.do(SetState(batch=""))
    rig.tick()
    assert [(row["batch"], row["results"]) for row in rig.rows("batches")] == [("B1", 6 / average)]
    assert not rig.alarms()


def test_a_signal_takes_in_scans_of_the_product_that_do_not_count():
    rig = Rig()
    for film in 0, 0.3:
        rig.send("state", {"standard": "tile"})
        for value in range(12, 32):  # the operator walks to the probe
            assert rig.run(1, value)["status"] == "standard"
        scan_tile(rig, film, scans=8)
        rig.run(1, 25.0)
        rig.send("state", {"standard": ""})
        assert rig.run(1)["health"] in USABLE
    assert [(r.scans, round(r.move, 2)) for r in stored_checks(rig.db, "belt")] == [
        (8, 0),
        (8, 0.3),
    ]


def test_each_source_ends_only_its_own_check():
    rig = Rig()
    rig.do(SetState(standard="tile"))
    rig.send("state", {"standard": False})
    assert rig.status.standard == "tile"
    rig.send("state", {"standard": "tile"})
    assert "until the state topic ends it" in rig.do(SetState(standard=""))
    rig.send("state", {"standard": ""})
    assert rig.status.state == "measuring"


@pytest.mark.parametrize("fields", [{}, {"standard": "tile"}], ids=["signal", "field"])
def test_a_check_that_is_left_on_raises_an_alarm_and_is_void(fields):
    rig = Rig(checks={"longest_s": 20})
    check(rig)
    rig.do(SetState(standard="" if fields else "tile"))
    assert rig.run(30, **fields)["status"] == "standard"
    assert "check_left_on" in rig.alarms()
    rig.do(SetState(standard=""))
    assert rig.run(1)["health"] in USABLE
    assert (outcomes(rig), list(rig.alarms())) == (["baseline", "void"], ["check_overdue"])


def test_a_long_check_outlives_a_restart_and_a_bad_scan():
    rig = Rig()
    check(rig)
    scan_tile(rig, 0.2, scans=70, standard="tile")
    rig.restart()
    scan_tile(rig, 9, scans=1, standard="tile")
    assert scan_tile(rig, scans=1, standard="tile", values=[1, 2])["status"] == "rejected"
    check(rig, 0.2)
    assert stored_checks(rig.db, "belt")[-1].move == pytest.approx(0.2, abs=0.01)
    assert outcomes(rig) == ["baseline"] * 2


def test_a_window_that_changes_during_the_scans_gives_two_checks():
    rig = Rig()
    scan_tile(rig, scans=5, standard="tile")
    check(rig, film=-1)
    assert outcomes(rig) == ["baseline", "failed"]


def test_a_wrong_standard_is_void_once_and_may_become_the_baseline():
    rig = Rig()
    check(rig)
    check(rig, values=[0.1, 0.9, 0.1, 0.9])
    assert "another material" in rig.alarms()["check_overdue"]
    assert rig.scan()["health"] == "maintenance_required"
    check(rig, values=[0.1, 0.9, 0.1, 0.9])
    assert list(rig.alarms()) == ["check_failed"]
    rig.do(SetBaseline())
    assert not rig.alarms()
    check(rig, values=[0.1, 0.9, 0.1, 0.9])
    assert outcomes(rig) == ["baseline", "void", "failed", "baseline", "baseline"]


def test_each_standard_fails_and_falls_due_on_its_own():
    rig = Rig(checks={"overdue_h_by_standard": {"Cell": 200}}, no_spectra_s=1e9)
    with pytest.raises(InputError, match="none yet"):
        rig.do(SetBaseline("tile"))
    for name in "tile", "cell":
        check(rig, standard=name)
    check(rig, 1, "TILE")
    check(rig, 0, "cell")
    rig.tick(73 * 3600)
    assert [(each.outcome, each.overdue) for each in rig.status.checks] == [
        ("failed", True),
        ("baseline", False),
    ]
    assert rig.alarms().keys() == {"check_failed", "check_overdue"}
    rig.do(RetireStandard("tile"))
    assert not rig.alarms()


def test_one_check_serves_every_products_model_even_in_maintenance():
    fat = plain_model().analytes[0]
    blind = replace(fat, terms=(Term(channels=(3,), coefficients=(30.0,)),))
    models = {"beef": plain_model(), "pork": replace(plain_model(), analytes=(blind,))}
    rig = Rig(models, changeover_s=0)
    rig.do(SetState(maintenance=True))
    check(rig)
    check(rig, 1, product="tile")
    rig.do(SetState(maintenance=False))
    assert rig.scan(product="pork")["health"] in USABLE
    assert rig.scan(product="beef")["health"] == "out_of_specification"


def test_only_an_adjustment_that_undoes_the_move_clears_it():
    rig = Rig()
    check(rig)
    activate(rig, plain_model(-2.0))  # for another reason
    check(rig)
    assert not rig.alarms()
    check(rig, 1.5)
    activate(rig, plain_model(-1.9))
    assert "check_failed" in rig.alarms()
    rig.do(Rollback())
    activate(rig, plain_model(-3.5))
    check(rig, 1.5)
    assert not rig.alarms()
    check(rig)  # the window is clean again, so the adjustment is wrong
    assert "too low" in rig.alarms()["check_failed"]


def test_a_new_baseline_does_not_vouch_for_the_model_that_failed():
    rig = Rig()
    check(rig)
    check(rig, 1.5)
    activate(rig, plain_model(-1.5))
    rig.do(SetBaseline("tile"))
    rig.do(Rollback())
    assert "check_failed" in rig.alarms()


def test_a_baseline_from_before_the_first_model_holds_for_it():
    rig = Rig(NO_MODEL, collect=["fat"])
    check(rig)
    activate(rig, plain_model())
    check(rig, 1)
    assert outcomes(rig) == ["baseline", "failed"]


def test_a_white_through_the_same_film_cancels_it():
    rig = Rig(quantity="counts", fields={"dark": None})
    for film, white_film in (0, 0), (1, 0), (1, 1):
        rig.send("spectrum", {"white": [1e4 * 10 ** (-white_film / 100), 1.1e4, 1.2e4, 1.3e4]})
        counts = [1e4, 1.1e4, 1.2e4, 1.3e4] * 10 ** -np.array(tile(film))
        check(rig, values=counts.tolist())
    assert outcomes(rig) == ["baseline", "failed", "baseline"]


def test_a_restored_line_asks_for_a_check():
    rig = Rig()
    check(rig)
    mark_as_restored(rig.db)
    rig.restart()
    assert "restored" in rig.alarms()["check_overdue"]
    check(rig)
    assert not rig.alarms()


@pytest.mark.parametrize(
    ("given", "status"),
    [("tile", "standard"), (True, "standard"), (0, "ok"), (None, "ok"), (["tile"], "rejected")],
)
def test_the_field_may_have_another_name_and_be_a_bit(given, status):
    rig = Rig(fields={"standard": "meta.check"})
    assert rig.scan(meta={"check": given}, standard="ISO 12099")["status"] == status


@pytest.mark.parametrize(("film", "alarms"), [(0, []), (0.65, ["check_failed"])])
def test_a_suspect_check_is_not_good_until_it_is_repeated(film, alarms):
    rig = Rig()
    for _ in range(5):
        rig.pair(0)
    check(rig)
    assert rig.scan()["health"] == "good"
    check(rig, film=0.65)
    rig.restart()
    assert rig.scan()["health"] == "maintenance_required"
    assert rig.alarms() == {"check_overdue": "Repeat the check of tile: fat may have moved."}
    check(rig, film=film)
    assert list(rig.alarms()) == alarms
