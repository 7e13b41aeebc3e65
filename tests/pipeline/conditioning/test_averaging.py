import numpy as np
import pytest

from harness.models import plain_model, plain_spectrum
from harness.rig import Rig
from nirstream.monitor.commands import Activate
from nirstream.replay.from_store import stored_recording
from nirstream.replay.recording import Trial
from nirstream.replay.runner import replay
from nirstream.store.transaction import StorageError


def feed(rig, *values, step_s=1, **fields):
    """Returns the messages."""
    messages = []
    for value in values:
        rig.time += step_s
        content = {"id": f"t{rig.time % 1000:g}", "time": rig.time, "values": plain_spectrum(value)}
        messages.append(content | fields)
        rig.send("spectrum", messages[-1])
    return messages


def means(rig):
    results = (result for result in rig.results() if "values" in result)
    return [(round(result["values"]["fat"], 4), result.get("scans", 1)) for result in results]


def test_each_four_scans_make_one_result_under_the_last_ones_id_and_time():
    rig = Rig(average=4)
    sent = feed(rig, 20, 21, 22, 25, 30, 30, 31, 31, 12)
    assert means(rig) == [(22, 4), (30.5, 4)]
    assert [(row["id"], row["time"]) for row in rig.rows("results")] == [
        (message["id"], message["time"]) for message in (sent[3], sent[7])
    ]
    stored = np.frombuffer(rig.rows("spectra")[0]["absorbance"], "<f4")
    np.testing.assert_allclose(stored, np.mean([m["values"] for m in sent[:4]], axis=0), rtol=1e-6)


def test_rejected_and_empty_scans_stay_out_and_have_their_own_results():
    rig = Rig(average=3, empty_belt={"level_below": 0.1})
    feed(rig, 20)
    feed(rig, 40, ok=False)
    feed(rig, 22)
    feed(rig, 40, belt="empty")
    feed(rig, 40, values=[0.01, 0.02, 0.01, 0.03])
    feed(rig, 24)
    assert [r["status"] for r in rig.results()] == ["rejected", "no_product", "no_product", "ok"]
    assert means(rig) == [(22, 3)]


def test_a_few_bad_scans_among_many_raise_no_alarm():
    rig = Rig(average=20)
    for _ in range(10):
        feed(rig, *[20] * 20, step_s=0.1)
        feed(rig, 20, ok=False)
    assert (len(means(rig)), rig.alarms()) == (10, {})


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        (lambda _: None, {"product": "pork"}),
        (lambda _: None, {"sample_id": "S1"}),
        (lambda _: None, {"batch": "B2"}),
        (lambda rig: setattr(rig, "time", rig.time + 20), {}),
        (lambda rig: rig.send("state", {"product": "pork"}), {}),
        (lambda rig: rig.send("state", {"maintenance": True}), {}),
        (lambda rig: rig.do(Activate(plain_model(1e-9).id, "beef"), plain_model(1e-9)), {}),
    ],
    ids=["product", "sample", "batch", "pause", "order", "maintenance", "model"],
)
def test_a_change_ends_the_group_and_drops_no_scan(change, fields):
    rig = Rig({"beef": plain_model(), "pork": plain_model()}, average=3)
    rig.send("state", {"product": "beef"})
    feed(rig, 20, 22)
    change(rig)
    feed(rig, 30, 31, 32, **fields)
    assert means(rig) == [(21, 2), (31, 3)]
    first = rig.results()[0]
    assert (first["product"], first["state"], "batch" in first) == ("beef", "measuring", False)


def test_a_repeated_signal_ends_no_group_and_lost_scans_do():
    rig = Rig(average=3)
    for seq in 1, 2, 3, 4, 7, 8, 9:
        rig.send("state", {"belt": "loaded", "maintenance": False})
        feed(rig, 20 + seq, seq=seq)
    assert (means(rig), rig.status.missing) == ([(22, 3), (24, 1), (28, 3)], 2)


def test_a_slow_instrument_is_averaged_all_the_same():
    rig = Rig(average=3, no_spectra_s=200)
    for value in range(20, 26):
        rig.tick(40)
        feed(rig, value)
    assert (means(rig), rig.alarms()) == ([(21, 3), (24, 3)], {})


def test_the_scans_before_a_silence_get_a_result_that_is_not_live():
    rig = Rig(average=4)
    feed(rig, 20, 22)
    rig.tick(30, broker="down")
    rig.tick(10)
    assert not rig.results()
    rig.tick(10)
    assert (means(rig), rig.results()[0]["live"]) == ([(21, 2)], False)


def test_a_kill_and_a_redelivery_lose_and_double_no_scan():
    rig = Rig(average=4)
    sent = feed(rig, 20, 21, 22, 25, 30, 32)
    rig.restart()
    rig.send("spectrum", *sent[2:])
    feed(rig, 34, 36)
    assert (means(rig), rig.alarms()) == ([(22, 4), (33, 4)], {})


def test_a_failed_commit_leaves_the_group_as_it_was():
    rig = Rig(average=4)
    feed(rig, 20, 21)
    rig.db.execute("PRAGMA query_only = 1")
    with pytest.raises(StorageError):
        feed(rig, 40)
    rig.db.execute("PRAGMA query_only = 0")
    feed(rig, 22, 25)
    assert means(rig) == [(22, 4)]


def test_a_group_outlives_the_setting():
    rig = Rig(average=4)
    feed(rig, 20, 21)
    rig.reload()
    feed(rig, 25, 30)
    assert means(rig) == [(22, 3), (30, 1)]


def test_a_frozen_instrument_is_noticed_by_its_scans():
    rig = Rig(average=8)
    feed(rig, *[20] * 16, values=plain_spectrum(20))
    assert "frozen" in rig.results()[-1]["reason"]
    assert len(means(rig)) == 1


def test_a_mean_with_a_scan_of_a_backlog_is_not_live():
    rig = Rig(average=2)
    rig.send("spectrum", {"values": plain_spectrum(20)}, waited_s=np.inf)
    rig.restart()
    rig.send("spectrum", {"values": plain_spectrum(30)})
    assert [result["live"] for result in rig.results()] == [False]


def test_an_empty_belt_does_not_keep_a_group_waiting():
    rig = Rig(average=4)
    feed(rig, 20, 22)
    feed(rig, *[20] * 20, belt="empty")
    assert (means(rig), rig.status.state) == ([(21, 2)], "empty")


def test_a_replay_takes_the_stored_means_as_they_are():
    rig = Rig(average=3)
    for seq in range(12):
        feed(rig, 20 + seq, seq=seq)
    recording, _ = stored_recording(rig.db, "belt", {}, -np.inf, np.inf)
    [outcome] = replay(recording, [Trial("", rig.setup.config.lines["belt"])])
    assert (outcome.spectra, outcome.events) == ({"ok": 4}, [])
