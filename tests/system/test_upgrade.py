"""A state folder that release 0.1.0 is using, taken over by this one. Git has that release."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.models import plain_spectrum
from harness.programs import NIRSTREAM, Daemon, wait_until

RELEASE = "5d61d34"
RESULT = "nirstream/belt/result"
MAKE_MODELS = """
from nirstream import save_model
from tests.harness.models import plain_model
save_model(plain_model(), "fat.json"), save_model(plain_model(3.0), "repair.json")
"""


@pytest.fixture
def release(tmp_path):
    """The folder that holds its source."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "nirstream", "tests"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip("this is no clone with the project's history")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    subprocess.run([sys.executable, "-c", MAKE_MODELS], cwd=folder, check=True)
    return folder


def test_it_carries_on_and_a_failed_start_leaves_the_way_back_open(
    tmp_path, release, broker, client
):
    def old(*arguments):
        command = [*NIRSTREAM, *arguments, "-c", daemon.config_path]
        return subprocess.run(
            command, cwd=release, check=True, capture_output=True, text=True
        ).stdout

    def pair(name, lab):
        spectrum = {"id": name, "time": time.time(), "sample_id": name, "values": plain_spectrum()}
        client.send("nirstream/belt/spectrum", spectrum)
        client.send("nirstream/belt/lab", {"sample_id": name, "values": {"fat": lab}})

    daemon = Daemon(tmp_path, broker.port, {"belt": {"model": release / "fat.json"}})
    new_command, daemon.command = daemon.command, ["env", "-C", release, *daemon.command]
    with daemon:
        for n in range(4):
            pair(f"drifted{n}", 23)
        wait_until(lambda: daemon.metric("window_pairs") == 4)
        old("model", "activate", "repair.json")
        for n in range(6):
            pair(f"repaired{n}", 23.2)
        wait_until(lambda: daemon.metric("window_pairs") == 6)
        before, pairs = daemon.status()["lines"][0], old("export", "pairs")
        assert daemon.cli("export", "pairs").stdout == pairs  # beside the old daemon
        daemon.stop()
        pair("waiting", 23.2)

        daemon.command = new_command
        with socket.create_server(("127.0.0.1", daemon.port)):
            assert "cannot listen" in daemon.cli("run", check=False).stderr
        assert old("export", "pairs") == pairs

        daemon.start()
        wait_until(lambda: daemon.metric("window_pairs") == 7)
        [product] = daemon.status()["lines"][0]["products"]
        assert product["model"] == before["products"][0]["model"] == client.last(RESULT)["model"]
        [was], [alarm] = before["alarms"], daemon.status()["lines"][0]["alarms"]
        assert {key: alarm[key] for key in was} == was
        assert daemon.cli("export", "pairs").stdout.startswith(pairs)
        daemon.cli("model", "rollback")
        assert daemon.metric("alarm_active", alarm="residual_drift") == 1
        [trial] = json.loads(daemon.cli("replay", "--json").stdout)["trials"]
        assert trial["spectra"]["ok"] == 11
