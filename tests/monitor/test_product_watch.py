import pytest

from harness.models import plain_model
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import Adjust


def test_one_products_sound_pairs_do_not_vouch_for_another_that_is_off():
    rig = Rig(dict.fromkeys(("beef", "pork"), plain_model()), changeover_s=0)
    for product, residual, count in ("pork", 3, 8), ("beef", 0, 24):
        for n in range(count):
            rig.pair(residual + 0.1 * (-1) ** n, product=product)
    assert rig.scan(product="beef")["health"] == "good"
    assert rig.scan(product="pork")["health"] == "out_of_specification"
    rig.do(Adjust("fat", 0.1, product="beef", why="a trim"))
    rig.reload(dict.fromkeys(("beef", "ham"), plain_model()), changeover_s=0)
    assert rig.scan(product="ham")["health"] == "out_of_specification"
    with pytest.raises(InputError, match="the bias to add is 3"):
        rig.do(Adjust("fat", -3, product="ham", why="the wrong sign"))


def test_the_smoothed_value_starts_anew_when_numbers_are_usable_again():
    rig = Rig()
    rig.run(30, 30.0, waited_s=600, time=None)
    assert rig.run(1, 20.0)["health"] == "maintenance_required"
    assert rig.status.products[0].analytes[0].smoothed == pytest.approx(20)


def test_one_late_spectrum_does_not_restart_the_smoothed_value():
    rig = Rig()
    rig.run(30, 23.0)
    rig.run(1, 23.0, waited_s=600, time=None)
    rig.run(1, 19.0)
    assert rig.status.products[0].analytes[0].smoothed > 22
