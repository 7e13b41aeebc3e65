import pytest

from harness.models import plain_model
from harness.rig import Rig


def test_one_products_sound_pairs_do_not_vouch_for_another_that_is_off():
    rig = Rig(dict.fromkeys(("beef", "pork"), plain_model()), changeover_s=0)
    for product, residual, count in ("pork", 3, 8), ("beef", 0, 24):
        for n in range(count):
            rig.pair(residual + 0.1 * (-1) ** n, product=product)
    assert rig.scan(product="beef")["health"] == "good"
    assert rig.scan(product="pork")["health"] == "out_of_specification"


def test_the_smoothed_value_starts_anew_when_numbers_are_usable_again():
    rig = Rig()
    rig.run(30, 30.0, waited_s=600, time=None)
    assert rig.run(1, 20.0)["health"] == "maintenance_required"
    assert rig.status.products[0].analytes[0].smoothed == pytest.approx(20)
