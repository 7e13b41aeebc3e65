"""The plain model reads fat as 100 times the first channel, with a sigma of 1."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.model.fingerprints import take_fingerprints
from nirstream.model.provenance import Provenance
from nirstream.monitor.commands import Activate, AmendLab, Shadow

PLUS_2 = plain_model(intercept=2.0)


def shadowed(candidate=PLUS_2):
    rig = Rig()
    rig.do(Shadow(candidate.id), candidate)
    return rig


def fat(rig):
    rig.tick()
    return rig.status.shadows[0].analytes[0]


@pytest.mark.parametrize(("bias", "verdict"), [(2, "better"), (1, "alike"), (0, "worse")])
def test_both_models_are_judged_on_the_same_new_pairs(bias, verdict):
    rig = Rig()
    rig.pair(-1)
    rig.do(Shadow(PLUS_2.id), PLUS_2)
    assert (fat(rig).pairs, fat(rig).candidate) == (0, None)
    residuals = bias + np.resize([0.3, -0.3], 8)
    for n, residual in enumerate(residuals):
        assert fat(rig).verdict == "too_few"
        rig.pair(residual, 15 + n)
    found = fat(rig)
    assert (found.pairs, found.verdict) == (8, verdict)
    assert found.active.rmse == pytest.approx(np.hypot(bias, 0.3), abs=1e-5)
    assert found.candidate.rmse == pytest.approx(np.hypot(bias - 2, 0.3), abs=1e-5)
    assert found.candidate.bias == pytest.approx(bias - 2, abs=1e-5)


def test_it_publishes_nothing_outlives_a_restart_and_follows_corrections():
    rig = shadowed()
    sample = rig.pair(2)
    rig.restart()
    assert fat(rig).candidate.rmse == pytest.approx(0, abs=1e-5)
    rig.do(AmendLab(sample_id=sample, values={"fat": 21.5}))
    assert fat(rig).candidate.rmse == pytest.approx(0.5, abs=1e-5)
    assert rig.scan()["values"] == {"fat": 20}
    assert not any(PLUS_2.id.encode() in row["payload"] for row in rig.rows("outbox"))


def test_a_sample_that_the_candidate_was_made_from_does_not_count():
    known = [plain_spectrum(value) for value in (15, 25)]
    origin = Provenance(fingerprints=take_fingerprints(np.array(known)))
    rig = shadowed(replace(PLUS_2, provenance=origin))
    rig.pair(2, 15, values=known[0])
    rig.pair(2, 20)
    assert (fat(rig).pairs, rig.status.shadows[0].seen) == (1, 1)


def test_it_ends_when_stopped_or_activated_and_outlives_another_switch():
    rig, other = shadowed(), plain_model(intercept=1.0)
    rig.pair(2)
    rig.do(Activate(other.id), other)
    assert fat(rig).active.rmse == pytest.approx(1, abs=1e-5)
    assert "left the shadow" in rig.do(Shadow())
    assert rig.status.shadows == []
    rig.do(Shadow(PLUS_2.id))
    rig.do(Activate(PLUS_2.id))
    assert rig.status.shadows == []


def test_recipes_share_one_shadow():
    recipes = {"lean": {}, "rich": {}}
    rig = Rig(dict.fromkeys(recipes, plain_model()), model="model.json", products=recipes)
    rig.do(Shadow(PLUS_2.id), PLUS_2)
    rig.pair(2, product="lean")
    rig.pair(2, product="rich")
    assert (fat(rig).pairs, len(rig.status.shadows)) == (2, 1)


@pytest.mark.parametrize(
    ("candidate", "why"),
    [(plain_model(), "active already"), (plain_model(names=("oil",)), "does not predict fat")],
)
def test_a_candidate_that_could_not_be_activated_is_refused(candidate, why):
    with pytest.raises(InputError, match=why):
        shadowed(candidate)
