"""A new name costs a product or a line neither its repair nor its alarms."""

from math import inf

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from harness.rig import Rig, setup_of
from nirstream.errors import InputError
from nirstream.monitor.commands import Activate, Rollback, Shelve
from nirstream.pipeline.pipeline import started_pipeline
from nirstream.replay.from_store import stored_recording
from nirstream.replay.recording import Trial
from nirstream.replay.runner import replay
from nirstream.store.lines import rename_line, set_retired

DRIFTED, REPAIRED, OTHER = plain_model(), plain_model(intercept=3), plain_model(intercept=9)


def repaired(models, **where):
    rig = Rig(models)
    for _ in range(4):
        rig.pair(3, **where)
    rig.do(Activate(REPAIRED.id, where.get("product")), REPAIRED)
    return rig


@pytest.mark.parametrize("by_restart", [False, True])
@pytest.mark.parametrize("name", ["Beef", "mince"])
def test_a_renamed_product_keeps_its_repair_its_shelf_and_its_past(name, by_restart):
    rig = repaired({"beef": DRIFTED, "pork": OTHER}, product="beef")
    rig.do(Shelve("out_of_spec", "beef", duration_s=600))
    rig.reload({name: DRIFTED, "pork": OTHER}, by_restart=by_restart)
    assert rig.scan(product=name)["model"] == REPAIRED.id
    assert [(a.alarm, a.product) for a in rig.status.alarms if a.state == "shelved"] == [
        ("out_of_spec", name)
    ]
    rig.do(Rollback(name))
    assert rig.scan(product=name)["health"] == "out_of_specification"

    recording, _ = stored_recording(rig.db, "belt", rig.setup.models["belt"], -inf, inf)
    [outcome] = replay(recording, [Trial("", rig.setup.config.lines["belt"])])
    assert (outcome.spectra, outcome.analytes[0].overall.count) == ({"ok": 6}, 4)


def test_a_line_that_gains_products_keeps_the_repair_of_its_one_model():
    rig = repaired(DRIFTED)
    rig.reload({"beef": DRIFTED, "pork": OTHER})
    assert rig.scan(product="beef")["model"] == REPAIRED.id


def test_a_new_product_on_a_drifted_file_is_doubtful_from_its_first_spectrum():
    rig = repaired({"beef": DRIFTED}, product="beef")
    rig.reload({"beef": DRIFTED, "mince": DRIFTED}, changeover_s=0)
    assert rig.scan(product="mince")["health"] == "out_of_specification"


def test_two_products_that_could_each_be_the_new_one_are_not_guessed_between():
    rig = repaired({"beef": DRIFTED, "pork": DRIFTED}, product="beef")
    with pytest.raises(InputError, match="may be beef or pork"):
        rig.reload({"mince": DRIFTED})


@pytest.mark.parametrize("name", ["Belt", "belt1"])
def test_a_renamed_line_is_refused_until_its_records_follow(name):
    rig, setup = repaired(DRIFTED), setup_of(DRIFTED, line=name)
    for start in rig.pipeline.configure, lambda *given: started_pipeline(rig.db, *given):
        with pytest.raises(InputError, match=f"nirstream line rename belt {name}"):
            start(setup, rig.now)
    rename_line(rig.db, "belt", name)
    line = started_pipeline(rig.db, setup, rig.now).lines[name]
    assert line.monitor.products[""].model.id == REPAIRED.id
    line.execute(Rollback(), rig.now)
    assert line.monitor.products[""].analytes["fat"].accuracy.drift


def test_a_retired_line_stands_in_no_new_ones_way():
    rig = repaired(DRIFTED)
    set_retired(rig.db, "belt", True)
    line = started_pipeline(rig.db, setup_of(DRIFTED, line="chute"), rig.now).lines["chute"]
    assert line.monitor.products[""].model.id == DRIFTED.id


IN_G_PER_KG = replace(DRIFTED, analytes=(replace(DRIFTED.analytes[0], unit="g/kg"),))


@pytest.mark.parametrize("by_restart", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"beef": DRIFTED}, {"mince": IN_G_PER_KG}),
        (DRIFTED, {"beef": IN_G_PER_KG}),
        ({"beef": DRIFTED}, IN_G_PER_KG),
    ],
)
def test_a_new_name_is_no_way_round_the_check_of_a_changed_file(before, after, by_restart):
    rig = Rig(before)
    with pytest.raises(InputError, match=r"in g/kg, but the line's is in %.*--allow-change"):
        rig.reload(after, by_restart=by_restart)
    rig.do(Activate(IN_G_PER_KG.id, allow_change=True), IN_G_PER_KG)
    rig.reload(after, by_restart=by_restart)
    assert rig.scan()["model"] == IN_G_PER_KG.id


def test_a_product_that_left_long_ago_stands_in_no_new_ones_way():
    rig = Rig({"beef": DRIFTED, "pork": OTHER})
    rig.reload({"pork": OTHER})
    rig.reload({"pork": OTHER, "lard": IN_G_PER_KG})
    assert rig.scan(product="lard")["model"] == IN_G_PER_KG.id


def test_an_order_from_before_a_time_without_products_is_forgotten():
    products = {"beef": DRIFTED, "pork": OTHER}
    rig = Rig(products)
    rig.send("state", {"product": "beef"})
    rig.reload(DRIFTED)
    rig.send("state", {"product": "pork"})
    rig.reload(products)
    assert rig.scan()["status"] == "rejected"
