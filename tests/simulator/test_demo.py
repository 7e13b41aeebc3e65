import re

from harness.models import tecator
from harness.programs import nirstream
from harness.rig import START, Rig
from nirstream.simulator.demo import story_conveyor


def test_the_story_is_a_warning_from_the_spectra_then_the_lab_then_recovery():
    model, test = tecator()
    rig = Rig(model)
    for second, kind, payload in story_conveyor(test).messages(START, scans=4 * 88):
        rig.time = START + second
        assert rig.send(kind, payload) == []
    events = [(row["time"] - START, row["alarm"]) for row in rig.rows("alarm_events")]
    assert [alarm for _, alarm in events[:3]] == ["spectral_drift", "residual_drift", "rmse_high"]
    assert 12 < events[0][0] < events[1][0] < events[2][0] < 51
    assert (len(events), rig.health.status) == (6, "good")


def test_the_demo_runs_with_nothing_but_the_package():
    done = nirstream("demo", "--duration", "10")
    assert re.search(r"Simulated: the conveyor.*http://127.0.0.1:\d+/#token=", done.stdout, re.S)
    assert re.search(r"9 s  fat .* RMSE \d.* good", done.stdout), done.stdout
