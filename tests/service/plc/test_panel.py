"""What a control system is shown, over the real pipeline and with a clock that the test moves."""

import math

import pytest

from harness.models import plain_model
from harness.rig import Rig
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.commands import TakeSample
from nirstream.service import clock
from nirstream.service.plc.panel import Panel
from nirstream.store.addresses import stored_addresses
from nirstream.store.committed import Committed


class Watched(Rig):
    """`statuses` counts how often the panel has asked for one."""

    def __init__(self, monkeypatch, models=None, **settings):
        super().__init__(models, **settings)
        self.config, self.panel, self.statuses = self.setup.config, Panel(self), 0
        self.panel.deliver(Committed(self.now, addresses=stored_addresses(self.db)))
        process = self.pipeline.process

        def process_and_deliver(*arguments):
            self.panel.deliver(committed := process(*arguments))
            return committed

        monkeypatch.setattr(self.pipeline, "process", process_and_deliver)
        monkeypatch.setattr(clock, "steady", lambda: self.time)

    def line_status(self, _line):
        self.statuses += 1
        return self.status

    def shown(self, *tags, analyte="fat"):
        values = self.panel.read("belt").analytes[analyte].values
        return [None if math.isnan(values[tag]) else values[tag] for tag in tags]


def test_a_number_ages_even_if_the_loop_has_had_no_time_for_a_tick(monkeypatch):
    line = Watched(monkeypatch)
    line.scan(20)
    line.time += 59
    assert line.shown("value", "usable", "age_s") == [20, 1, 59]
    line.time += 2
    assert line.shown("value", "usable", "age_s", "last_usable") == [None, 0, 61, 20]


def test_a_backlog_is_not_usable_and_leaves_no_last_usable_value(monkeypatch):
    line = Watched(monkeypatch)
    line.scan(20)
    line.time += 20
    line.scan(30, time=line.time - 15, waited_s=15)
    assert line.shown("value", "usable", "last_usable", "last_usable_age_s") == [None, 0, 20, 20]


def test_no_value_of_another_product_is_held(monkeypatch):
    models = {"beef": plain_model(names=("fat", "water")), "pork": plain_model(5)}
    line = Watched(monkeypatch, models)
    line.scan(20, product="beef")
    line.time += 1
    line.scan(20, product="pork")
    assert line.shown("value", "usable", "last_usable") == [25, 0, None]  # in the changeover
    assert line.shown("value", "usable", "last_usable", analyte="water") == [None, 0, None]


def test_requests_share_a_status_until_the_next_commit(monkeypatch):
    line = Watched(monkeypatch)
    line.scan(20)
    assert [line.shown("value") for _ in range(100)] == [[20]] * 100
    line.scan(21)
    assert (line.shown("value"), line.statuses) == ([pytest.approx(21)], 2)


def test_a_collecting_line_shows_no_number_and_asks_for_a_sample(monkeypatch):
    rig = Watched(monkeypatch, NO_MODEL, collect=["fat"])
    rig.run(2)
    assert rig.shown("value", "smoothed", "last_usable", "usable") == [None, None, None, 0]
    assert rig.panel.read("belt").values["sample_request"] == 3
    rig.do(TakeSample("17"))
    rig.scan()
    assert rig.panel.read("belt").values["sample_request"] == 0
