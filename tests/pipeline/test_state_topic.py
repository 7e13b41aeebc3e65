"""Signals that are retained, repeated, lost or garbled."""

import pytest

from harness.models import plain_model
from harness.rig import Rig
from nirstream.monitor.commands import SetState

BEEF, PORK = {"product": "beef"}, {"product": "pork"}


@pytest.fixture
def rig():
    return Rig({"beef": plain_model(), "pork": plain_model(intercept=5)}, changeover_s=0)


def scored(rig, **fields):
    result = rig.run(1, **fields)
    return result["product"], result["health"] in ("good", "maintenance_required")


@pytest.mark.parametrize("known_as_retained", [False, True])
def test_an_old_retained_product_undoes_no_later_one_and_settles_no_doubt(rig, known_as_retained):
    rig.send("state", BEEF, retained=known_as_retained)
    rig.send("state", PORK)
    assert [scored(rig, seq=1), scored(rig, seq=3)] == [("pork", True), ("pork", False)]
    rig.send("state", BEEF, retained=True)
    rig.run(12)
    assert (scored(rig), "product_unsure" in rig.alarms()) == (("pork", False), True)
    rig.send("state", PORK)
    rig.tick()
    assert (scored(rig), "product_unsure" in rig.alarms()) == (("pork", True), False)


def test_nor_does_it_after_a_restart(rig):
    rig.send("state", BEEF, retained=True, lossy=True)
    rig.send("state", PORK)
    rig.restart()
    rig.send("resumed", b"")
    rig.send("state", BEEF, retained=True, lossy=True)
    assert scored(rig) == ("pork", True)


@pytest.mark.parametrize(("retained", "expected"), [(BEEF, "beef"), (PORK, "pork")])
def test_a_state_that_is_always_retained_settles_a_gap(rig, retained, expected):
    rig.send("state", BEEF)
    rig.send("state", BEEF, retained=True)
    rig.scan(seq=1)
    assert scored(rig, seq=5, sample_id="A") == ("beef", False)
    rig.send("state", retained, retained=True)
    assert scored(rig, seq=6) == (expected, True)
    rig.lab(21, sample_id="A", time=rig.time - 3600)
    assert rig.rows("lab_values")[0]["prediction"] is None


@pytest.mark.parametrize(
    ("kind", "content", "lossy"),
    [("session_lost", b"", False), ("state", b'{"product": "po', False), ("resumed", b"", True)],
)
def test_whatever_may_have_lost_a_change_of_product_makes_it_doubtful(rig, kind, content, lossy):
    rig.send("state", BEEF, lossy=lossy)
    rig.send(kind, content)
    assert [scored(rig), scored(rig, product="pork")] == [("beef", False), ("pork", True)]


def test_a_gap_casts_no_doubt_on_a_product_that_only_operators_name(rig):
    rig.do(SetState(product="beef"))
    assert [scored(rig, seq=1), scored(rig, seq=3)] == [("beef", True)] * 2


def test_the_plc_and_the_operator_each_hold_their_own_maintenance():
    rig = Rig()
    rig.do(SetState(maintenance=True))
    for _ in range(3):
        rig.send("state", {"maintenance": False})
    assert (rig.scan()["state"], len(rig.rows("journal"))) == ("maintenance", 2)
    rig.send("state", {"maintenance": True})
    assert "stays on, until the state topic" in rig.do(SetState(maintenance=False))
    rig.send("state", {"maintenance": False})
    assert rig.scan()["state"] == "measuring"


def test_a_line_with_one_model_takes_no_notice_of_the_plcs_product():
    rig = Rig()
    assert rig.send("state", {"product": "recipe 12", "belt": "loaded"}) == []
    rig.restart()
    assert rig.scan(20)["values"] == {"fat": 20}


@pytest.mark.parametrize("retained", [False, True])
@pytest.mark.parametrize("content", [b"pork", b'{"product": "po'])
def test_an_unreadable_state_casts_doubt_once(rig, content, retained):
    rig.send("state", BEEF)
    rig.send("state", content, retained=retained)
    assert scored(rig) == ("beef", False)
    rig.send("state", PORK)
    rig.send("state", content, retained=True)
    assert scored(rig) == ("pork", True)
