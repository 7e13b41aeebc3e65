"""The page's trends on three years of history, and what they cost the results' latency.

The line has three analytes with a summary for each minute, a lab value an hour, maintenance each
day and an outlier every ten minutes. Its instrument scans 20 times a second throughout.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import Daemon, Mosquitto, http
from harness.rig import Rig
from nirstream.formats.model_file import save_model
from nirstream.store.database import writing

YEARS, SCANS, SCAN_S = 3, 400, 0.05
MODEL = plain_model(names=("fat", "protein", "moisture"))
SPANS_DAYS = {"24 h": 1, "7 days": 7, "Month": 30, "Year": 365}
_LAB_COLUMNS = "PRAGMA table_info(lab_values)"


def fill(state_dir):
    """One lab value goes through the pipeline. SQL makes the rest."""
    end = time.time() // 3600 * 3600

    def every(step_s):
        return f"""WITH RECURSIVE times(t) AS (SELECT {end - YEARS * 365 * 86400}
            UNION ALL SELECT t + {step_s} FROM times WHERE t + {step_s} < {end})"""

    with writing(state_dir) as db:
        db.execute("PRAGMA synchronous = OFF")
        rig = Rig(MODEL, db, end)
        rig.pair(0.1)
        for table, step_s in ("summaries", 60), ("hours", 3600):
            db.execute(
                f"""{every(step_s)} INSERT INTO {table} SELECT 'belt', t, '', analyte, {step_s},
                20.0 * {step_s}, 19, 21, {step_s} FROM times, predictors"""
            )
        for kind, step_s, length_s in ("maintenance", 86400, 900), ("outlier", 600, 0):
            rows = f"SELECT 'belt', t, t + {length_s}, '{kind}' FROM times"
            db.execute(f"{every(step_s)} INSERT INTO pauses {rows}")
        varied = {"number": "NULL", "sampled_at": "t", "until": "t"}
        columns = [varied.get(name, name) for _, name, *_ in db.execute(_LAB_COLUMNS)]
        db.execute(
            f"""{every(3600)}, first AS MATERIALIZED (SELECT * FROM lab_values)
            INSERT INTO lab_values SELECT {", ".join(columns)} FROM first, times"""
        )


def latencies_ms(client):
    """From each spectrum to its result."""
    found = []
    for _ in range(SCANS):
        before, started = len(client.received), time.perf_counter()
        client.send("nirstream/belt/spectrum", {"time": time.time(), "values": plain_spectrum()})
        while len(client.received) == before and time.perf_counter() < started + 5:
            time.sleep(0.0005)
        found.append(1000 * (time.perf_counter() - started))
        time.sleep(SCAN_S)
    return found


def trend_ms(daemon, days):
    started = time.perf_counter()
    status, text = http(f"{daemon.url}/api/lines/belt/trend?analyte=fat&span_s={days * 86400}")
    assert status == 200, text
    return 1000 * (time.perf_counter() - started)


def main():
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        folder = Path(name)
        save_model(MODEL, folder / "model.json")
        fill(folder / "state")
        with (
            Mosquitto(folder) as broker,
            Daemon(folder, broker.port, {"belt": {"model": "model.json"}}) as daemon,
            Client(broker.port, "nirstream/belt/result") as client,
        ):
            print("| Fetched each second | Trend, median ms | Result, median ms | 99% |")
            print("|---|---|---|---|")
            for span, days in {"Nothing": 0, **SPANS_DAYS}.items():
                scanning, trends = pool.submit(latencies_ms, client), []
                while days and not scanning.done():
                    trends.append(trend_ms(daemon, days))
                    time.sleep(1)
                results, trend = scanning.result(), f"{median(trends):.0f}" if trends else ""
                slowest = quantiles(results, n=100)[-1]
                print(f"| {span} | {trend} | {median(results):.1f} | {slowest:.1f} |")


if __name__ == "__main__":
    main()
