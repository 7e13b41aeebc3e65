import json

import numpy as np
import pytest

from harness.models import plain_spectrum
from harness.plant import plant
from harness.rig import START
from nirstream.errors import InputError
from nirstream.formats.model_file import load_model
from nirstream.formats.times import format_time
from nirstream.store.lines import rename_line
from tests.cli.calibrating import QUICK, run, spectra_of, tecator


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recalibrate(*arguments):
    return run("model", "recalibrate", "-c", "nirstream.yaml", *arguments).stdout


def pairs(rig, residuals):
    for n, residual in enumerate(residuals):
        rig.pair(residual + 0.1 * (-1) ** n, 15 + n)


def test_it_learns_from_the_pairs_since_the_drift_began_and_from_no_held_one(tmp_path):
    with plant(tmp_path) as rig:
        # The CUSUM leaves zero three pairs before the step.
        pairs(rig, [0] * 6 + [0.9] * 3 + [5] * 6 + [200] + [5] * 4)
    found = json.loads(recalibrate("--json"))
    fat = found["analytes"]["fat"]
    assert (fat["pairs"], fat["remedy"], fat["gain"]) == (10, "bias", pytest.approx(0.8, abs=0.01))
    assert load_model(found["file"]).predict(plain_spectrum(20)) == pytest.approx(25, abs=0.05)
    everything = json.loads(recalibrate("--json", "--since", format_time(START)))
    assert everything["analytes"]["fat"]["pairs"] == 19


@pytest.mark.parametrize(
    ("residuals", "verdict"),
    [([], "too few"), ([5] * 4, "too few"), ([0] * 12, "Nothing is needed")],
)
def test_it_writes_nothing_without_cause(tmp_path, residuals, verdict):
    with plant(tmp_path) as rig:
        pairs(rig, residuals)
    assert verdict in recalibrate("-o", "candidate.json")
    assert not (tmp_path / "candidate.json").exists()


def test_it_never_replaces_a_configured_model(tmp_path):
    with plant(tmp_path), pytest.raises(InputError, match="is a configured model"):
        recalibrate("-o", "model.json")


def test_the_original_data_stay_with_the_model(tmp_path):
    meat = tecator()
    meat.to_csv("meat.csv", index=False)
    run("fit", "meat.csv", "--test-rows", "split=test", "-t", "fat", *QUICK, "-o", "fat.json")
    test = meat[meat.split == "test"][:12]
    with plant(tmp_path, load_model("fat.json")) as rig:
        for fat, spectrum in zip(test.fat, np.array(spectra_of(test)).tolist(), strict=True):
            rig.pair(8, fat, values=spectrum)
    assert "Calibration data: " in (text := recalibrate())
    assert "meat.csv, 172 spectra" in text
    assert "  refit " in text

    (tmp_path / "meat.csv").unlink()
    assert "  refit " in recalibrate()


@pytest.mark.parametrize("tagged", [True, False])
def test_a_bare_belt_is_still_an_outlier_after_an_instrument_swap_is_repaired(tmp_path, tagged):
    belt = [0.3, 2.0, 0.1, 3.0]
    with plant(tmp_path, window_s=8) as rig:
        for n in range(12):
            tag = {"sample_id": f"S{n}"} if tagged else {}
            for scan in range(7):
                rig.time += 1
                gap = {"values": np.add(belt, 1e-4 * n).tolist()} if scan == n % 7 else {}
                rig.scan(15 + n, outlier=True, **tag, **gap)
            rig.lab(20 + n, time=rig.time - 3, **tag)
            rig.tick(10)
    found = json.loads(recalibrate("--json", "--since", format_time(START)))
    scores = load_model(found["file"]).score([plain_spectrum(20, outlier=True), belt])
    assert scores.values[0] == pytest.approx(25, abs=0.01)
    assert scores.outlier.tolist() == [False, True]


def test_a_window_that_was_cleaned_unannounced_is_not_learnt_from(tmp_path):
    with plant(tmp_path) as rig:
        for n in range(12):
            rig.pair(5, 15 + n, outlier=True)
        rig.run(10)
    assert "too few" in recalibrate("--since", format_time(START))


def test_a_repair_that_errs_more_than_its_samples_differ_is_not_written(tmp_path):
    with plant(tmp_path) as rig:
        for n in range(12):
            lab, predicted = 20 + 1.8 * (-1) ** n, 28 + 4 * (n % 3)
            rig.pair(lab - predicted, predicted, outlier=True)
    assert "no good" in recalibrate("-o", "candidate.json", "--since", format_time(START))
    assert not (tmp_path / "candidate.json").exists()


def test_a_drift_alarm_always_gets_a_correction(tmp_path):
    with plant(tmp_path) as rig:
        pairs(rig, [0, 0, 0] * 15 + [1.6] * 8)
        assert list(rig.alarms()) == ["residual_drift"]
    whole = json.loads(recalibrate("--json", "--since", format_time(START)))
    assert (whole["analytes"]["fat"]["pairs"], bool(whole["file"])) == (53, True)


@pytest.mark.parametrize(
    ("name", "remedy"), [("bias", "bias"), ("slope", "slope and bias"), ("none", "none")]
)
def test_a_remedy_may_be_asked_for(tmp_path, name, remedy):
    with plant(tmp_path) as rig:
        pairs(rig, [0] * 12)
    found = json.loads(recalibrate("--json", "--remedy", name))
    assert (found["analytes"]["fat"]["remedy"], bool(found["file"])) == (remedy, name != "none")


@pytest.mark.parametrize(("other_bias", "pooled"), [(3, ["other"]), (0, [])])
def test_lines_that_share_a_model_pool_their_pairs_if_they_err_alike(tmp_path, other_bias, pooled):
    with plant(tmp_path) as rig:
        pairs(rig, [other_bias] * 5)
        rename_line(rig.db, "belt", "other")
        rig.setup.config.lines["other"] = rig.setup.config.lines["belt"]
        rig.setup.models["other"] = rig.setup.models["belt"]
        rig.restart()
        pairs(rig, [3] * 5)
    lines = {name: {"model": "model.json"} for name in ("belt", "other")}
    (tmp_path / "nirstream.yaml").write_text(json.dumps({"lines": lines}))
    found = json.loads(recalibrate("--json", "--line", "belt"))
    assert (found["pooled"], found["analytes"]["fat"]["pairs"]) == (pooled, 10 if pooled else 5)
    assert "too few" in recalibrate("--line", "belt", "--this-line-only")
