"""Mutated messages among good ones, through Mosquitto: does the daemon score every good one?"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.client import Client
from harness.faults.load import footprint, query
from harness.faults.payloads import mutate
from harness.models import plain_model, plain_spectrum
from harness.programs import Daemon, Mosquitto, http, wait_until
from nirstream.formats.model_file import save_model

# State messages have a line to themselves: a valid one may rightly say that the belt is empty.
TOPICS = {"belt/spectrum": 80, "belt/lab": 12, "belt/sample": 4, "signals/state": 4}
GOOD_EVERY = 4
RESTARTS = 4


def original(topic, n):
    if topic.endswith("state"):
        return {"belt": "loaded", "product": "", "maintenance": False}
    content = {"time": time.time(), "sample_id": f"S{n // 50}"}
    if topic.endswith("spectrum"):
        return content | {"id": f"m{n}", "seq": n, "values": plain_spectrum()}
    return content | {"values": {"fat": 20.5}, "revision": 1}


def send(client, numbers, dice, good):
    """Adds the good spectra's values to `good`."""
    for n in numbers:
        [topic] = dice.choices(list(TOPICS), list(TOPICS.values()))
        payload = mutate(original(topic, n), dice)
        client.send(f"nirstream/{topic}", payload, wait=n % 500 == 0)
        if (n + 1) % GOOD_EVERY == 0:
            value = good[f"good{n}"] = dice.uniform(15, 25)
            content = {"id": f"good{n}", "time": time.time(), "values": plain_spectrum(value)}
            client.send("nirstream/belt/spectrum", content, wait=False)


def wait_for(daemon, last):
    def scored():
        assert daemon.process.poll() is None, daemon.log[-3000:]
        time.sleep(0.5)
        return query(daemon, "SELECT 1 FROM results WHERE id = ?", last)

    wait_until(scored, 1800, f"the result of {last}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    dice, good, peak = random.Random(options.seed), {}, 0
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        save_model(plain_model(), model := Path(folder) / "model.json")
        lines = {name: {"model": model, "window_s": 1} for name in ("belt", "signals")}
        with Daemon(folder, broker.port, lines) as daemon, Client(broker.port) as client:
            for turn in range(RESTARTS):
                first, end = (options.messages * t // RESTARTS for t in (turn, turn + 1))
                send(client, range(first, end), dice, good)
                wait_for(daemon, next(reversed(good)))
                for path in ("/", "/api/status", "/metrics"):
                    assert http(daemon.url + path)[0] == 200, path
                peak = max(peak, footprint(daemon).peak)
                assert daemon.stop() == 0
                daemon.start()  # shows that no message has spoilt the saved state
            rows = query(
                daemon, "SELECT id, status, json_extract(predictions, '$.fat') FROM results"
            )
            right = sum(s == "ok" and abs(v - good[id]) < 1e-9 for id, s, v in rows if id in good)
            statuses = Counter(status for id, status, _ in rows if id not in good)
            figures = {
                "Mutated messages": options.messages,
                **{f"Mutated spectra with the status `{s}`": n for s, n in statuses.most_common()},
                "Other messages refused": daemon.metric("messages_ignored_total", reason="refused"),
                "Good spectra among them": len(good),
                "Good spectra with the right result": right,
                "Tracebacks": daemon.log.count("Traceback"),
                "Lines of log": daemon.log.count("\n"),
                "Peak RSS, MB": peak,
            }
    print("| | Count |\n|---|---|")
    for name, count in figures.items():
        print(f"| {name} | {count:,.0f} |")
    sys.exit(right != len(good) or figures["Tracebacks"] > 0)


if __name__ == "__main__":
    main()
