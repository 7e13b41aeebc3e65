"""The fault driver: one daemon suffers a seeded series of faults, while its twin suffers none.

Both get the same stream. Each fault waits until it has shown its effect, so none is a dud.
"""

import json
import random
import signal
import time
from collections import Counter
from typing import NamedTuple

import yaml

from harness.faults.load import query, stored
from harness.faults.site import Site
from harness.faults.stream import AVERAGED, LINES, Stream


def kill(site, dice):
    """At any moment: in a slow commit, while catching up, or again while starting."""
    with site.slow_disk(dice.choice((0, 0.05))):
        time.sleep(dice.uniform(0, 0.5))
        site.daemon.stop(signal.SIGKILL)
    if dice.random() < 0.25:
        site.daemon.launch()
        time.sleep(dice.uniform(0, 2))
        site.daemon.stop(signal.SIGKILL)
    site.daemon.start()


def broker_restart(site, dice):
    assert site.broker.stop() == 0
    time.sleep(dice.uniform(0, 0.5))
    site.broker.start()


def network_stall(site, _dice):
    site.proxy.flowing.clear()
    _until_not_ready(site)
    site.proxy.flowing.set()


def network_drop(site, _dice):
    site.proxy.drop()
    _until_not_ready(site)


def slow_disk(site, _dice):
    def slow_batches():
        buckets = (site.daemon.metric("batch_seconds_bucket", le=le) for le in ("+Inf", "0.05"))
        return next(buckets) - next(buckets)

    with site.slow_disk():
        before = slow_batches()
        site.wait_for(lambda: slow_batches() > before + 20, "slow commits")


def full_disk(site, _dice):
    with site.full_disk():
        _until_storage_alarm(site, True)
    _until_storage_alarm(site, False)


def locked_database(site, _dice):
    with site.locked_database():
        _until_storage_alarm(site, True)
    _until_storage_alarm(site, False)


def pause(site, _dice):
    """Until the broker gives the daemon up."""
    before = site.broker.log.count("exceeded timeout")
    site.daemon.process.send_signal(signal.SIGSTOP)
    site.wait_for(lambda: site.broker.log.count("exceeded timeout") > before, "the keepalive")
    site.daemon.process.send_signal(signal.SIGCONT)


def dead_endpoint(site, dice):
    """A new run, since notifications are rationed and the other faults have caused plenty."""
    assert site.daemon.stop() == 0
    site.endpoint.alive.clear()
    before = site.endpoint.ignored
    site.daemon.start()
    locked_database(site, dice)
    site.wait_for(lambda: site.endpoint.ignored > before, "a notification")
    _until_scoring(site)
    site.endpoint.alive.set()


def refused_publish(site, dice):
    line = dice.choice(list(LINES))
    with site.refused(f"nirstream/{line}/result"):
        site.wait_for(lambda: site.daemon.metric("broker_connected", line=line) == 0, "a refusal")
        _until_scoring(site)
    site.wait_for(lambda: site.daemon.metric("broker_connected", line=line), "a second try")


def clock_step(site, dice):
    with site.stepped_clock(step_s := dice.choice((-1, 1)) * dice.choice((90, 3600, 3e7))):
        assert abs(site.daemon.status()["time"] - time.time() - step_s) < 30
        site.wait_for(lambda: site.daemon.metric("alarm_active", alarm="clock_skew"), "clock_skew")
        time.sleep(dice.uniform(1, 1.5))  # so that a tick falls within


def second_daemon(site, _dice):
    assert "another nirstream is using" in site.daemon.cli("run", check=False).stderr


def torn_model(site, dice):
    content = site.model_path.read_bytes()
    _reload_torn(site, site.model_path, content[: dice.randrange(len(content) - 2)])


def torn_configuration(site, dice):
    """Cut within the last line's model, which comes after the addresses."""
    config = yaml.safe_load(site.daemon.config_path.read_text())
    config["lines"] = config.pop("lines")
    text = yaml.safe_dump(config, sort_keys=False)
    torn = text[: text.rindex(".json") - dice.randrange(len(str(site.folder)))]
    _reload_torn(site, site.daemon.config_path, torn.encode())


FAULTS = (
    kill,
    broker_restart,
    network_stall,
    network_drop,
    slow_disk,
    full_disk,
    locked_database,
    pause,
    dead_endpoint,
    refused_publish,
    clock_step,
    second_daemon,
    torn_model,
    torn_configuration,
)


def _until_not_ready(site):
    site.wait_for(lambda: not site.daemon.ready(), "the daemon to notice")


def _until_scoring(site):
    before = stored(site.daemon)
    site.wait_for(lambda: site.daemon.ready() and stored(site.daemon) > before, "scoring")


def _until_storage_alarm(site, raised):
    labels = {"alarm": "storage_low", "severity": "critical"}
    site.wait_for(lambda: bool(site.daemon.metric("alarm_active", **labels)) == raised, "storage")


def _reload_torn(site, path, torn):
    for content, failed in ((torn, 1), (path.read_bytes(), 0)):
        path.write_bytes(content)
        site.daemon.process.send_signal(signal.SIGHUP)
        site.wait_for(lambda f=failed: site.daemon.metric("reload_failed") == f, "the reload")
        _until_scoring(site)


class Outcome(NamedTuple):
    """`wrong` counts each way in which the promise was broken, and so should hold only zeros."""

    spectra: int
    lab_values: int
    redelivered: int
    republished: int
    wrong: dict[str, int]


def run_faults(folder, faults, *, seed, rate, spectra=0, lab_values=0, done=lambda fault: None):
    """The stream runs until the faults are over, and at least so many messages have been sent."""
    dice, faults = random.Random(seed), list(faults)
    dice.shuffle(faults)
    with (
        Site(folder / "faults", LINES) as site,
        Site(folder / "twin", LINES, keepalive_s=60) as twin,
    ):
        with Stream([site.broker.port, twin.broker.port], rate, seed) as stream:
            for fault in faults:
                _until_scoring(site)
                fault(site, dice)
                done(fault)
            _until_scoring(site)
            while stream.is_alive() and (
                len(stream.spectra) < spectra or len(stream.labs) < lab_values
            ):
                time.sleep(0.1)
        for each in (site, twin):
            _drain(each)
        return _compare(site, twin, stream)


def _drain(site):
    """An echo that has come round shows that nothing older is queued."""
    ended = time.monotonic()
    pending = "SELECT 1 FROM outbox UNION ALL SELECT 1 FROM samples WHERE unsettled"
    summarised = "SELECT CAST(value AS INTEGER) FROM settings WHERE key = 'summarised'"

    def drained():
        since_s = time.monotonic() - ended
        return (
            all((line["lag_s"] or since_s) < since_s for line in site.daemon.status()["lines"])
            and not query(site.daemon, pending)
            and query(site.daemon, summarised) == [(stored(site.daemon),)]
        )

    site.wait_for(drained, "the queues to empty", 300)
    site.client.send("nirstream/_end/result", {})
    site.wait_for(lambda: site.client.on("nirstream/_end/result"), "the last results", 300)


# All but what depends on when a message arrived.
_TABLES = {
    "results": """SELECT line, id, time, timed, seq, sample_id, model, status, reason, state,
        predictions, level, t2, q, batch, scans, absorbance
        FROM results LEFT JOIN spectra USING (serial)""",
    "pairs": """SELECT line, sample_id, analyte, value, held, sampled_at, model, prediction,
        spectra, with_outliers, reason, absorbance
        FROM lab_values LEFT JOIN pair_spectra USING (number)""",
    "summaries": "SELECT line, minute, count, round(total, 5), low, high FROM summaries",
}


def _statistics(daemon):
    for line in daemon.status()["lines"]:
        [fat] = line["products"][0]["analytes"]
        yield line["name"], "counts", line["counts"]["ok"], line["counts"].get("outlier")
        yield line["name"], "missing", line["missing"]
        yield line["name"], fat["pairs"], fat["last_lab"], json.dumps(fat["accuracy"])


def _compare(site, twin, stream):
    results = query(site.daemon, "SELECT line, id, json_extract(predictions, '$.fat') FROM results")
    labs = query(site.daemon, "SELECT line, sample_id, value FROM lab_values")
    heard = [
        (topic.split("/")[1], result["id"], result["values"]["fat"])
        for topic, payload in list(site.client.received)
        if topic.endswith("/result") and (result := json.loads(payload))
    ]
    ended = set(list(stream.batches.items())[:-1])
    batches = query(site.daemon, "SELECT batch, results FROM batches")
    announced = {(b["batch"], b["results"]) for b in site.client.on(f"nirstream/{AVERAGED}/batch")}
    wrong = {
        "Spectra lost": _lost(stream.spectra, results),
        "Spectra counted twice": _repeats(results),
        "Results never published": _lost(stream.spectra, heard),
        "Batches stored wrongly": len(ended ^ set(batches)) + len(batches) - len(set(batches)),
        "Batches never published": len(ended - announced),
        "Lab values lost": _lost(stream.labs, labs),
        "Lab values counted twice": _repeats(labs),
    }
    compared = {name: [query(s.daemon, q) for s in (site, twin)] for name, q in _TABLES.items()}
    compared["statistics"] = [_statistics(s.daemon) for s in (site, twin)]
    for name, sides in compared.items():
        ours, theirs = map(Counter, sides)
        assert theirs, f"the twin has no {name}"
        wrong[f"Rows of {name} unlike the twin's"] = ((ours - theirs) + (theirs - ours)).total()
    wrong["Tracebacks"] = site.daemon.log.count("Traceback")
    redelivered = int(site.daemon.metric("messages_ignored_total", reason="duplicate"))
    return Outcome(len(stream.spectra), len(stream.labs), redelivered, _repeats(heard), wrong)


def _lost(sent, rows):
    """How many are absent, or differ from what was sent by more than a float32 rounds."""
    found = {(line, id): value for line, id, value in rows}
    return sum(abs(found.get(key, 0) - value) > 1e-5 for key, value in sent.items())


def _repeats(rows):
    return len(rows) - len({row[:2] for row in rows})
