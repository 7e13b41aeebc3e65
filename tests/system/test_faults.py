"""The promise: nothing acknowledged is lost or scored twice, and loss upstream is noticed."""

import itertools
import json
import signal
import time

import pytest

from harness.faults.load import footprint, query, stored
from harness.faults.run import FAULTS, run_faults
from harness.faults.site import Site
from harness.models import plain_spectrum
from harness.programs import Daemon, http, wait_until
from nirstream.formats.payloads.fields import MAX_PAYLOAD_BYTES
from nirstream.store.database import FILE_NAME

_SPARE = [f"spare{n}" for n in range(8)]


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path, {"belt": {}, "other": {}}) as site:
        yield site
        assert "Traceback" not in site.daemon.log


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that leave the daemon running, each on lines of its own."""
    names = ["ahead", "refused", "noisy", "quiet", "broken", "flooded", "calm", *_SPARE]
    lines = {name: {} for name in names}
    # Without a limit on its queues, Mosquitto 2.0 also hangs up on a client that it refuses.
    with Site(
        tmp_path_factory.mktemp("site"), lines, "max_queued_messages 0", keepalive_s=15
    ) as site:
        yield site
        assert "Traceback" not in site.daemon.log


def scan(site, numbers, line="belt", ahead_s=0):
    """Returns once the broker has them all."""
    for n in numbers:
        content = {"id": f"s{n}", "seq": n, "time": time.time() + ahead_s}
        content["values"] = plain_spectrum()
        sent = site.client.send(f"nirstream/{line}/spectrum", content, wait=False)
    sent.wait_for_publish(60)


def scored(site, count, line="belt"):
    """The ids of the published results, once there are so many."""

    def ids():
        return list(dict.fromkeys(r["id"] for r in site.client.on(f"nirstream/{line}/result")))

    site.wait_for(lambda: len(ids()) >= count, f"{count} results")
    return ids()


@pytest.mark.timeout(400)
def test_every_fault_leaves_what_an_undisturbed_run_does(tmp_path):
    outcome = run_faults(tmp_path, FAULTS, seed=1, rate=200, lab_values=40)
    assert not any(outcome.wrong.values()), outcome
    assert outcome.lab_values >= 40


@pytest.mark.parametrize("fault", [Site.full_disk, Site.locked_database])
def test_a_failing_store_alarms_by_every_route_and_recovers_unaided(site, fault):
    scan(site, range(300))
    scored(site, 300)
    with fault(site):
        scan(site, range(300, 320))
        site.wait_for(lambda: site.alarm("storage_low").get("severity") == "critical", "MQTT")
        site.wait_for(lambda: site.endpoint.told("Nothing can be stored"), "a notification")
        assert site.daemon.metric("alarm_active", line="belt", alarm="storage_low") == 1
        assert http(site.daemon.url + "/readyz")[0] == 503
        assert len(site.client.on("nirstream/belt/result")) == stored(site.daemon) == 300
    assert scored(site, 320) == [f"s{n}" for n in range(320)]
    site.wait_for(lambda: site.endpoint.told("storage_low cleared"), "the all-clear")
    history = "SELECT change FROM alarm_events WHERE line = 'belt' AND alarm = 'storage_low'"
    assert query(site.daemon, history) == [("raised",), ("cleared",)]


def test_what_could_not_be_stored_was_not_acknowledged(site):
    with site.locked_database():
        scan(site, range(50))
        site.wait_for(lambda: site.alarm("storage_low").get("active"), "the alarm")
        site.daemon.stop(signal.SIGKILL)
    site.daemon.start()
    assert scored(site, 50) == [f"s{n}" for n in range(50)]


def test_spectra_that_the_broker_dropped_are_counted(tmp_path):
    with Site(tmp_path, {"belt": {}}, "max_queued_messages 30\nmax_inflight_messages 20") as site:
        site.daemon.stop()
        scan(site, range(100))
        site.daemon.start()
        site.wait_for(lambda: (site.daemon.metric("lag_seconds") or 9) < 2, "the queue to empty")
        scan(site, [100])
        site.wait_for(lambda: site.alarm("data_gap").get("active"), "data_gap")
        assert 0 < site.daemon.metric("spectra_missing_total") == 101 - stored(site.daemon)


def test_a_change_of_product_is_not_missed_with_dropped_messages_or_a_restore(tmp_path):
    products = {name: {"model": "model.json"} for name in ("beef", "pork")}
    line = {"model": None, "products": products}
    with Site(tmp_path, {"belt": line}, "max_queued_messages 30\nmax_inflight_messages 20") as site:
        numbers = itertools.count()

        def order(product):
            site.client.send("nirstream/belt/state", {"product": product}, retain=True)

        def scores_as(product):
            scan(site, [next(numbers)])
            return site.client.last("nirstream/belt/result").get("product") == product

        order("beef")
        site.wait_for(lambda: scores_as("beef"), "the first product")
        site.daemon.cli("backup", tmp_path / "backup.db")
        site.daemon.stop()
        scan(site, itertools.islice(numbers, 100))
        order("pork")
        site.daemon.start()
        site.wait_for(lambda: scores_as("pork"), "the signal that was dropped", 20)

        site.daemon.stop()
        (tmp_path / "backup.db").replace(site.daemon.state_dir / FILE_NAME)
        site.daemon.start()
        site.wait_for(lambda: site.daemon.metric("lag_seconds"), "an echo")
        site.client.send("nirstream/belt/spectrum", {"id": "new", "values": plain_spectrum()})
        site.wait_for(lambda: site.client.last("nirstream/belt/result")["id"] == "new", "it")
        assert site.client.last("nirstream/belt/result")["product"] == "pork"


def test_a_lost_session_raises_data_gap(site):
    site.broker.stop()
    (site.broker.folder / "mosquitto.db").unlink()
    site.broker.start()
    site.wait_for(lambda: "session" in site.alarm("data_gap").get("message", ""), "data_gap")


def test_a_notification_outlasts_a_dead_endpoint_and_a_kill(site):
    site.endpoint.alive.clear()
    scan(site, [1, 5])
    site.wait_for(lambda: site.endpoint.ignored, "the first attempt")
    site.daemon.stop(signal.SIGKILL)
    site.endpoint.alive.set()
    site.daemon.start()
    site.wait_for(lambda: site.endpoint.told("3 spectra never arrived"), "the notification")


def test_a_busy_line_can_be_removed_and_misses_nothing_when_it_is_back(site):
    both = site.daemon.config["lines"]
    for turn, lines in enumerate([{"other": both["other"]}, both] * 3):
        site.daemon.config["lines"] = lines
        site.daemon.write_config()
        with site.slow_disk(0.01):
            scan(site, range(turn * 1000, turn * 1000 + 200))
            site.daemon.process.send_signal(signal.SIGHUP)
            scan(site, range(turn * 1000 + 200, turn * 1000 + 1000))
            site.wait_for(lambda t=turn: site.daemon.log.count("reloaded") > t, "the reload")
    assert len(scored(site, 6000)) == stored(site.daemon) == 6000


def test_damage_to_the_running_database_ends_the_daemon_and_shows_it_offline(site):
    topic = f"nirstream/_daemon/{site.daemon.status()['id']}"
    scan(site, range(100))
    scored(site, 100)
    with site.locked_database():
        for suffix, start in (("", 0), ("-wal", 32)):
            with (site.daemon.state_dir / (FILE_NAME + suffix)).open("r+b") as file:
                size = file.seek(0, 2)
                file.seek(start)
                file.write(b"?" * (size - start))
        # Without its index of the log, SQLite trusts none of the pages that it has cached.
        with (site.daemon.state_dir / f"{FILE_NAME}-shm").open("r+b") as file:
            file.write(bytes(96))
    assert site.daemon.process.wait(60) != 0
    assert "the database is damaged" in site.daemon.log
    wait_until(lambda: site.client.last(topic)["state"] == "offline", what="the last will")


def test_a_database_that_is_replaced_under_the_daemon_ends_it(site, tmp_path):
    site.daemon.cli("backup", tmp_path / "backup.db")
    (tmp_path / "backup.db").replace(site.daemon.state_dir / FILE_NAME)
    assert site.daemon.process.wait(60) != 0
    assert "was removed or replaced" in site.daemon.log


def test_a_second_daemon_from_a_backup_raises_broker_down(site, tmp_path):
    twin = Daemon(tmp_path / "twin", site.broker.port, site.daemon.config["lines"])
    twin.state_dir.mkdir()
    site.daemon.cli("backup", twin.state_dir / FILE_NAME)
    with twin:
        site.wait_for(lambda: site.endpoint.told("broker_down raised"), "the alarm")
        site.wait_for(lambda: "second daemon" in http(site.daemon.url + "/readyz")[1], "the cause")
    site.wait_for(site.daemon.ready, "the recovery")


def test_results_of_an_earlier_run_are_not_live_though_the_clock_went_back(site):
    with site.refused("nirstream/belt/result"):
        site.wait_for(lambda: site.daemon.metric("lag_seconds", line="belt"), "an echo")
        scan(site, [0])
        site.wait_for(lambda: stored(site.daemon), "the result")
        site.daemon.stop(signal.SIGKILL)
    assert query(site.daemon, "SELECT live FROM results") == [(1,)]
    with site.stepped_clock(-3600):
        site.daemon.start()
        scored(site, 1)
    result = site.client.last("nirstream/belt/result")
    assert (result["live"], result["health"]) == (False, "out_of_specification")


def test_a_stall_at_start_up_does_not_hide_refusals_behind_mqtt_3(tmp_path):
    with Site(tmp_path, {"belt": {}}, keepalive_s=15) as site:
        site.daemon.stop()
        site.proxy.flowing.clear()
        connections = site.broker.log.count("New connection")
        site.daemon.launch()
        site.wait_for(
            lambda: site.broker.log.count("New connection") >= connections + 4, "the second tries"
        )
        site.proxy.flowing.set()
        site.wait_for(site.daemon.ready, "the connections")
        with site.refused("nirstream/belt/result"):
            scan(site, [0])
            site.wait_for(lambda: site.daemon.metric("broker_connected") == 0, "the refusal", 20)
        assert scored(site, 1) == ["s0"]


def test_a_wrong_clock_raises_clock_skew_and_pairs_nothing(shared):
    scan(shared, range(10), "ahead", ahead_s=3600)
    shared.wait_for(lambda: shared.alarm("clock_skew", "ahead").get("active"), "clock_skew")
    scored(shared, 10, "ahead")
    for ahead_s in (0, 3600):
        lab = {"time": time.time() + ahead_s, "values": {"fat": 20}}
        assert "not paired" in shared.daemon.post("/api/lines/ahead/lab", lab)[1]["outcome"]


def test_refused_results_wait_and_hold_up_no_other_line(shared):
    with shared.refused("nirstream/refused/result"):
        scan(shared, range(50), "refused")
        shared.wait_for(lambda: "refuses nirstream/refused/result" in shared.daemon.log, "the log")
        scan(shared, range(5), "calm")
        assert len(scored(shared, 5, "calm")) == 5
        assert shared.daemon.metric("broker_connected", line="refused") == 0
        assert not shared.client.on("nirstream/refused/result")
    assert scored(shared, 50, "refused") == [f"s{n}" for n in range(50)]


def test_a_quiet_line_overtakes_the_backlog_of_a_noisy_one(shared):
    with shared.locked_database():
        scan(shared, range(8000), "noisy")
        scan(shared, [0], "quiet")
    scored(shared, 1, "quiet")
    ahead = """SELECT count(*) FROM results WHERE line = 'noisy'
        AND serial < (SELECT serial FROM results WHERE line = 'quiet')"""
    assert query(shared.daemon, ahead)[0][0] < 2000
    shared.wait_for(lambda: shared.daemon.metric("spectra_total", line="noisy") == 8000, "the rest")


def test_a_flood_of_lab_values_is_taken_a_few_at_a_time(shared):
    """Each costs milliseconds, so a thousand in one batch would stop all lines."""
    with shared.locked_database():
        for n in range(100):
            lab = {"sample_id": f"S{n}", "time": time.time(), "values": {"fat": 20}}
            shared.client.send("nirstream/flooded/lab", lab)
    shared.wait_for(lambda: shared.daemon.metric("lab_messages_total") == 100, "the lab values")
    batches = "SELECT count(*) FROM lab_values WHERE line = 'flooded' GROUP BY received"
    assert max(query(shared.daemon, batches))[0] <= 20


def test_a_broken_line_floods_neither_the_log_nor_the_metrics(shared):
    def series():
        return http(shared.daemon.url + "/metrics")[1].count('line="broken"')

    before = series()
    for n in range(500):
        name = f"x{n}\nERROR forged"
        spectrum = {"id": name, "product": name, "values": plain_spectrum()}
        for kind, content in {"spectrum": spectrum, "lab": {"values": {name: name}}}.items():
            shared.client.send(f"nirstream/broken/{kind}", content, wait=False)
    scored(shared, 500, "broken")
    log = shared.daemon.log.splitlines()
    assert 0 < sum("broken" in line for line in log) <= 10
    assert not any(line.startswith("ERROR forged") for line in log)
    assert series() <= before + 1  # the time of the last spectrum


def test_huge_and_deep_messages_are_refused_within_bounded_memory(shared):
    most = MAX_PAYLOAD_BYTES - 20
    payloads = [
        b"1" * (MAX_PAYLOAD_BYTES + 1),
        b'{"values":[' + b"0," * (most // 2) + b"0]}",
        b"[" * (most // 2) + b"]" * (most // 2),
        b'{"values":' * 9000 + b"NaN" + b"}" * 9000,
        json.dumps({"id": "x" * (most - 100), "values": plain_spectrum()}).encode(),
    ]
    before = footprint(shared.daemon)
    for line in _SPARE:
        for payload in payloads:
            shared.client.send(f"nirstream/{line}/spectrum", payload)
        shared.client.send(f"nirstream/{line}/lab", payloads[2])
        scan(shared, [0], line)
        scored(shared, len(payloads) + 1, line)
        results = shared.client.on(f"nirstream/{line}/result")
        assert [result["status"] for result in results] == ["rejected"] * len(payloads) + ["ok"]
        assert all(0 < len(result["reason"]) < 200 for result in results[:-1])
    after = footprint(shared.daemon)
    assert after.peak - before.peak < 120
    assert after.cpu_s - before.cpu_s < 20
