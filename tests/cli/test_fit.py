import json
import re
from pathlib import Path

import numpy as np
import pytest

from nirstream import load_model
from nirstream.errors import InputError
from tests.cli.calibrating import QUICK, TECATOR, run, spectra_of, tecator


def test_figures_are_those_of_the_saved_model_on_rows_it_never_saw(tmp_path):
    output = tmp_path / "m.json"
    result = run(
        "fit", TECATOR, "-t", "fat", *QUICK, "--test-rows", "split=test", "-o", output, "--json"
    )
    fat, model = json.loads(result.stdout)["analytes"]["fat"], load_model(output)
    test = tecator().query("split == 'test'")
    predicted = model.predict(spectra_of(test))[:, 0]
    residuals = test.fat - predicted
    assert model.provenance.samples == 172
    assert fat["nsiv"] == len(model.analytes[0].channels)
    assert fat["rmsep"] == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert fat["bias"] == pytest.approx(residuals.mean())
    assert fat["rp"] == pytest.approx(np.corrcoef(test.fat, predicted)[0, 1])
    assert fat["mrpe"] == pytest.approx(100 * residuals.abs().sum() / test.fat.sum())
    assert fat["press"] == pytest.approx(fat["count"] * fat["rmsecv"] ** 2)
    assert set(fat["comparisons"]) == {"en", "pls"}
    assert "7 of 43 test spectra repeat" in result.stderr


def test_options_reach_the_model(tmp_path):
    result = run(
        *("fit", TECATOR, "-t", "fat", "-t", "Protein", "-o", tmp_path / "m.json"),
        *("--method", "aen", "--rows", "split!=test", "--max-channels", 6, "--range", "900-1000"),
        *("--scatter", "snv", "--savgol", "9,2,1", "--unit", "protein=g/100g", "--unit", "%"),
    )
    model = load_model(tmp_path / "m.json")
    assert [(a.name, a.unit) for a in model.analytes] == [("fat", "%"), ("Protein", "g/100g")]
    for analyte in model.analytes:
        assert 0 < len(analyte.channels) <= 6
        assert str(analyte.terms[0].pretreatment).startswith("900 to 1000, SNV, derivative 1 (9")
    assert re.search(r"Method +NSIV +R2 +MRPE % +Rp +RMSECV +PRESS\n +AEN \(saved\)", result.stdout)


def test_a_folder_and_a_spreadsheet_give_the_model_of_the_clean_table(tmp_path):
    samples, scans = tecator().head(40), tmp_path / "scans"
    scans.mkdir()
    for name, spectrum in spectra_of(samples).set_index(samples.sample_id).iterrows():
        spectrum.to_csv(scans / f"{name}.csv", header=False)
    lab = samples[["sample_id", "fat"]].set_axis(["Sample No.", "Fat (%)"], axis=1)
    lab[::-1].to_excel(scans / "lab.xlsx", index=False)
    samples.to_csv(tmp_path / "clean.csv", index=False)
    options = ["-t", "fat", *QUICK, "-o"]
    run("fit", scans, "--reference", scans / "lab.xlsx", *options, tmp_path / "joined.json")
    run("fit", tmp_path / "clean.csv", "--unit", "%", *options, tmp_path / "clean.json")
    joined, clean = (load_model(tmp_path / name) for name in ("joined.json", "clean.json"))
    assert joined.analytes == clean.analytes


def test_says_plainly_when_a_model_is_no_good(tmp_path):
    noise = np.random.default_rng(0).normal(size=60)
    tecator().head(60).assign(fat=noise).to_csv(tmp_path / "d.csv", index=False)
    result = run("fit", tmp_path / "d.csv", "-t", "fat", *QUICK, "-o", tmp_path / "m.json")
    assert "This model is no good" in result.stdout
    assert load_model(tmp_path / "m.json").provenance.no_good == ("fat",)


def test_a_failed_test_set_marks_the_model_but_changes_none_of_its_numbers(tmp_path):
    tecator().head(80).to_csv(tmp_path / "d.csv", index=False)
    test = tecator()[80:120]
    models = []
    for fat in (test["fat"], test["fat"] + 20):
        test.assign(fat=fat).to_csv(tmp_path / "t.csv", index=False)
        options = "-t", "fat", *QUICK, "--test", tmp_path / "t.csv", "-o", tmp_path / "m.json"
        run("fit", tmp_path / "d.csv", *options)
        models.append(load_model(tmp_path / "m.json"))
    assert [model.provenance.no_good for model in models] == [(), ("fat",)]
    assert models[0].id == models[1].id


def test_the_report_is_self_contained_and_keeps_users_text_as_text(tmp_path):
    name = "<i>$\\fat$ 脂肪"
    tecator().head(60).rename(columns={"fat": name}).to_csv(tmp_path / "d.csv", index=False)
    report = tmp_path / "r.html"
    run(
        "fit", tmp_path / "d.csv", "-t", name, *QUICK, "-o", tmp_path / "m.json", "--report", report
    )
    page = report.read_text(encoding="utf-8")
    assert re.findall(r'alt="([^"]+)"', page) == [
        "Prediction against reference",
        "Residual against prediction",
        "Residuals, calibration set",
        "Residuals, cross-validation",
        "Selected channels",
        "Coefficient paths, EN",
        "Cross-validation, EN",
        "Coefficient paths, AEN",
        "Cross-validation, AEN",
        "T² against Q",
    ]
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]+)', page)} == {"data:", "#anal"}
    assert "0.1 channels along the axis" in page
    assert "<i>" not in page
    assert "&lt;i&gt;$\\fat$ 脂肪" in page
    assert load_model(tmp_path / "m.json").id in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-t", "oil"], "no column 'oil'. Its named columns are sample_id, split, moisture"),
        (["-t", "split"], "column split has no numbers"),
        (["-t", "fat", "-t", "FAT"], "given twice"),
        (["-t", "fat", "--rows", "split=cal"], "no row has 'cal' .* holds 'train', 'test'"),
        (["-t", "fat", "--rows", "train"], "expected rows as COLUMN=VALUE"),
        (["-t", "fat", "--test-rows", "split=train,test"], "no row to fit on"),
        (["-t", "fat", "--unit", "oil=%"], "the targets are fat"),
        (["-t", "fat", "--report", "missing/r.html"], "there is no folder"),
        (["-t", "fat", "--report", "m.json"], "Choose another name"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        run("fit", TECATOR, "-o", "m.json", *options)
    assert not list(tmp_path.iterdir())


def test_the_data_is_never_overwritten(tmp_path):
    (tmp_path / "d.csv").write_text("kept")
    with pytest.raises(InputError, match="Choose another name"):
        run("fit", tmp_path / "d.csv", "-t", "fat", "-o", tmp_path / "d.csv")
    assert (tmp_path / "d.csv").read_text() == "kept"


def test_rounds_of_replicates_cannot_make_noise_look_like_a_calibration(tmp_path):
    data = Path(__file__).parent / "samples" / "replicate_rounds.csv"
    result = run("fit", data, "-t", "fat", "-o", tmp_path / "m.json", "--json")
    assert json.loads(result.stdout)["analytes"]["fat"]["rmsecv"] == pytest.approx(6.5, rel=0.2)
    assert "45 samples count as 15" in result.stderr
    assert load_model(tmp_path / "m.json").provenance.no_good == ("fat",)


@pytest.mark.parametrize(
    ("options", "column"),
    [([], "Season"), (["--batch", "shift"], "shift"), (["--batch", "none"], None)],
)
def test_a_season_is_validated_across_unasked(tmp_path, options, column):
    rows = np.arange(60)
    tecator().head(60).assign(Season=rows // 20, shift=rows % 4).to_csv(
        tmp_path / "d.csv", index=False
    )
    result = run(
        "fit", tmp_path / "d.csv", "-t", "fat", *QUICK, *options, "-o", tmp_path / "m.json"
    )
    assert re.findall(r"across the column (\w+)", result.stderr) == ([column] if column else [])


@pytest.mark.parametrize("linear", [True, False])
def test_show_explains_a_head_and_a_linear_model_has_none(tmp_path, linear):
    options = ["--linear"] if linear else []
    run("fit", TECATOR, "-t", "fat", "--scatter", "snv", *options, "-o", tmp_path / "m.json")
    assert ("follows curvature" not in run("model", "show", tmp_path / "m.json").stdout) == linear
    shown = run("model", "show", tmp_path / "m.json", "--coefficients")
    assert ("--linear" not in shown.stderr) == linear
