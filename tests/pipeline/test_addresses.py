"""An address never changes its meaning."""

from typing import get_args

import pytest
import yaml
from msgspec.structs import replace

from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.config.setup import load_setup
from nirstream.formats.model_file import save_model
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.alarms.kinds import AlarmName
from nirstream.monitor.commands import Activate, SetState
from nirstream.monitor.moments import Now
from nirstream.pipeline.pipeline import started_pipeline
from nirstream.pipeline.stored_line import part_with_line, reserve_addresses
from nirstream.service.plc import tags
from nirstream.service.plc.tag_map import code_rows, tag_rows
from nirstream.store.backup import backup
from nirstream.store.database import FILE_NAME, writing

NOW = Now(START, START)


class Site:
    def __init__(self, folder):
        self.folder, self.state = folder, folder / "state"
        save_model(plain_model(), folder / "fat.json")

    def configure(self, *lines, products=None):
        line = {"model": "fat.json"}
        if products:
            line = {"products": dict.fromkeys(products, line)}
        config = yaml.safe_dump({"lines": dict.fromkeys(lines, line)}, sort_keys=False)
        (self.folder / "nirstream.yaml").write_text(config)
        self.setup = load_setup(self.folder / "nirstream.yaml")

    def run(self, *models):
        """Starts the lines, and activates each model in turn on the line `a`."""
        with writing(self.state) as db:
            pipeline = started_pipeline(db, self.setup, NOW)
            for model in models:
                pipeline.execute("a", Activate(model.id, allow_change=True), NOW, model)

    def values(self):
        plan = reserve_addresses(self.setup)
        rows = (row for row in tag_rows(plan.addresses, plan.in_use) if row.tag == "value")
        return {f"{r.line} {r.analyte}": (r.modbus_unit, r.modbus_address) for r in rows}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_what_was_printed_before_the_first_start_holds_whatever_changes_then(site):
    site.configure("a", "b")
    assert site.values() == {"a fat": (1, 10), "b fat": (2, 10)}
    site.configure("c", "b")
    site.run()
    site.configure("c", "b", "a")
    assert site.values() == {"a fat": (1, 10), "b fat": (2, 10), "c fat": (3, 10)}


def test_an_analyte_keeps_its_place_and_leaves_it_to_no_other(site):
    site.configure("a")
    site.run(plain_model(names=("water", "ash")))
    assert site.values() == {"a water": (1, 22), "a ash": (1, 34)}
    site.run(plain_model(names=("ash", "Fat")))
    assert site.values() == {"a fat": (1, 10), "a ash": (1, 34)}


def test_an_analyte_in_another_unit_is_another_thing(site):
    model = plain_model()
    site.configure("a")
    site.run(replace(model, analytes=(replace(model.analytes[0], unit="g/kg", intercept=1),)))
    assert site.values() == {"a fat (g/kg)": (1, 22)}


def test_a_product_keeps_its_code(site):
    site.configure("a", products=["beef", "pork"])
    site.run()
    site.configure("a", products=["lamb", "Pork"])
    codes = code_rows(reserve_addresses(site.setup).in_use)
    assert {row.meaning: row.code for row in codes if row.line} == {"pork": 2, "lamb": 3}


def test_a_renamed_line_keeps_its_unit_even_if_its_new_name_was_printed_first(site):
    site.configure("a", "b")
    site.run()
    site.configure("c", "b")
    assert site.values()["c fat"] == (3, 10)
    part_with_line(site.setup.config, "a", "c")
    site.configure("c", "b", "a")
    assert site.values() == {"c fat": (1, 10), "b fat": (2, 10), "a fat": (4, 10)}


def test_a_restored_backup_gives_out_no_address_that_was_given_after_it(site):
    site.configure("a")
    site.run()
    backup(site.state, site.folder / "backup.db")
    site.configure("a", "b")
    site.run(plain_model(names=("fat", "water")))
    before = site.values()

    site.state.rename(site.folder / "lost")
    site.state.mkdir()
    (site.folder / "backup.db").rename(site.state / FILE_NAME)
    site.configure("a", "c")
    site.run(plain_model(names=("fat", "ash")))
    after = site.values()
    assert after.keys() == {"a fat", "a ash", "c fat"}
    assert set(after.values()) & set(before.values()) == {before["a fat"]} == {after["a fat"]}


def test_the_codes_that_plants_rely_on_stay_as_they_are():
    assert list(tags.ALARM_BITS)[:18] == [
        *("rmse_high", "residual_drift", "spectral_drift", "out_of_spec", "bad_spectra"),
        *("no_spectra", "no_product", "lab_overdue", "lab_held", "data_gap", "clock_skew"),
        *("broker_down", "storage_low", "product_unsure", "model_refused", "messages_refused"),
        *("message_set_aside", "broker_limited"),
    ]
    assert len(get_args(AlarmName)) <= 32
    assert list(tags.STATE_CODES)[:4] == ["measuring", "empty", "changeover", "maintenance"]


def test_maintenance_is_not_left_to_a_plc_that_may_no_longer_write():
    rig = Rig()
    rig.do(SetState(maintenance=True, source="modbus"))
    assert "until the Modbus client" in rig.do(SetState(maintenance=False))
    rig.restart()
    assert rig.status.state == "measuring"


def test_a_collected_analyte_keeps_its_number_when_a_model_gives_it_a_unit():
    rig = Rig(NO_MODEL, collect=["oil", "fat"])
    rig.reload(plain_model(names=("water", "Fat")))
    rig.reload(NO_MODEL, collect=["oil", "fat"])
    analytes = [(r["number"], r["name"], r["unit"]) for r in rig.rows("addresses")[1:]]
    assert analytes == [(1, "oil", "?"), (2, "Fat", "%"), (3, "water", "%")]
