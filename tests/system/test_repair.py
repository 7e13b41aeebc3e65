"""The whole loop as a user runs it, on real corn spectra whose instrument is swapped."""

import json
import shlex
import time

import numpy as np

from harness.programs import Daemon, nirstream, wait_until
from nirstream.formats.model_file import load_model
from nirstream.formats.table import read_table

WATCHED = {"spectral_drift", "residual_drift", "rmse_high"}


def test_drift_is_repaired_and_the_repair_undone(tmp_path, broker, client, data_dir):
    files = [data_dir / "sets" / f"corn_{name}.csv.gz" for name in ("m5", "mp5")]
    before, after = (t.take(t.matches("split", ["test"])) for t in map(read_table, files))
    model, candidate = tmp_path / "protein.json", tmp_path / "candidate.json"
    nirstream("fit", files[0], "--rows", "split=train", "-t", "protein", "-o", model)
    # Ten minutes of belt are sent in a few seconds.
    line = {"model": model, "max_age_s": 3600, "no_spectra_s": 3600}
    seconds, rng = iter(np.arange(600) + time.time() - 600), np.random.default_rng(0)
    order = rng.permutation(len(after))  # the file's halves differ

    def sample(table, rows):
        """Three scans and a lab value of each."""
        for row in rows:
            identity = {"sample_id": f"S{next(seconds):.0f}"}
            for spectrum in table.spectra[row] + rng.normal(0, 1e-6, (3, len(table.axis))):
                identity["time"] = next(seconds)
                client.send("nirstream/corn/spectrum", identity | {"values": spectrum.tolist()})
            values = {"protein": table.numbers("protein")[row]}
            client.send("nirstream/corn/lab", identity | {"values": values})

    def settled(lab_values):
        wait_until(lambda: daemon.metric("lab_messages_total") == lab_values)
        return {alarm for alarm in WATCHED if daemon.metric("alarm_active", alarm=alarm)}

    with Daemon(tmp_path, broker.port, {"corn": line}) as daemon:
        sample(before, order[:10])
        assert settled(10) == set()
        assert "Nothing is needed" in daemon.cli("model", "recalibrate").stdout

        sample(after, order[:12])
        assert settled(22) == WATCHED
        advice = daemon.cli("model", "recalibrate", "-o", candidate).stdout
        assert "12 paired samples" in advice
        assert "refit" in advice
        shadow, replay, activate = (shlex.split(text)[1:] for text in advice.splitlines()[-3:])
        nirstream(*shadow)
        assert "No lab value of protein has paired yet" in daemon.cli("status").stdout

        active, tried = json.loads(nirstream(*replay, "--json").stdout)["trials"]
        assert {alarm["name"] for alarm in active["alarms"]} == WATCHED
        assert tried["analytes"][0]["window"]["rmse"] < active["analytes"][0]["window"]["rmse"]

        nirstream(*activate)
        sample(after, order[12:])
        assert settled(36) == set()
        assert client.last("nirstream/corn/result")["model"] == load_model(candidate).id
        assert daemon.metric("rmse") < 0.25

        daemon.cli("model", "rollback")
        assert settled(36) >= {"residual_drift", "rmse_high"}
        daemon.cli("report", "-o", tmp_path / "report.html")
        assert (tmp_path / "report.html").read_text().count("is active, in place of") == 2
