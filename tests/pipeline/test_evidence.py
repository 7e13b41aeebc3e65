from math import inf

from harness.rig import Rig
from nirstream.monitor.commands import SetState
from nirstream.pipeline.evidence import gather_evidence


def test_pairs_from_before_the_window_was_cleaned_are_not_learnt_from():
    rig = Rig()
    for _ in range(10):
        rig.pair(3)
    rig.tick()
    rig.do(SetState(maintenance=True))
    rig.do(SetState(maintenance=False))
    rig.pair(0.5)
    evidence = gather_evidence(rig.db, rig.setup.config.lines, "belt", "", -inf, inf)
    recent = [origin.recent for origin in evidence.origins]
    assert (evidence.reason, evidence.lab["fat"][recent].tolist()) == (
        "the last maintenance",
        [20.5],
    )
