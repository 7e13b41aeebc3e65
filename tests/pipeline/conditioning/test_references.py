import json

import numpy as np
import pytest

from harness.models import plain_spectrum, tecator
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import AcceptWhite
from nirstream.pipeline.conditioning.saturation import saturated

DARK = np.array([1000.0, 1010, 990, 1005])
WHITE = np.array([30_000.0, 42_000, 45_000, 38_000])
USABLE = "maintenance_required"


def counts(value=20.0, white=WHITE, dark=DARK):
    return (dark + (white - dark) * 10 ** -np.array(plain_spectrum(value))).tolist()


def dimmed(share):
    return DARK + (WHITE - DARK) * share


def refer(rig, **arrays):
    rig.time += 1
    rig.send("spectrum", {"time": rig.time} | {n: np.array(a).tolist() for n, a in arrays.items()})


def scan(rig, value=20.0, white=WHITE, **fields):
    rig.time += 1
    return rig.scan(**{"values": counts(value, white)} | fields)


@pytest.fixture
def rig():
    rig = Rig(quantity="counts")
    refer(rig, dark=DARK, white=WHITE)
    return rig


def test_counts_have_no_number_until_both_references_have_come():
    rig = Rig(quantity="counts")
    assert "no dark or white reference" in scan(rig)["reason"]
    refer(rig, white=WHITE)
    assert "no dark reference" in scan(rig)["reason"]
    result = scan(rig, 23, dark=DARK.tolist())
    assert (result["values"]["fat"], result["health"]) == (pytest.approx(23), USABLE)
    assert len(rig.results()) == 3


def test_references_hold_over_a_restart_until_the_next(rig):
    rig.restart()
    assert scan(rig, 21)["values"]["fat"] == pytest.approx(21)
    newer = {"time": rig.time, "white": dimmed(0.95).tolist()}
    before, after = ({"values": counts(22, white)} for white in (WHITE, dimmed(0.95)))
    rig.send("spectrum", before, newer, after)
    assert [result["values"]["fat"] for result in rig.results(2)] == pytest.approx([22, 22])
    assert rig.status.references.level == pytest.approx(0.95 * (WHITE - DARK).mean())
    assert not rig.alarms()


def test_a_redelivery_is_known_though_the_references_have_changed_since(rig):
    messages = [
        {"id": "a", "time": rig.time + 1, "values": counts(), "white": WHITE.tolist()},
        {"time": rig.time + 2, "white": dimmed(0.95).tolist()},
        {"id": "b", "time": rig.time + 3, "values": counts(white=dimmed(0.95))},
    ]
    rig.send("spectrum", *messages)
    rig.restart()
    rig.send("spectrum", messages[0])
    assert [result["id"] for result in rig.results()] == ["a", "b"]
    assert scan(rig, 25, dimmed(0.95))["values"]["fat"] == pytest.approx(25)


@pytest.mark.parametrize("bad", [dimmed(0.8), dimmed(np.array([1, 1, 0.9, 0.9])) + 1])
def test_a_white_that_differs_sharply_spoils_no_usable_result(rig, bad):
    before, after = {"values": counts()}, {"values": counts(), "white": bad.tolist()}
    rig.send("spectrum", before, after)
    assert [result["health"] for result in rig.results()] == [USABLE, "out_of_specification"]
    refer(rig, white=bad + 5)
    rig.restart()
    assert scan(rig)["health"] == "out_of_specification"
    assert "white_changed" in rig.alarms()
    refer(rig, white=dimmed(0.99))
    assert (scan(rig, white=dimmed(0.99))["health"], rig.alarms()) == (USABLE, {})


def test_a_faint_film_on_the_tile_is_noticed_by_what_it_does_to_a_prediction():
    model, test = tecator()
    rig, clean = Rig(model, quantity="counts"), np.full(100, 4e4)
    film = clean * (1 - 0.04 * np.exp(-(((test.axis - 930) / 15) ** 2)))
    values = (clean * 10 ** -test.spectra[0]).tolist()

    def health(**references):
        refer(rig, **references)
        return rig.scan(values=values)["health"]

    assert health(dark=np.zeros(100), white=clean) == USABLE
    assert health(white=film) == health(dark=np.full(100, 1e-3)) == "out_of_specification"
    assert "moves fat by" in rig.alarms()["white_changed"]
    rig.restart()
    assert health(white=film + 1) == "out_of_specification"
    assert health(white=clean * 0.97) == USABLE
    assert health(white=film) == "out_of_specification"
    rig.do(AcceptWhite())
    assert health(white=film + 1) == USABLE


def test_a_lamp_that_ages_raises_no_alarm(rig):
    for day in range(20):
        refer(rig, white=dimmed(0.97**day))
    result = scan(rig, 22, dimmed(0.97**19))
    assert (result["values"]["fat"], result["health"]) == (pytest.approx(22), USABLE)


def test_a_new_lamp_needs_a_person_to_accept_its_white(rig):
    with pytest.raises(InputError, match="no white reference is in doubt"):
        rig.do(AcceptWhite())
    refer(rig, white=dimmed(1.3))
    assert "130% of the last one's light" in rig.alarms()["white_changed"]
    rig.do(AcceptWhite(by="technician"))
    rig.restart()
    refer(rig, white=dimmed(1.31))
    result = scan(rig, 24, dimmed(1.31))
    assert (result["values"]["fat"], result["health"]) == (pytest.approx(24), USABLE)
    assert json.loads(rig.rows("journal")[-1]["command"])["by"] == "technician"


def test_scans_under_a_white_in_doubt_share_no_average_with_others():
    rig = Rig(quantity="counts", average=3)
    refer(rig, dark=DARK, white=WHITE)
    for white in WHITE, dimmed(0.85), WHITE, WHITE, WHITE:
        rig.send("spectrum", {"values": counts(), "white": white.tolist()})
    assert [(r.get("scans", 1), r["health"]) for r in rig.results()] == [
        (1, USABLE),
        (1, "out_of_specification"),
        (3, USABLE),
    ]


def test_references_grow_old_though_each_scan_repeats_them(rig):
    rig.time += 25 * 3600
    scan(rig, dark=DARK.tolist(), white=WHITE)
    rig.send("spectrum", {"values": counts(), "white": WHITE.tolist()})
    rig.tick()
    assert "The white reference dates from 2027-01-02 08:00" in rig.alarms()["reference_old"]
    refer(rig, dark=DARK + 1, white=WHITE + 1)
    assert "reference_old" not in rig.alarms()


def test_saturated_counts_give_no_number(rig):
    assert "saturated, first at 1200 nm" in scan(rig, values=[9e3, 9e3, 65535, 9e3])["reason"]
    refer(rig, white=[30_000, 65535, 65535, 38_000])
    assert "saturated, first at 1100 nm" in scan(rig)["reason"]
    limited = Rig(quantity="counts", references={"saturation": 44_000})
    refer(limited, dark=DARK, white=WHITE)
    assert scan(limited)["status"] == "rejected"


def test_saturation_is_told_from_a_rounded_peak_without_being_set():
    lamp = 50_000 * np.exp(-(np.linspace(-1, 1, 2000) ** 2))
    noisy = np.random.default_rng(0).normal(lamp, 30, (300, 2000)).round()
    assert all(saturated(white, None) is None for white in (lamp.round(), *noisy, np.full(9, 4e4)))
    assert (saturated(np.minimum(noisy[0], 48_000), None) == (noisy[0] >= 48_000)).all()


def test_bad_references_are_rejected_or_make_scans_so_and_the_next_mend_it(rig):
    rig.send("spectrum", {"white": [1, "2"]}, {"white": dimmed(0.5).tolist(), "ok": False})
    assert [result["status"] for result in rig.results()] == ["rejected"] * 2
    assert scan(rig)["health"] == USABLE
    for white, cause in ((WHITE[:3], "and the white reference 3"), (DARK, "not finite"), ([], "0")):
        refer(rig, white=white)
        assert cause in scan(rig)["reason"]
    refer(rig, white=WHITE)
    assert scan(rig, 22)["values"]["fat"] == pytest.approx(22)
    assert "white_changed" not in rig.alarms()


def test_a_binary_line_takes_its_references_as_json_and_may_need_no_dark():
    rig = Rig(quantity="counts", format="uint16", fields={"dark": None}, reversed=True)
    refer(rig, white=WHITE[::-1])
    rig.send("spectrum", np.round(counts(dark=0)[::-1]).astype("<u2").tobytes())
    assert [result["values"]["fat"] for result in rig.results()] == [pytest.approx(20, abs=0.01)]
