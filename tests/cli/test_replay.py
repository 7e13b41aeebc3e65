import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum
from harness.plant import plant, write_config
from harness.rig import START
from nirstream.errors import InputError
from nirstream.formats.model_file import save_model
from nirstream.formats.times import format_time
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.commands import Activate, AdoptSigma, ConfirmLab, SetState
from tests.cli.calibrating import run


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NIRSTREAM_CONFIG", raising=False)
    save_model(plain_model(), "model.json")
    save_model(plain_model(intercept=3.0), "plus3.json")


def trials(*arguments):
    return json.loads(run("replay", *arguments, "--json").stdout)["trials"]


def stored(*arguments):
    return trials("-c", "nirstream.yaml", *arguments)


def raised(trial):
    return [event["alarm"] for event in trial["events"] if event["change"] == "raised"]


def test_a_candidate_stands_beside_the_active_model_and_nothing_is_changed(tmp_path):
    with plant(tmp_path) as rig:
        for n in range(12):
            rig.pair(3 + 0.1 * (-1) ** n)
        before = list(rig.db.iterdump())
        active, candidate = stored("--model", "plus3.json")
        text = run("replay", "-c", "nirstream.yaml", "--model", "plus3.json").stdout
        assert list(rig.db.iterdump()) == before
    assert (raised(active), raised(candidate)) == (["residual_drift", "rmse_high"], [])
    assert active["analytes"][0]["bias"] == pytest.approx(3, abs=1e-5)
    assert candidate["analytes"][0]["rmse"] == pytest.approx(0.1, abs=1e-5)
    assert ["RMSE", "3.00", "0.100"] in map(str.split, text.splitlines())


def test_other_limits_are_tried_from_a_copy_of_the_configuration(tmp_path):
    with plant(tmp_path) as rig:
        rig.run(30, 26)
    write_config(tmp_path / "tight.yaml", analytes={"fat": {"high": 25}})
    assert list(map(raised, stored("--with-config", "tight.yaml"))) == [[], ["out_of_spec"]]


def test_a_period_starts_with_the_model_sigma_and_state_of_that_time(tmp_path):
    with plant(tmp_path) as rig:
        other = plain_model(intercept=1.0)
        rig.do(Activate(other.id), other)
        for n in range(20):
            rig.pair(1 + 0.2 * (-1) ** n)
        rig.do(AdoptSigma("fat"))
        rig.do(SetState(belt="empty"))
        since = format_time(rig.time + 0.5)
        rig.run(5)
        rig.do(SetState(belt="loaded"))
        rig.pair(200)
        rig.do(ConfirmLab(number=21))
        until = format_time(rig.time + 0.5)
        rig.run(5)
    (trial,) = stored("--since", since, "--until", until)
    assert {k: n for k, n in trial["spectra"].items() if n} == {"ok": 1, "no_product": 5}
    (fat,) = trial["analytes"]
    assert (fat["model"], fat["sigma"], fat["pairs"]) == (other.id, rig.accuracy().sigma.value, 1)


def test_it_says_how_much_has_aged_out(tmp_path):
    with plant(tmp_path) as rig:
        rig.run(200)
        rig.db.execute("DELETE FROM spectra WHERE serial <= 150")
        text = run("replay", "-c", "nirstream.yaml").stdout
        assert "Only 50 of the period's 200 stored results (25%)" in text
        assert "No alarm was raised" in text
        with pytest.raises(InputError, match="aged out"):
            stored("--until", format_time(START + 100))


def test_a_long_silence_raises_the_alarms_of_time(tmp_path):
    with plant(tmp_path) as rig:
        rig.run(2)
        rig.time += 30 * 86400
        rig.run(2)
    (trial,) = stored()
    assert raised(trial) == ["no_spectra", "lab_overdue"]
    assert trial["events"][0]["time"].startswith("2027-01-02T08:01:02")


def test_each_product_follows_its_own_models(tmp_path):
    products = {"lean": {"model": "model.json"}, "rich": {"model": "model.json"}}
    with plant(tmp_path, dict.fromkeys(products, plain_model()), products=products) as rig:
        rig.pair(0, product="lean")
        rig.do(Activate(plain_model(3.0).id, "Rich"), plain_model(3.0))
        rig.run(40, product="rich")
        rig.pair(3, product="rich")
    active, candidate = stored("--product", "lean", "--model", "plus3.json")
    assert [a["bias"] for a in active["analytes"]] == pytest.approx([0, 0], abs=1e-5)
    assert [a["bias"] for a in candidate["analytes"]] == pytest.approx([-3, 0], abs=1e-5)


def write_spectra(values, **columns):
    spectra = pd.DataFrame(map(plain_spectrum, values), columns=[1000, 1100, 1200, 1300])
    pd.DataFrame(columns).join(spectra).to_csv("scans.csv", index=False)


MINUTES = range(0, 100, 10)
DATES = [datetime(2027, 3, 20, tzinfo=UTC) + timedelta(minutes=m) for m in MINUTES]


@pytest.mark.parametrize(
    "columns",
    [
        {"name": list("abcdefghij")},
        {"hours": [m / 60 for m in MINUTES]},
        {"Time (min)": MINUTES},
        {"timestamp": [date.isoformat() for date in DATES]},
        {"Date": [f"{d:%d/%m/%Y}" for d in DATES], "Time": [f"{d:%H:%M}" for d in DATES]},
    ],
)
def test_tables_pair_by_id_or_any_kind_of_time_without_a_configuration(columns):
    write_spectra(range(20, 30), **columns)
    lab = pd.DataFrame(columns | {"Fat (%)": range(23, 33)})
    lab[::-1].to_csv("lab.csv", index=False)
    first, second = trials(
        "scans.csv", "--lab", "lab.csv", "--model", "model.json", "--model", "plus3.json"
    )
    assert (raised(first), raised(second)) == (["residual_drift", "rmse_high"], [])
    (fat,) = first["analytes"]
    assert (fat["pairs"], fat["bias"], fat["sep"]) == pytest.approx((10, 3, 0), abs=1e-9)


def test_a_lab_export_is_read_as_for_an_import():
    write_spectra([20, 30], id=["A", "B"])
    rows = [("a", "Fat", 20.9, "ok"), ("a", "Fat", 21.1, "ok"), ("B", "Fat", 35, "rejected")]
    pd.DataFrame(rows, columns=["Sample", "Test", "Result", "Status"]).to_csv("lab.csv")
    (fat,) = trials("scans.csv", "--lab", "lab.csv", "--model", "model.json")[0]["analytes"]
    assert (fat["pairs"], fat["bias"]) == pytest.approx((1, 1))


def test_with_times_row_numbers_do_not_pair_as_ids():
    write_spectra([20, 25, 30], id=[1, 2, 3], hours=[0, 1, 2])
    pd.DataFrame({"id": [1], "hours": [2], "fat": [30.5]}).to_csv("lab.csv", index=False)
    (trial,) = trials("scans.csv", "--lab", "lab.csv", "--model", "model.json")
    assert trial["analytes"][0]["bias"] == pytest.approx(0.5)


def test_lab_values_in_the_spectras_own_rows_count_once_a_sample():
    write_spectra([19, 21, 30, 35], id=list("aabc"), fat=[21, 21, 31, None])
    (fat,) = trials("scans.csv", "--model", "model.json")[0]["analytes"]
    assert (fat["pairs"], fat["rmse"]) == pytest.approx((2, 1))


def test_values_that_do_not_pair_are_counted_with_the_reason():
    write_spectra([20, 21], id=["a", "b"])
    pd.DataFrame({"id": ["a", "z"], "fat": [20, 21]}).to_csv("lab.csv", index=False)
    text = run("replay", "scans.csv", "--lab", "lab.csv", "--model", "model.json").stdout
    assert "Not paired, 1 lab value: it has no time" in text


def test_mistakes_are_named(tmp_path):
    write_spectra([20, 21], hours=[0, 1])
    pd.DataFrame({"time": DATES[:2], "fat": [20, 21]}).to_csv("lab.csv", index=False)
    with pytest.raises(InputError, match="one has dates and the other elapsed times"):
        trials("scans.csv", "--lab", "lab.csv", "--model", "model.json")
    assert "only to tables" in run("replay", "--lab", "lab.csv", status=2).stderr

    save_model(replace(plain_model(), axis=(1010.0, 1110.0, 1210.0, 1290.0)), "other.json")
    with plant(tmp_path), pytest.raises(InputError, match=r"other\.json: the model has 4 channels"):
        stored("--model", "other.json")
    with pytest.raises(InputError, match="no spectrum of belt arrived"):
        stored()


def test_the_fermentation_stream_raises_the_accuracy_alarms_and_rejects_flat_spectra(data_dir):
    train, stream, lab = (
        data_dir / "sets" / f"fermentation_{part}.csv.gz" for part in ("train", "stream", "lab")
    )
    run("fit", train, "-t", "glucose", "--range", "950-1500", "-o", "glucose.json")
    (trial,) = trials(stream, "--lab", lab, "--model", "glucose.json")
    assert {"residual_drift", "rmse_high"} <= set(raised(trial))
    assert trial["spectra"]["rejected"] == 3


def test_a_first_model_can_be_tried_on_what_a_line_has_collected(tmp_path):
    with plant(tmp_path, NO_MODEL, collect=["fat"]) as rig:
        for n in range(6):
            rig.pair(3 + 0.1 * (-1) ** n)
    active, candidate = stored("--model", "plus3.json")
    assert active["analytes"] == []
    assert candidate["analytes"][0]["rmse"] == pytest.approx(0.1, abs=1e-5)
    assert "0.100" in run("replay", "-c", "nirstream.yaml", "--model", "plus3.json").stdout
    run("replay", "-c", "nirstream.yaml")
