import asyncio
import re
import subprocess

from asyncua import Client

from harness.models import tecator
from harness.programs import NIRSTREAM, Program, need, nirstream, wait_until
from harness.rig import START, Rig
from nirstream.config.loading import load_config
from nirstream.formats.table import read_table
from nirstream.simulator.demo import story_conveyor


def test_the_story_is_a_warning_from_the_spectra_then_the_lab_then_recovery():
    model, test = tecator()
    rig = Rig(model)
    for second, kind, payload in story_conveyor(test).messages(START, scans=4 * 88):
        rig.time = START + second
        assert rig.send(kind, payload) == []
    events = [(row["time"] - START, row["alarm"]) for row in rig.rows("alarm_events")]
    assert [alarm for _, alarm in events[:3]] == ["spectral_drift", "residual_drift", "rmse_high"]
    assert 12 < events[0][0] < events[1][0] < events[2][0] < 51
    assert (len(events), rig.health.status) == (6, "good")


def test_the_demo_runs_with_nothing_but_the_package_and_serves_control_systems(tmp_path):
    async def read(node, url):
        async with Client(url) as client:
            return await client.get_node(node).read_value()

    need("mbpoll", "mbpoll")
    with Program([*NIRSTREAM, "demo", "--duration", "10"], tmp_path / "log") as demo:
        try:
            wait_until(lambda: "3 s  fat" in demo.log or demo.process.poll(), 150)
            command = re.search(r"mbpoll .*", demo.log)[0].split()
            polled = subprocess.check_output([*command, "-1"], text=True)
            assert 0 < float(polled.split()[-1]) < 60
            assert 0 < asyncio.run(read(*re.search(r"(ns=\S+) at (\S+)", demo.log).groups())) < 60
        finally:
            assert demo.process.wait(60) == 0, demo.log
    assert re.search(r"Simulated: the conveyor.*http://127.0.0.1:\d+/#token=", demo.log, re.S)
    assert re.search(r"9 s  fat .* RMSE \d.* good", demo.log), demo.log


def test_its_files_are_a_start_without_a_clone_and_replace_nothing(tmp_path):
    nirstream("demo", "--files", tmp_path / "new")
    assert len(read_table(tmp_path / "new/tecator.csv.gz")) == 215
    assert list(load_config(tmp_path / "new/nirstream.yaml").lines) == ["belt1"]

    (tmp_path / "nirstream.yaml").write_text("mine")
    assert "exists already" in nirstream("demo", "--files", tmp_path, check=False).stderr
    assert (tmp_path / "nirstream.yaml").read_text() == "mine"
