"""A calibration's data, through the commands."""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from harness.plant import plant
from harness.rig import Rig
from nirstream.calibration.kept import kept_data
from nirstream.config.setup import load_setup
from nirstream.errors import InputError
from nirstream.formats import model_file
from nirstream.formats.model_file import load_model, save_model
from nirstream.model.blank import NO_MODEL
from nirstream.model.provenance import Provenance
from nirstream.monitor.commands import Activate, Adjust, AmendLab
from nirstream.store.database import writing
from tests.cli.calibrating import QUICK, run, spectra_of, tecator

MEAT = tecator().drop_duplicates(spectra_of(tecator()).columns.tolist())
FIRST, LATER = MEAT[:60], MEAT[60:]
CONFIG = ["-c", "nirstream.yaml"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Of rows that no guess would find, from tables that are gone."""
    folder = tmp_path_factory.mktemp("first")
    scans, lab, model = (folder / name for name in ("scans.csv", "lab.csv", "fat.json"))
    rows = MEAT.assign(year=np.arange(len(MEAT)) // 20)
    rows.drop(columns=["fat"]).to_csv(scans, index=False)
    rows[[rows.columns[0], "fat"]].to_csv(lab, index=False)
    options = ["--reference", lab, "--rows", "year=0,1,2", "--max-channels", 4, *QUICK]
    said = run("fit", scans, "-t", "fat", *options, "-o", model).stdout
    assert "The file holds the calibration's 60 spectra" in said
    fitted = load_model(model)
    shutil.rmtree(folder)
    return fitted


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def season(rig, rows, bias=0.0):
    spectra = np.array(spectra_of(rows)).tolist()
    return [rig.pair(bias, fat, values=x) for fat, x in zip(rows.fat, spectra, strict=True)]


def recalibrate(*options):
    """The figures and the candidate."""
    found = json.loads(run("model", "recalibrate", *CONFIG, "--json", *options).stdout)
    return found, found["file"] and load_model(found["file"])


def test_the_data_grow_each_season_with_no_sample_doubled_and_the_fit_keeps_its_options(
    tmp_path, first
):
    with plant(tmp_path, first) as rig:
        samples = season(rig, LATER[:12])
        _, biased = recalibrate("--remedy", "bias")
        rig.do(Activate(biased.id), biased)
        rig.do(Adjust("fat", 0.5, why="a trial"))
        season(rig, LATER[12:30])
        season(rig, FIRST[:3])
        rig.do(AmendLab(sample_id=samples[0], values={"fat": None}))
        rig.do(AmendLab(sample_id=samples[1], values={"fat": float(LATER.fat.iloc[1] + 0.25)}))
        found, grown = recalibrate("--remedy", "refit")
        assert found["samples_added"] == 18
        rig.do(Activate(grown.id), grown)
        season(rig, LATER[30:33])
        _, last = recalibrate("--remedy", "refit")
    data = kept_data(last)
    expected = [*FIRST.fat, LATER.fat.iloc[1] + 0.25, *LATER.fat[2:33]]
    assert sorted(data.references["fat"]) == pytest.approx(sorted(expected))
    assert len(np.unique(data.spectra, axis=0)) == len(expected)
    (fat,) = last.analytes
    assert len(fat.channels) <= 4
    assert [str(term.pretreatment) for term in fat.terms] == ["SNV"]


def test_a_refit_from_a_few_pairs_never_undoes_an_adjustment(tmp_path, first):
    with plant(tmp_path, first) as rig:
        rig.do(Adjust("fat", 5, why="another lab method"))
        season(rig, LATER[:3], bias=5)
    assert (
        "and so needs 8 pairs" in run("model", "recalibrate", *CONFIG, "--remedy", "refit").stdout
    )


def test_samples_that_were_collected_for_the_first_fit_are_not_doubled_or_judged(tmp_path):
    with writing(tmp_path / "state") as db:
        rig = Rig(NO_MODEL, db, collect=["fat"])
        (tmp_path / "nirstream.yaml").write_text("lines: {belt: {collect: [fat]}}")
        season(rig, FIRST[:20])
        with pytest.raises(InputError, match="no model yet"):
            recalibrate()
        (tmp_path / "samples.csv").write_text(run("export", "samples", *CONFIG).stdout)
        run("fit", "samples.csv", "-t", "fat", *QUICK, "-o", "fat.json")
        model = load_model("fat.json")
        rig.do(Activate(model.id), model)
        season(rig, FIRST[20:40])
    found, grown = recalibrate("--remedy", "refit", "--since", "2020-01-01")
    assert found["analytes"]["fat"]["pairs"] <= 20
    assert len(kept_data(grown).ids) == 40


def test_the_data_reach_a_backup_but_not_the_daemons_memory(tmp_path, first):
    with plant(tmp_path, first) as rig:
        rig.do(Adjust("fat", 1, why="a trial"))
        assert rig.monitor.products[""].model.provenance.kept is None
    assert load_setup(tmp_path / "nirstream.yaml").models["belt"][""].provenance.kept is None
    (tmp_path / "other").mkdir()
    shutil.copy("nirstream.yaml", "other")
    run("backup", *CONFIG, "backup.sqlite")
    (tmp_path / "other/state").mkdir()
    shutil.copy("backup.sqlite", "other/state/nirstream.db")
    run("model", "save", "-c", "other/nirstream.yaml", "-o", "saved.json")
    saved = load_model("saved.json")
    assert (saved.provenance.parent, saved.provenance.kept) == (first.id, first.provenance.kept)


def test_a_file_may_go_without_its_data_which_can_then_be_named(tmp_path, first):
    save_model(first, "whole.json")
    said = run("model", "save", "whole.json", "--without-data", "-o", "bare.json").stdout
    bare = load_model("bare.json")
    assert (bare.id, bare.provenance.kept, "holds" in said) == (first.id, None, False)
    # As the first release wrote it: with no record of the options either.
    with plant(tmp_path, replace(bare, provenance=Provenance(method="aen"))) as rig:
        season(rig, LATER[:12])
    with pytest.raises(InputError, match="give --data"):
        recalibrate("--remedy", "refit")
    FIRST.to_csv("moved.csv", index=False)
    _, grown = recalibrate("--remedy", "refit", "--data", "moved.csv")
    assert len(kept_data(grown).ids) == 72
    assert len(grown.analytes[0].channels) <= 4


def test_another_table_leaves_the_pairs_in_the_data(tmp_path, first):
    with plant(tmp_path, first) as rig:
        season(rig, LATER[:12])
        _, grown = recalibrate("--remedy", "bias")
    (tmp_path / "next").mkdir()
    with plant(tmp_path / "next", grown) as rig:
        season(rig, LATER[12:24])
    MEAT[10:65].to_csv("edited.csv", index=False)  # with five of those pairs
    _, last = recalibrate("-c", "next/nirstream.yaml", "--remedy", "bias", "--data", "edited.csv")
    assert sorted(kept_data(last).references["fat"]) == sorted(MEAT.fat[10:84])


def test_data_too_large_for_a_file_are_left_out_and_it_says_so(first, monkeypatch):
    save_model(first, "whole.json")
    monkeypatch.setattr(model_file, "load_model", lambda _: first)
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", len(model_file.encode_model(first)) - 1000)
    assert "too large" in run("model", "save", "whole.json", "-o", "small.json").stdout
    assert load_model("small.json") == first.with_data(None)


def test_replay_leaves_out_the_pairs_that_a_model_was_made_from(tmp_path, first):
    with plant(tmp_path, first) as rig:
        season(rig, LATER[:12], bias=4)
        found, candidate = recalibrate("--remedy", "bias")
        season(rig, LATER[12:17], bias=4)
    replay = ["replay", *CONFIG, "--model", found["file"]]
    tried = json.loads(run(*replay, "--json").stdout)["trials"][1]["analytes"][0]
    misses = LATER.fat[12:17] + 4 - candidate.predict(spectra_of(LATER[12:17]))[:, 0]
    assert (tried["pairs"], tried["seen"]) == (5, 12)
    assert tried["rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-3)
    assert "RMSE on the 5 new to all" in run(*replay).stdout

    MEAT[50:70].to_csv("rows.csv", index=False)
    (trial,) = json.loads(run("replay", "rows.csv", "--model", "model.json", "--json").stdout)[
        "trials"
    ]
    assert (trial["analytes"][0]["pairs"], trial["analytes"][0]["seen"]) == (10, 10)
