"""Any order, repetition and route of the same facts ends in the same pairs and statistics."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given
from hypothesis import strategies as st

from harness.models import plain_spectrum
from harness.properties import repeatable
from harness.rig import START, Rig
from nirstream.monitor.commands import AddLab, LabSample

DAY = 86400
ROUTES = ["mqtt", "http", "person", "file"]


class Truth(NamedTuple):
    """`link` is what ties it to its spectra. `slip` is what its first report got wrong."""

    id: str
    time: float
    prediction: float
    lab: float
    link: str
    slip: str


class Fact(NamedTuple):
    kind: str
    content: object


@st.composite
def truths(draw):
    """Samples lie hours apart over the last days, and may share a daily id, but then no value."""
    samples, daily = [], draw(st.booleans())
    for n in range(draw(st.integers(2, 10))):
        day, slot = divmod(n, 3)
        time = START - (4 - day) * DAY + slot * 3 * 3600 + draw(st.sampled_from([0, 7, 23.5]))
        prediction = draw(st.integers(15, 30))
        samples.append(
            Truth(
                f"D-{slot}" if daily else f"S-{n}",
                time,
                prediction,
                prediction + draw(st.sampled_from([-1, 0.5, 2.5])) + day / 100,
                draw(st.sampled_from(["time", "tag", "mark"])),
                draw(st.sampled_from(["", "", "value", "time"])),
            )
        )
    return samples, daily


@st.composite
def reports_of(draw, truth, daily):
    """Each in the spelling and precision of its route, and with as little as will do."""
    facts, revision = [], 2 if truth.slip else None
    for i in range(draw(st.integers(1, 4))):
        # A file has no revisions, and the first report is the one that must have one.
        route = draw(st.sampled_from(ROUTES[:2] if truth.slip and not i else ROUTES))
        forms = ["exact", "minute"] if route == "file" else ["exact"]
        if truth.link != "time" and not (truth.slip and not i):
            forms += ["date"] if daily else ["date", "none"]
        time, precision_s = {
            "exact": (truth.time, 0),
            "minute": (truth.time // 60 * 60, 60),
            "date": (truth.time // DAY * DAY, DAY),
            "none": (None, 0),
        }[draw(st.sampled_from(forms))]
        id, values = draw(st.sampled_from([truth.id, truth.id.lower()])), {"fat": truth.lab}
        own = revision if route in ROUTES[:2] else None
        sample = LabSample(values, id, time, own, precision_s)
        facts.append(Fact(route, sample))
    if truth.slip:
        lab, time = (
            (truth.lab + 3, truth.time) if truth.slip == "value" else (truth.lab, truth.time - 1800)
        )
        facts.append(
            Fact(draw(st.sampled_from(ROUTES[:2])), LabSample({"fat": lab}, truth.id, time, 1))
        )
    return facts


@st.composite
def deliveries(draw):
    samples, daily = draw(truths())
    facts = []
    for n, truth in enumerate(samples):
        tag = {"sample_id": truth.id} if truth.link == "tag" else {}
        spectrum = {"id": n, "time": truth.time, "values": plain_spectrum(truth.prediction)}
        facts.append(Fact("spectrum", spectrum | tag))
        if truth.link == "mark":
            facts.append(Fact("sample", {"sample_id": truth.id, "time": truth.time}))
        facts += draw(reports_of(truth, daily))
    facts += draw(st.lists(st.sampled_from(facts), max_size=8))
    facts += draw(
        st.lists(st.sampled_from([Fact("tick", None), Fact("restart", None)]), max_size=6)
    )
    return samples, draw(st.permutations(facts))


@repeatable(60, suppress_health_check=list(HealthCheck))
@given(deliveries())
def test_the_same_facts_give_the_same_pairs_and_statistics(delivery):
    (samples, facts), rig = delivery, Rig(window_s=120)
    for kind, content in [*facts, Fact("tick", None)]:
        if kind in ROUTES:
            source = "person" if kind == "file" else kind
            rig.do(AddLab((content,), imported=kind == "file", source=source))
        elif content:
            assert rig.send(kind, content, waited_s=np.inf if kind == "spectrum" else 0) == []
        else:
            getattr(rig, kind)()

    accuracy, residuals = rig.accuracy(), np.array([s.lab - s.prediction for s in samples])
    found = [
        (pair.sample_id.upper(), pair.lab, round(pair.prediction, 6)) for pair in accuracy.pairs
    ]
    assert found == [(s.id, s.lab, s.prediction) for s in samples]
    assert len(rig.rows("lab_values")) == len(samples)
    assert accuracy.window.rmse == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert accuracy.window.bias == pytest.approx(residuals.mean())
