"""Start-up, pairing and the page, with 100,000 stored results and with 10 million.

Both lines have scanned once a second until now, with a lab value an hour. The two daemons take
turns, so that other work on the computer slows them alike.
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from harness.models import plain_model
from harness.programs import Daemon, Mosquitto, http
from harness.rig import Rig
from nirstream.formats.model_file import save_model
from nirstream.store.database import FILE_NAME, writing
from nirstream.store.summaries import summarise

SMALL = 100_000
LAB_EVERY, TAGGED = 3600, 30
LIMIT = 2
_COLUMNS = "PRAGMA table_info(results)"


def fill(state_dir, results):
    """One result and every lab value go through the pipeline. SQL makes the other results.

    A sample's id says how many hours old it is.
    """
    noise, hours = random.Random(0), results // LAB_EVERY
    with writing(state_dir) as db:
        db.execute("PRAGMA synchronous = OFF")
        rig = Rig(db=db)
        start = rig.time = time.time() - results
        rig.scan()
        tag = f"iif(n % {LAB_EVERY} < {TAGGED}, '{{}}' || ({hours} - n / {LAB_EVERY}), '')"
        varied = {
            "serial": "n",
            "id": "'s' || n",
            "seq": "n",
            "time": "time + n",
            "received": "received + n",
            "sample_id": tag.format("S"),
            "sample_key": tag.format("s"),
            "predictions": "json_object('fat', 20 + n * 7919 % 1009 / 1009.0)",
        }
        columns = [varied.get(name, name) for _, name, *_ in db.execute(_COLUMNS)]
        db.execute(
            f"""WITH RECURSIVE ns(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM ns WHERE n < ?),
            first AS MATERIALIZED (SELECT * FROM results)
            INSERT INTO results SELECT {", ".join(columns)} FROM first, ns""",
            (results,),
        )
        db.execute(
            """INSERT INTO spectra SELECT serial, (SELECT absorbance FROM spectra WHERE serial = 1)
            FROM results WHERE serial > 1"""
        )
        db.execute("BEGIN")
        while summarise(db):
            pass
        db.execute("COMMIT")
        for hour in range(hours):
            rig.time = start + hour * LAB_EVERY + TAGGED
            rig.lab(noise.gauss(20.5, 0.5), sample_id=f"S{hours - hour}", time=rig.time)


def start_up(daemon, _turn):
    daemon.start()


def pair_by_time(daemon, turn):
    _pair(daemon, {"time": time.time() - 1800 - 60 * turn})


def pair_by_id(daemon, turn):
    _pair(daemon, {"sample_id": f"S{1 + turn % 20}"})


def _pair(daemon, identity):
    _, answer = daemon.post("/api/lines/belt/lab", identity | {"values": {"fat": 20.6}})
    assert "paired with" in answer["outcome"], answer


def page(span_s):
    def load(daemon, _turn):
        line = "/api/lines/belt/{}?analyte=fat&span_s=" + str(span_s)
        for path in ("/", "/api/status", line.format("trend"), line.format("detail")):
            assert http(daemon.url + path)[0] == 200, path

    return load


JOBS = {
    "Start-up, until ready": (start_up, 5),
    "Pairing a lab value by time": (pair_by_time, 41),
    "Pairing a lab value by id": (pair_by_id, 41),
    "The page, showing an hour": (page(3600), 41),
    "The page, showing a day": (page(86400), 41),
}


def milliseconds(job, daemon, turn):
    if job is start_up:
        daemon.stop()
    started = time.perf_counter()
    job(daemon, turn)
    return 1000 * (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=10_000_000)
    sizes = SMALL, parser.parse_args().results
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder))
        save_model(plain_model(), model := folder / "model.json")
        lines = {"belt": {"model": model}}
        daemons = [Daemon(folder / str(n), broker.port, lines) for n in range(len(sizes))]
        for daemon, results in reversed(list(zip(daemons, sizes, strict=True))):
            fill(daemon.state_dir, results)
        for daemon in daemons:
            stack.enter_context(daemon)
        print(f"| Median, ms | {sizes[0]:,} results | {sizes[1]:,} results | Ratio |")
        print("|---|---|---|---|")
        ratios = []
        for name, (job, turns) in JOBS.items():
            times = [[milliseconds(job, d, turn) for d in daemons] for turn in range(turns)]
            small, large = map(median, zip(*times, strict=True))
            ratios.append(large / small)
            print(f"| {name} | {small:,.1f} | {large:,.1f} | {ratios[-1]:.2f} |")
        small, large = ((d.state_dir / FILE_NAME).stat().st_size / 1e6 for d in daemons)
        print(f"\nThe databases hold {small:,.0f} MB and {large:,.0f} MB.")
    sys.exit(max(ratios) > LIMIT)


if __name__ == "__main__":
    main()
