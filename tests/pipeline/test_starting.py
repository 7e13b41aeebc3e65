"""What a line knows against its numbers outlasts a change of its configuration."""

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.provenance import Provenance
from nirstream.monitor.commands import Adjust
from nirstream.store.lines import mark_as_restored

TWO = dict.fromkeys(("beef", "pork"), plain_model())


def recipes(*names):
    return {"model": "fat", "products": {name: {} for name in names}, "changeover_s": 0}


def test_a_files_mark_holds_for_an_activated_model_that_shares_the_predictor():
    both = plain_model(names=("fat", "protein"))
    rig = Rig(both)
    rig.do(Adjust("fat", 1, why="new lamp"))
    rig.reload(replace(both, provenance=Provenance(no_good=("protein",))))
    assert rig.scan()["analyte_health"]["protein"] == "out_of_specification"


def test_a_new_first_recipe_sheds_no_drift():
    rig = Rig(TWO, **recipes("beef", "pork"))
    rig.run(90, outlier=True, product="pork")
    rig.reload(TWO, **recipes("pork", "beef"))
    assert rig.run(1, product="pork")["health"] == "out_of_specification"


def test_products_do_not_become_recipes_at_the_cost_of_a_repair():
    rig = Rig(TWO)
    rig.do(Adjust("fat", 3, product="pork", why="its own bias"))
    with pytest.raises(InputError, match="pork has had its own activated"):
        rig.reload(TWO, **recipes("beef", "pork"))
    with pytest.raises(InputError, match="Pork has had its own activated"):
        rig.reload(dict.fromkeys(("beef", "Pork"), plain_model()), **recipes("beef", "Pork"))


def test_a_restore_keeps_the_doubt_about_a_white():
    rig = Rig(quantity="counts")
    dirty = {"dark": [0] * 4, "white": [500, 1000, 1000, 1000]}
    rig.send("spectrum", {"dark": [0] * 4, "white": [1000] * 4}, dirty)
    mark_as_restored(rig.db)
    rig.restart()
    assert "no dark or white" in rig.scan(values=[600, 300, 250, 200])["reason"]
    rig.send("spectrum", dirty)
    assert "white_changed" in rig.alarms()
