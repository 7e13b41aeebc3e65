"""Tecator's model, moved to a made-up second instrument."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from harness import models
from harness.rig import Rig
from nirstream import load_model, save_model
from nirstream.calibration.fit import calibrate
from nirstream.calibration.importing import import_linear
from nirstream.calibration.kept import fit_options, kept_data
from nirstream.errors import InputError
from nirstream.monitor.commands import Activate
from tests.cli.calibrating import QUICK, TECATOR, run, spectra_of, tecator

MEAT = tecator()
OLD, FAT = spectra_of(MEAT).to_numpy(), MEAT.fat.to_numpy()
AXIS = spectra_of(MEAT).columns.astype(float).to_numpy()
COARSE = np.linspace(856, 1060, 69)
TEST, SHARED = np.flatnonzero(MEAT.split == "test"), np.arange(3, 172, 17)
IDS = [f"m{row}" for row in SHARED]


def second(axis, noise=1e-4):
    """Every spectrum with a shift, a gain, a wavy baseline, and noise."""
    rng = np.random.default_rng(0)
    shifted = CubicSpline(AXIS, OLD, axis=1)((axis + 1.5).clip(AXIS[0], AXIS[-1]))
    spectra = shifted * (0.85 + (axis - 850) / 2000) + 0.05 * np.sin(axis / 15)
    return spectra + rng.normal(0, 0.01, (len(OLD), 1)) + rng.normal(0, noise, spectra.shape)


def write(path, spectra, axis=AXIS, ids=IDS):
    pd.DataFrame(spectra, ids, axis).to_csv(path, index_label="id")


def move(*options, model="old.json", before="old.csv", after="new.csv", output="new.json"):
    result = run(
        "model", "transfer", model, "--from", before, "--to", after, "-o", output, *options
    )
    return load_model(output), result


def rmse(model, spectra):
    return np.sqrt(np.square(model.predict(spectra[TEST])[:, 0] - FAT[TEST]).mean())


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old.csv", OLD[SHARED])
    write("new.csv", second(AXIS)[SHARED][::-1], ids=IDS[::-1])
    model = models.tecator()[0]
    save_model(model, "old.json")
    return model


@pytest.mark.parametrize(("axis", "with_data"), [(AXIS, False), (COARSE, True)])
def test_a_model_with_a_head_is_right_and_honest_on_the_new_instrument(old, axis, with_data):
    spectra = second(axis)
    write("new.csv", spectra[SHARED], axis)
    save_model(old if with_data else old.with_data(None), "old.json")
    new, _ = move()
    (fat,), scores = new.analytes, new.score(spectra[TEST])
    assert fat.head
    assert rmse(old, second(AXIS)) > 5 * rmse(old, OLD)
    assert rmse(new, spectra) < (1.4 if with_data else 2.5) * rmse(old, OLD)
    assert 0.75 < fat.error / rmse(new, spectra) < 2
    misses = np.abs(scores.values[:, 0] - FAT[TEST])
    assert np.mean(misses <= fat.interval * scores.widening[:, 0]) > 0.9
    assert scores.outlier.mean() < 0.15
    from_the_old = CubicSpline(AXIS, OLD[TEST], axis=1)(axis.clip(max=AXIS[-1]))
    assert new.score(from_the_old).outlier.mean() > 0.9
    assert (new.provenance.parent, new.provenance.no_good) == (old.id, ())


def test_it_keeps_the_fits_options_and_can_be_refitted_and_moved_again():
    limits = ["--max-channels", 8, "--range", "870-1040", "--rows", "split=train"]
    run("fit", TECATOR, "-t", "fat", *QUICK, "--savgol", "11,2,1", *limits, "-o", "old.json")
    spectra, error = second(COARSE), rmse(load_model("old.json"), OLD)
    write("new.csv", 100 * 10 ** -spectra[SHARED, ::-1], 1e7 / COARSE[::-1])
    new, _ = move("--to-quantity", "reflectance_percent")
    assert len(new.analytes[0].channels) <= 8
    assert rmse(new, 100 * 10 ** -spectra[:, ::-1]) < 1.4 * error
    refitted = calibrate(kept_data(new), fit_options(new)).model
    assert rmse(refitted, spectra[:, ::-1]) < 1.4 * error

    back = {"model": "new.json", "before": "new.csv", "after": "old.csv", "output": "back.json"}
    assert rmse(move("--to-quantity", "absorbance", **back)[0], OLD) < 1.4 * error


def test_an_imported_model_without_screening_gains_one():
    b = np.linalg.lstsq(np.c_[OLD[:172, ::8], np.ones(172)], FAT[:172])[0]
    coefficients = np.zeros(100)
    coefficients[::8] = b[:-1]
    imported = import_linear("fat", AXIS, coefficients, b[-1], error=2.7, value_range=(1, 49))
    save_model(imported, "old.json")
    new, result = move("--json")
    assert rmse(new, second(AXIS)) < 1.5 * rmse(imported, OLD)
    assert json.loads(result.stdout)["analytes"]["fat"]["error"] == new.analytes[0].error > 2.7
    assert new.score(second(AXIS)[SHARED]).outlier.mean() < 0.2
    assert new.score(OLD[SHARED]).outlier.all()


def test_a_file_of_the_first_release_is_moved():
    path = Path(__file__).parents[2] / "formats/samples/model-1.json"
    first = load_model(path)
    shape = 0.5 + 0.1 * np.array(first.screening.centre)
    before = 10 ** -(shape + np.random.default_rng(0).normal(0, 0.005, (40, 8)))
    after = before * np.linspace(0.7, 0.9, 8)
    write("old.csv", before[:10], first.axis)
    write("new.csv", after[:10], first.axis)
    new, result = move(model=path)
    expected = first.predict(before[10:])
    unmoved, moved = (np.abs(m.predict(after[10:]) - expected).mean() for m in (first, new))
    assert moved < 0.3 * unmoved
    assert new.provenance.no_good == first.provenance.no_good == ("fat",)
    assert "so is the new one" in result.stderr


def test_a_line_takes_it_through_the_gate_and_does_not_call_it_good(old):
    save_model(old.with_data(None), "old.json")
    spectra = second(COARSE)
    write("new.csv", spectra[SHARED], COARSE)
    new, result = move()
    assert "model activate new.json --allow-change" in result.stdout
    rig = Rig(old)
    with pytest.raises(InputError, match="--allow-change"):
        rig.do(Activate(new.id), new)
    rig.do(Activate(new.id, allow_change=True), new)
    published = rig.scan(values=spectra[20].tolist())
    assert published["values"]["fat"] == pytest.approx(FAT[20], abs=3)
    assert published["health"] == "maintenance_required"


def test_an_instrument_that_cannot_see_the_analyte_is_no_good():
    run("fit", TECATOR, "-t", "protein", *QUICK, "-o", "old.json")
    write("new.csv", second(AXIS, 1e-3)[SHARED, 50:85], AXIS[50:85])
    new, result = move()
    assert new.provenance.no_good == ("protein",)
    assert "no good for protein" in result.stdout


def test_replicates_count_once_and_a_bad_scan_is_left_out():
    run("fit", TECATOR, "-t", "fat", *QUICK, "-o", "old.json")
    scans = np.vstack([second(AXIS)[SHARED], second(AXIS, 2e-4)[SHARED], second(AXIS)[:1]])
    scans[4] += np.sin(AXIS / 4)
    write("new.csv", scans, ids=[*(f"{id}_{n}" for n in (1, 2) for id in IDS), "stray"])
    _, result = move()
    assert "moved on 9 shared samples" in result.stdout
    assert f"left out: {IDS[4]}" in result.stderr
    assert "only in new.csv, and left out: stray" in result.stderr


@pytest.mark.parametrize(
    ("spectra", "axis", "ids", "message"),
    [
        (second(AXIS)[SHARED[:4]], AXIS, IDS[:4], "4 samples .* needs 5"),
        (second(AXIS)[SHARED], AXIS, [f"x{id}" for id in IDS], "0 samples .* matched by id"),
        (second(AXIS)[SHARED], AXIS, [IDS[2], IDS[1], IDS[0], *IDS[3:]], "m3 of --from .* m37 of"),
        (second(AXIS)[SHARED], AXIS, np.roll(IDS, 1), "mixed up"),
        (second(AXIS)[SHARED[::-1] + 1], AXIS, IDS, "mixed up|not look like the same"),
        (second(AXIS)[[3] * 10], AXIS, IDS, "all have the same spectrum"),
        (second(AXIS)[SHARED], AXIS + 600, IDS, "do not overlap"),
        (10 ** -second(AXIS)[SHARED], AXIS, IDS, "--to-quantity"),
    ],
)
def test_samples_that_are_too_few_or_not_the_same_are_refused(spectra, axis, ids, message):
    write("new.csv", spectra, axis, ids)
    with pytest.raises(InputError, match=message):
        move()
    assert not Path("new.json").exists()


def test_tables_the_wrong_way_round_are_refused():
    with pytest.raises(InputError, match="wrong way round"):
        move(before="new.csv", after="old.csv")
