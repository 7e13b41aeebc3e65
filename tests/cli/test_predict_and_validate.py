import json
import re
from hashlib import sha256

import numpy as np
import pytest
from scipy import stats

from nirstream import load_model
from nirstream.errors import InputError
from tests.cli.calibrating import QUICK, TECATOR, run, run_csv, spectra_of, tecator


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.json"
    run("fit", TECATOR, "-t", "fat", "-t", "protein", *QUICK, "--rows", "split=train", "-o", path)
    return path


@pytest.fixture
def unseen():
    return tecator().query("split == 'test'").reset_index(drop=True)


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "d.csv", index=False)
        return tmp_path / "d.csv"

    return save


def test_predict_prints_the_models_values_exactly(model_file, unseen):
    results, model = (
        run_csv("predict", model_file, TECATOR, "--rows", "split=test"),
        load_model(model_file),
    )
    assert list(results)[:4] == ["id", "fat", "protein", "status"]
    assert results.id.tolist() == unseen.sample_id.tolist()
    np.testing.assert_array_equal(results[["fat", "protein"]], model.predict(spectra_of(unseen)))
    widening = model.score(spectra_of(unseen)).widening[:, 0]
    assert widening.min() == 1 < widening.max()
    np.testing.assert_allclose(
        results.fat_high - results.fat, widening * model.analytes[0].interval
    )


def test_predict_flags_what_cannot_be_trusted(model_file, unseen, saved):
    frame = unseen.query("15 < fat < 30").head(4).copy()
    frame.iloc[1, 5:] = 2.5
    frame.iloc[2, 40] = np.nan
    frame.iloc[3, 5:] += np.random.default_rng(0).normal(0, 0.5, 100)
    results = run_csv("predict", model_file, saved(frame))
    assert results.status.tolist() == ["ok", "rejected", "rejected", "outlier"]
    assert results.fat.isna().tolist() == [False, True, True, False]
    outside = [
        a.name for a in load_model(model_file).analytes if not a.low <= results[a.name][3] <= a.high
    ]
    assert outside
    assert results.out_of_range.fillna("").tolist() == ["", "", "", " ".join(outside)]


def test_a_reversed_axis_and_reflectance_give_the_same_values(model_file, unseen, saved):
    expected = load_model(model_file).predict(spectra_of(unseen))[:, 0]
    path = saved(100 * 10 ** -spectra_of(unseen).iloc[:, ::-1])
    results = run_csv("predict", model_file, path, "--quantity", "reflectance_percent")
    np.testing.assert_allclose(results.fat, expected, atol=1e-7)


def test_another_axis_is_refused_unless_resampled(model_file, unseen, saved):
    path = saved(unseen.drop(columns="852.02"))
    with pytest.raises(InputError, match="but the model's has 100 channels"):
        run("predict", model_file, path)
    assert run_csv("predict", model_file, path, "--resample").fat.notna().all()


def test_validate_gives_the_textbook_figures(model_file, unseen, saved):
    model = load_model(model_file)
    predicted = model.predict(spectra_of(unseen))[:, 0]
    result = run("validate", model_file, saved(unseen.drop(columns="protein")), "--json")
    (fat,) = json.loads(result.stdout)["analytes"].values()
    residuals, line = unseen.fat - predicted, stats.linregress(predicted, unseen.fat)
    error, samples = model.analytes[0].error, model.analytes[0].error_samples
    expected = {
        "rmsep": np.sqrt(np.mean(residuals**2)),
        "bias": residuals.mean(),
        "sep": residuals.std(),
        "rpd": unseen.fat.std() / residuals.std(),
        "slope": line.slope,
        "bias_limit": stats.t.ppf(0.975, 42) * residuals.sem(),
        "slope_limit": stats.t.ppf(0.975, 41) * line.stderr,
        "sep_limit": error * np.sqrt(stats.f.ppf(0.95, 42, samples)),
    }
    assert {name: fat[name] for name in expected} == pytest.approx(expected)
    assert "protein is not tested" in result.stderr


def test_a_bias_fails_and_the_report_says_so(model_file, unseen, saved, tmp_path):
    path, report = saved(unseen.assign(fat=unseen.fat + 5)), tmp_path / "r.html"
    result = run("validate", model_file, path, "--strict", "--report", report, status=3)
    for text in (result.stdout, report.read_text(encoding="utf-8")):
        assert "The model fails on Bias" in text
        assert "low on average" in text


def test_repeated_scans_do_not_narrow_the_limits(model_file, unseen, saved):
    def bias_limit(frame):
        result = run("validate", model_file, saved(frame), "--json")
        return json.loads(result.stdout)["analytes"]["fat"]["bias_limit"]

    assert bias_limit(unseen.loc[unseen.index.repeat(4)]) == pytest.approx(bias_limit(unseen), 0.02)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_too_few_samples_pass_nothing(model_file, unseen, saved, tmp_path, count):
    options = ["--strict", "--report", tmp_path / "r.html"]
    result = run("validate", model_file, saved(unseen.head(count)), *options, status=3)
    assert "Too few samples" in result.stdout
    assert "passed" not in result.stdout


@pytest.mark.parametrize("rows", [["--rows", "split=train"], []])
@pytest.mark.parametrize("first_release", [False, True])
def test_the_calibrations_own_rows_validate_nothing(model_file, tmp_path, rows, first_release):
    if first_release:
        content = json.loads(model_file.read_text())
        del content["model"]["provenance"]["fingerprints"]
        model_file = tmp_path / "old.json"
        model_file.write_text(json.dumps(content | {"nirstream_model": 1}))
    report = tmp_path / "r.html"
    result = run("validate", model_file, TECATOR, *rows, "--strict", "--report", report, status=3)
    for text in (result.stdout, report.read_text(encoding="utf-8")):
        assert "This is no validation" in text
        assert "passes" not in text
        assert "Signature" not in text


def test_a_validation_gives_the_hash_of_its_data(model_file, unseen, saved, tmp_path):
    numbers = [spectra_of(unseen).columns.astype(float), spectra_of(unseen), unseen.fat]
    expected = sha256(b"".join(np.asarray(part, "<f8").tobytes() for part in numbers)).hexdigest()
    path, report = saved(unseen.drop(columns="protein")), tmp_path / "r.html"
    assert expected in run("validate", model_file, path, "--report", report).stdout
    assert expected in report.read_text(encoding="utf-8")
    assert "Signature" in report.read_text(encoding="utf-8")


def test_noisy_scans_are_told_apart_from_another_product(model_file, unseen, saved):
    channels = spectra_of(unseen).columns
    unseen[channels] += np.random.default_rng(0).normal(0, 0.01, (len(unseen), len(channels)))
    for command in ("predict", "validate"):
        assert re.search(
            "times as noisy.*`average`", run(command, model_file, saved(unseen)).stderr
        )
    assert run_csv("predict", model_file, saved(unseen)).unsure[0] == "fat protein"
