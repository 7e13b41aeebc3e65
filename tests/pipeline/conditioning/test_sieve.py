import json

import pytest

from harness.models import plain_model, plain_spectrum
from harness.rig import START, Rig
from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.monitor.moments import Now
from nirstream.pipeline.intake import Message
from nirstream.pipeline.pipeline import started_pipeline
from nirstream.store import taken_scans


def bundle(id, first, count, **fields):
    values = [[(20 + n) / 100, 0.5, 0.6, 0.7] for n in range(first, first + count)]
    return {"id": id, "time": START + first, "period_s": 1, "values": values} | fields


def multiplexed(lines, *contents):
    """What each line makes of the same messages: its results' ids or reasons, and its alarms."""
    shared = {"model": "m", "topics": {"spectrum": "mux"}}
    config = Config.model_validate({"lines": {name: shared | own for name, own in lines.items()}})
    rig, now = Rig(), Now(START, START)
    pipeline = started_pipeline(rig.db, Setup(config, {n: {"": plain_model()} for n in lines}), now)
    payloads = (json.dumps({"values": plain_spectrum()} | content).encode() for content in contents)
    messages = [Message("spectrum", payload, START) for payload in payloads]
    results = pipeline.process(dict.fromkeys(lines, messages), now).results
    return {name: [r.reason or r.id for r in results if r.line == name] for name in lines}


@pytest.mark.parametrize("average", [1, 2])
def test_a_redelivery_is_recognised_scan_by_scan(average):
    rig = Rig(average=average)
    rig.send("spectrum", bundle("a", 0, 3))
    rig.restart()
    rig.send("spectrum", bundle("a", 0, 6), bundle("a", 0, 6))
    assert [r["id"] for r in rig.results()] == [f"a/{n}" for n in range(average - 1, 6, average)]
    assert rig.pipeline.lines["belt"].saved.counts["duplicate"] == 9


@pytest.mark.parametrize("step", [1, 3], ids=["messages", "scans"])
def test_seq_may_count_messages_or_scans_and_a_lost_message_is_noticed(step):
    rig = Rig()
    rig.send("spectrum", *(bundle(f"m{n}", 3 * n, 3, seq=step * n) for n in range(3)))
    assert rig.status.missing == 0
    rig.send("spectrum", bundle("m4", 12, 3, seq=step * 4))
    assert rig.status.missing == step


def test_only_the_latest_scans_are_remembered(monkeypatch):
    monkeypatch.setattr(taken_scans, "KEPT_SCANS", 10)
    rig = Rig(average=100)
    rig.send("spectrum", bundle("a", 0, 500, period_s=0.01))
    assert [row["number"] for row in rig.rows("taken_scans")] == list(range(491, 501))


def test_each_line_takes_the_scans_of_its_probe():
    lines = {"inlet": {"probe": "1"}, "outlet": {"probe": "B"}}
    sent = {"id": "a", "probe": 1}, {"id": "b", "probe": "b"}, {"id": "c", "probe": 3}, {"id": "d"}
    both = {"id": "e", "probe": ["B", 1], "values": [plain_spectrum(), plain_spectrum()]}
    lacking = "the message has no field 'probe'"
    assert multiplexed(lines, *sent, both) == {
        "inlet": ["a", lacking, "e/1"],
        "outlet": ["b", lacking, "e/0"],
    }


def test_lines_that_share_a_topic_answer_to_their_names_and_guess_nothing():
    sent = {"id": "a", "probe": "inlet"}, {"id": "b"}, {"id": "c", "probe": 7}
    taken = multiplexed({"inlet": {}, "outlet": {}}, *sent)
    assert (taken["inlet"][:2], taken["outlet"][:1]) == (["a", "b"], ["b"])
    assert all("set fields.probe to null" in ids[-1] for ids in taken.values())
    assert multiplexed({"alone": {}}, *sent) == {"alone": ["a", "b", "c"]}


@pytest.mark.parametrize("together", [True, False])
def test_the_scans_of_other_probes_are_no_gap_and_a_lost_one_is(together):
    rig = Rig(probe="1")
    for n in (*range(9), *range(10, 15)):
        seq = n if together else n // 3
        rig.send("spectrum", {"probe": 1 + n % 3, "seq": seq, "values": plain_spectrum()})
        assert rig.status.missing == (n >= 12)
