import numpy as np
import pytest
from pydantic import ValidationError

from harness.models import plain_model
from harness.rig import Rig
from nirstream.config.schema import LineConfig
from nirstream.monitor.commands import Acknowledge, Activate, Rollback

TEN = [f"r{n}" for n in range(10)]
USABLE = "maintenance_required"


def line(names=TEN, **settings):
    """The arguments of a rig whose recipes share the line's model."""
    products = dict.fromkeys(names)
    models = dict.fromkeys(names, plain_model())
    return {"models": models, "model": "model.json", "products": products} | settings


def raised(rig):
    events = (event for event in rig.rows("alarm_events") if event["change"] == "raised")
    return [(event["alarm"], event["time"]) for event in events]


@pytest.mark.parametrize("settings", [line(), {"models": line()["models"], "changeover_s": 0}])
def test_ten_recipes_raise_just_the_alarms_that_one_product_does(settings):
    one, ten = Rig(), Rig(**settings)
    for n, residual in enumerate([*np.random.default_rng(1).normal(size=10), *[2] * 6]):
        one.pair(residual)
        ten.pair(residual, product=TEN[n % 10])
    assert raised(ten) == raised(one)
    assert "all 10 products" in ten.alarms()["residual_drift"]
    assert {ten.scan(product=name)["health"] for name in TEN} == {"out_of_specification"}
    ten.do(Acknowledge("residual_drift", product="r7"))
    assert {a.state for a in ten.status.alarms if a.alarm == "residual_drift"} == {"acknowledged"}


def test_each_recipe_has_its_own_limits_over_the_lines():
    products = {"lean": {"analytes": {"FAT": {"high": 15}}}, "rich": None}
    rig = Rig(**line(products, products=products, analytes={"fat": {"low": 12, "high": 30}}))
    assert [(p.analytes[0].low, p.analytes[0].high) for p in rig.status.products] == [
        (12, 15),
        (12, 30),
    ]
    rig.run(20, 25, product="rich")
    assert not rig.alarms()
    result = rig.run(20, 25, product="lean")
    assert (result["state"], result["health"], rig.alarms()) == ("measuring", USABLE, {})
    rig.run(40, 14, product="lean")
    assert not raised(rig)
    rig.run(30, 25, product="lean")
    assert list(rig.alarms()) == ["out_of_spec"]


def test_a_product_with_its_own_model_still_has_a_changeover():
    products = {"a": None, "b": None, "own": {"model": "own.json"}}
    rig = Rig(**line(products, products=products))
    states = [rig.run(1, product=name)["state"] for name in ("a", "b", "own", "a", "b")]
    assert states == ["measuring", "measuring", "changeover", "changeover", "changeover"]


def test_the_default_stands_in_for_an_unlisted_recipe_but_is_never_a_guess():
    rig = Rig(**line(["a", "other"], default_product="other"))
    result = rig.scan(product="R17")
    assert (result["product"], result["scored_as"], result["health"]) == ("R17", "other", USABLE)
    assert (rig.scan(product="A")["product"], rig.scan()["product"]) == ("a", "other")
    models = {"a": plain_model(), "other": plain_model(1)}
    assert "no product is named" in Rig(models, default_product="other").scan()["reason"]
    assert "is unknown" in Rig(**line()).scan(product="R17")["reason"]


def test_a_model_is_activated_and_rolled_back_for_all_recipes_and_for_later_ones():
    rig, repaired = Rig(**line(["a", "b"])), plain_model(2)

    def predictions(*names):
        return [rig.scan(20, product=name)["values"]["fat"] for name in names]

    rig.do(Activate(repaired.id), repaired)
    rig.reload(**line(["new", "a", "b"]))
    assert predictions("new", "a", "b") == [22] * 3
    rig.do(Rollback("b"))
    assert predictions("new", "a", "b") == [20] * 3


def test_a_line_that_gains_recipes_keeps_its_repair():
    rig, repaired = Rig(), plain_model(2)
    rig.do(Activate(repaired.id), repaired)
    rig.reload(**line())
    assert {product.model for product in rig.status.products} == {repaired.id}


def test_a_change_of_recipe_neither_hides_nor_repeats_an_alarm_about_the_model():
    rig = Rig(**line(lab_overdue_h=0.02))
    for name in TEN:
        result = rig.run(12, product=name, outlier=True)
    assert [name for name, _ in raised(rig)] == ["spectral_drift", "lab_overdue"]
    assert result["health"] == rig.run(1, product="r0")["health"] == "out_of_specification"


@pytest.mark.parametrize(
    ("settings", "mistake"),
    [
        ({"model": None}, "products with a model each"),
        ({"products": {"a": {"model": "own"}}}, "none would use the line's"),
        ({"default_product": "b"}, "must be one of the products"),
        ({"analytes": {"fat": {"low": 20}}}, "the low of fat in a must be below"),
        ({"shifts": {"day": "06:00"}}, "need a time_zone"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(settings, mistake):
    sound = {"model": "m", "products": {"a": {"analytes": {"fat": {"high": 15}}}}}
    with pytest.raises(ValidationError, match=mistake):
        LineConfig.model_validate(sound | settings)
