"""docs/life-of-a-model.md, followed as it is written, on five seasons of cassava."""

import os
import re
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import numpy as np
import yaml
from scipy.interpolate import CubicSpline

from harness.programs import Daemon, wait_until
from harness.standards import tile
from nirstream.formats.model_file import load_model
from nirstream.formats.table import read_table
from nirstream.monitor.health import USABLE

PAGE = (Path(__file__).parents[2] / "docs/life-of-a-model.md").read_text()
QUICK_FIT = "--method aen --scatter snv --savgol 15,2,1 --target"
SECOND_AXIS = np.linspace(404, 2496, 524)

# The line judges a run of spectra by their times. So those run ahead, and nobody has to wait.
IN_A_HURRY = {"max_age_s": 3600, "no_spectra_s": 3600, "ask_every_h": 1e-6}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)


class Plant:
    """The instruments, the lab, and a person who types the page's commands in their order."""

    def __init__(self, daemon, client, table):
        self.daemon, self.client, self.table = daemon, client, table
        self.commands, self.lamp, self.time = blocks("sh"), 0, 0
        self._rng, self._ids = np.random.default_rng(0), count()
        self._unsampled = {
            year: list(self._rng.permutation(np.flatnonzero(table.numbers("year") == year)))
            for year in range(2009, 2014)
        }

    def follow_page(self, expected, changes=None):
        script = self.commands.pop(0)
        assert expected in script
        for old, new in (changes or {}).items():
            script = script.replace(old, new)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.daemon.folder,
            env=os.environ | {"PATH": path, "NIRSTREAM_CONFIG": str(self.daemon.config_path)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        print(script, done.stdout, done.stderr)
        return done.stdout

    def fresh(self, year, samples):
        """The rows of samples that no line has seen."""
        return [self._unsampled[year].pop() for _ in range(samples)]

    def scan(self, spectra, line="belt1", step_s=0.001, **fields):
        """Returns their results. Each of `fields` has a value for each spectrum."""
        spectra = spectra + self.lamp if line == "belt1" else self._on_second_instrument(spectra)
        topic, ids = f"nirstream/{line}/result", [f"s{next(self._ids)}" for _ in spectra]
        for n, values in enumerate(spectra + self._rng.normal(0, 1e-5, spectra.shape)):
            self.time = max(self.time + step_s, time.time())
            content = {"id": ids[n], "time": self.time, "values": values.round(6).tolist()}
            own = {name: column[n] for name, column in fields.items()}
            self.client.send(f"nirstream/{line}/spectrum", content | own, wait=False)
        wait_until(lambda: self.client.last(topic).get("id") == ids[-1])
        return self.client.on(topic)[-len(ids) :]

    def run_belt(self, rows):
        return self.scan(self.table.spectra[rows], step_s=1.5)

    def sample(self, rows, line="belt1"):
        ids = [self.table.ids[row] for row in rows]
        return self.scan(self.table.spectra[rows], line, sample_id=ids)

    def lab_file(self, name, rows):
        lines = (f"{self.table.ids[row]},{self.table.numbers('tbc')[row]}\n" for row in rows)
        (self.daemon.folder / name).write_text("Sample,TBC (ug/g)\n" + "".join(lines))

    def confirm(self, rows, line="belt1"):
        """Samples whose lab values come by MQTT. Returns their results."""
        results, before = self.sample(rows, line), self.status(line)["counts"].get("lab", 0)
        for row in rows:
            values = {"tbc": self.table.numbers("tbc")[row]}
            content = {"sample_id": self.table.ids[row], "values": values}
            self.client.send(f"nirstream/{line}/lab", content)
        wait_until(lambda: self.status(line)["counts"].get("lab") == before + len(rows))
        return results

    def rmse(self, results, rows):
        errors = [result["values"]["tbc"] for result in results] - self.table.numbers("tbc")[rows]
        return np.sqrt(np.mean(errors**2))

    def status(self, line="belt1"):
        return next((each for each in self.daemon.status()["lines"] if each["name"] == line), None)

    def alarms(self):
        return {alarm["alarm"] for alarm in self.status()["alarms"] if alarm["present"]}

    def await_request(self, reason):
        def asked():
            request = self.client.last("nirstream/belt1/health").get("sample_request")
            return request and request["reason"] == reason and request

        return wait_until(asked, what=reason)

    def _on_second_instrument(self, spectra):
        """Half the channels, a nanometre off, with another gain and baseline."""
        shifted = CubicSpline(self.table.axis, spectra, axis=1)(SECOND_AXIS + 1)
        return 0.95 * shifted + 0.05 * np.sin(SECOND_AXIS / 400)


def collect_and_fit(plant):
    rows = [*plant.fresh(2009, 30), *plant.fresh(2010, 35), *plant.fresh(2011, 25)]
    plant.scan(plant.table.spectra[rows[:3]])
    plant.await_request("collecting")
    results = plant.sample(rows)
    assert {(each["health"], "values" in each) for each in results} == {("function_check", False)}
    plant.lab_file("first-seasons.csv", rows)
    assert "Collecting tbc: 90 samples from" in plant.follow_page("first-seasons")
    assert plant.daemon.metric("prediction") is None

    plant.follow_page("fit", {"--target": QUICK_FIT})
    rows = plant.fresh(2011, 8)
    assert plant.scan(plant.table.spectra[rows[:1]])[0]["health"] == "maintenance_required"
    assert "0 of the 5 lab pairs" in plant.await_request("accuracy_unconfirmed")["message"]
    plant.confirm(rows)
    assert plant.status()["condition"] == "good"


def grow_in_a_new_season(plant):
    rows = plant.fresh(2012, 30)
    assert plant.run_belt(rows[:14])[-1]["health"] not in USABLE
    assert plant.alarms() == {"spectral_drift"}
    request = plant.await_request("new_product")
    plant.follow_page("lab taken")
    wait_until(lambda: plant.await_request("new_product")["since"] != request["since"])

    plant.sample(rows)
    plant.lab_file("new-season.csv", rows)
    plant.follow_page("new-season")
    assert "residual_drift" in plant.alarms()
    plant.follow_page("recalibrate")
    first, grown = (load_model(plant.daemon.folder / f"{name}.json") for name in ("first", "grown"))
    assert grown.provenance.samples >= first.provenance.samples + 30

    plant.follow_page("shadow")
    rows = plant.fresh(2012, 15)
    before = plant.sample(rows)
    assert {each["model"] for each in before} == {first.id}
    plant.lab_file("while-in-the-shadow.csv", rows)
    printed = plant.follow_page("status")
    [shadow] = plant.status()["shadows"][0]["analytes"]
    assert (shadow["pairs"], shadow["verdict"]) == (15, "better")
    assert shadow["conclusion"] in printed

    plant.follow_page("activate grown")
    after = plant.confirm(rows_after := plant.fresh(2012, 10))
    assert (plant.status()["condition"], plant.alarms()) == ("good", set())
    assert plant.rmse(after, rows_after) < 0.6 * plant.rmse(before, rows)


def bluer_lamp(model, table, rows):
    """The absorbance that it adds: so much that the model reads one and a half sigma too low."""
    spectra, shape = table.spectra[rows], -0.01 * np.exp(-0.5 * ((table.axis - 450) / 50) ** 2)
    effect = np.mean(model.predict(spectra + shape) - model.predict(spectra))
    return shape * -1.5 * model.analytes[0].error / effect


def change_the_lamp(plant, rows):
    def readings():
        return np.array([each["values"]["tbc"] for each in plant.scan(plant.table.spectra[rows])])

    standard = np.tile(tile(len(plant.table.axis)), (4, 1))
    true = readings()
    plant.follow_page("standard begin")
    assert {each["status"] for each in plant.scan(standard)} == {"standard"}
    plant.follow_page("standard end")

    wait_until(lambda: time.time() > plant.time)
    plant.follow_page("maintenance")
    plant.lamp = bluer_lamp(load_model(plant.daemon.folder / "grown.json"), plant.table, rows)
    plant.scan(standard, standard=["tile"] * len(standard))
    moved = readings() - true
    assert plant.alarms() == {"check_failed"}
    assert plant.status()["health"] not in USABLE
    move = plant.status()["checks"][0]["moves"][0]["move"]
    assert abs(move - moved.mean()) < 0.2 * abs(move)

    plant.follow_page("line adjust", {"1.5": f"{-move:.2f}"})
    assert abs((readings() - true).mean()) < 0.2 * abs(move)
    assert (plant.status()["condition"], plant.alarms()) == ("maintenance_required", set())
    plant.await_request("accuracy_unconfirmed")


def add_a_line(plant, shared, unseen):
    lines = yaml.safe_load(blocks("yaml")[1])["lines"]
    plant.daemon.config["lines"]["belt2"] = lines["belt2"] | IN_A_HURRY
    plant.daemon.write_config()
    plant.daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: (status := plant.status("belt2")) and status["connected"])

    since = datetime.now(UTC).isoformat()
    plant.sample(shared)
    plant.sample(shared, "belt2")
    plant.follow_page("transfer", {"2027-06-01": since})
    on_first = plant.scan(plant.table.spectra[unseen])
    on_second = plant.confirm(unseen, "belt2")
    assert on_second[0]["health"] == "maintenance_required"
    assert plant.rmse(on_second, unseen) < 1.2 * plant.rmse(on_first, unseen)
    assert plant.status("belt2")["condition"] == "good"


def test_a_calibration_lives_from_the_first_sample_to_a_second_line(
    tmp_path, broker, client, data_dir
):
    lines = {"belt1": yaml.safe_load(blocks("yaml")[0])["lines"]["belt1"] | IN_A_HURRY}
    with Daemon(tmp_path, broker.port, lines) as daemon:
        plant = Plant(daemon, client, read_table(data_dir / "sets/cassava.csv.gz"))
        collect_and_fit(plant)
        grow_in_a_new_season(plant)
        rows = plant.fresh(2012, 16)
        change_the_lamp(plant, rows[:10])
        add_a_line(plant, rows[:10], rows[10:])
    assert plant.commands == []
    assert "Traceback" not in daemon.log
