"""The manual's examples, run as they are written."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import Daemon, Mosquitto, free_port, wait_until
from nirstream import save_model

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def test_getting_started_leads_from_a_table_to_a_drift_alarm(tmp_path):
    with Mosquitto(tmp_path) as broker:
        ports = f"sed -i 's/1883/{broker.port}/; s/17800/{free_port()}/' nirstream.yaml"
        script = "".join(blocks("docs/getting-started.md", "sh"))
        script = script.replace("--files .\n", f"--files .\n{ports}\n")
        # A reader takes a moment between the steps.
        ready = "until nirstream status --json | grep -q '\"ready\": true'; do sleep 0.2; done"
        script = script.replace("run &\n", f"run &\ntrap 'kill $!; wait' EXIT\n{ready}\n")
        done = subprocess.run(
            ["timeout", "170", "bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^belt1: (good|out of specification)", done.stdout, re.M) == [
        "good",
        "out of specification",
    ]
    assert len((tmp_path / "pairs.csv").read_text().splitlines()) == 1 + 2 * 43


def test_the_example_publisher_is_understood(tmp_path):
    save_model(plain_model(), tmp_path / "fat.json")
    example = {}
    exec(blocks("docs/reference/mqtt.md", "python")[0], example)
    with (
        Mosquitto(tmp_path) as broker,
        Daemon(tmp_path, broker.port, {"belt1": {"model": "fat.json"}}),
        Client(broker.port, topic := "nirstream/belt1/result") as client,
    ):
        asyncio.run(example["publish"](plain_spectrum, port=broker.port, scans=3))
        wait_until(lambda: len(client.on(topic)) == 3)
        assert [(r["seq"], r["values"]) for r in client.on(topic)] == [
            (n, {"fat": 20}) for n in range(3)
        ]
