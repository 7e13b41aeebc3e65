"""The first start on a database of 0.1.0, with 100,000 results and with 10 million.

It is the tests' sample of that release, with its last result repeated. One in a hundred has a
sample id. The baseline is one read of the whole table.
"""

import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from harness.faults.load import footprint
from harness.programs import Daemon, Mosquitto
from nirstream.store.database import FILE_NAME

SAMPLE = Path(__file__).parents[1] / "tests/store/samples/plant-0.1.0.tar.gz"


def fill(db, results):
    varied = {
        "serial": "serial + n",
        "id": "'s' || n",
        "time": "time + n / 10.0",
        "received": "received + n / 10.0",
        "sample_id": "iif(n % 3000 < 30, 'S' || (n / 3000), '')",
    }
    columns = [varied.get(name, name) for _, name, *_ in db.execute("PRAGMA table_info(results)")]
    db.executescript(
        f"""PRAGMA synchronous = OFF;
        WITH RECURSIVE ns(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < {results}),
        last AS MATERIALIZED (SELECT * FROM results ORDER BY serial DESC LIMIT 1)
        INSERT INTO results SELECT {", ".join(columns)} FROM last, ns;
        REPLACE INTO settings SELECT 'summarised', max(serial) FROM results;"""
    )


def seconds(work):
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.1f}"


def measure(folder, broker, results):
    with tarfile.open(SAMPLE) as archive:
        archive.extractall(folder, filter="data")
    lines = yaml.safe_load((folder / "nirstream.yaml").read_text())["lines"]
    daemon = Daemon(folder, broker.port, lines)
    with closing(sqlite3.connect(daemon.state_dir / FILE_NAME)) as db:
        fill(db, results)
        cells = [seconds(lambda: db.execute("SELECT max(q) FROM results"))]
    cells.append(seconds(lambda: daemon.cli("export", "lab")))
    for start in "first", "next":
        cells.append(seconds(daemon.start))
        if start == "first":
            cells.append(f"{footprint(daemon).peak:.0f}")
        daemon.stop()
    print(f"| {results:,} | {' | '.join(cells)} |", flush=True)


def main():
    print(
        "| Results | One read, s | `export lab` before, s | First start, s | Its memory, MB ",
        end="",
    )
    print("| Next start, s |\n|---|---|---|---|---|---|")
    for results in 100_000, 10_000_000:
        with TemporaryDirectory() as folder, Mosquitto(folder) as broker:
            measure(Path(folder), broker, results)


if __name__ == "__main__":
    main()
