import numpy as np
import pandas as pd
import pytest

from harness import models
from harness.plant import plant
from nirstream.errors import InputError
from nirstream.formats.model_file import save_model
from nirstream.model.blank import NO_MODEL
from tests.cli.calibrating import QUICK, TECATOR, run, run_csv, spectra_of, tecator


def table_of(path, **kinds):
    """Spectra on Tecator's axis, with ids that start with their kind."""
    ids = [f"{kind}{n}" for kind, spectra in kinds.items() for n in range(len(spectra))]
    frame = pd.DataFrame(np.vstack(list(kinds.values())), ids, spectra_of(tecator()).columns)
    frame.to_csv(path, index_label="id")
    return path


def kinds_of(chosen):
    return chosen["id"].str.rstrip("0123456789").tolist()


@pytest.fixture(scope="module")
def meat():
    return spectra_of(tecator()).drop_duplicates().to_numpy()


def test_the_chosen_rows_are_a_table_that_fit_reads(tmp_path):
    printed = run("select", TECATOR, "--count", 15, "--rows", "split=train").stdout
    (tmp_path / "chosen.csv").write_text(printed)
    chosen = pd.read_csv(tmp_path / "chosen.csv")
    assert chosen["rank"].tolist() == list(range(1, 16))
    original = tecator().set_index("sample_id").loc[chosen["id"]]
    assert (original["split"] == "train").all()
    assert (spectra_of(chosen).to_numpy() == spectra_of(original).to_numpy()).all()
    run("fit", tmp_path / "chosen.csv", "-t", "fat", *QUICK, "-o", tmp_path / "fat.json")


def test_a_shorter_list_is_the_start_of_a_longer_one():
    few, many = (run_csv("select", TECATOR, "-n", n)["id"].tolist() for n in (5, 20))
    assert few == many[:5]


@pytest.mark.parametrize("belts", [3, 80, 400])
def test_no_lab_value_is_spent_on_junk_or_repeats(tmp_path, meat, belts):
    rng, position = np.random.default_rng(0), np.linspace(0, 1, 100)
    spiked, holed = meat[:6].copy(), meat[6:8].copy()
    spiked[np.arange(6), [0, 15, 30, 60, 80, 99]] += 0.05
    holed[:, 40] = np.nan
    path = table_of(
        tmp_path / "day.csv",
        belt=1.5 + 0.05 * position + rng.normal(0, 1e-3, (belts, 100)),
        foil=2 + np.sin(rng.uniform(8, 30, (5, 1)) * position),
        spiked=spiked,
        holed=holed,
        flat=np.ones((2, 100)),
        again=meat[8] + rng.normal(0, 1e-5, (150, 100)),
        meat=meat[9:],
    )
    kinds = kinds_of(run_csv("select", path, "-n", 40))
    assert set(kinds) <= {"meat", "again"}
    assert kinds.count("again") <= 1
    assert "6 of" in run("select", path, "-n", 1).stderr.split("have a spike")[0].splitlines()[-1]


def test_with_a_model_it_takes_what_is_new_to_the_calibration(tmp_path, meat):
    band = np.exp(-(((np.arange(100) - 30) / 8) ** 2))
    new = meat[:40] + np.random.default_rng(0).uniform(0.005, 0.02, (40, 1)) * band
    path = table_of(tmp_path / "season.csv", own=meat[40:120], usual=meat[-35:], new=new)
    save_model(models.tecator()[0], tmp_path / "fat.json")
    chosen = run_csv("select", path, "-n", 6, "--model", tmp_path / "fat.json")
    assert "own" not in kinds_of(chosen)
    assert kinds_of(chosen).count("new") >= 5
    assert chosen["fat"].isna().all()


def test_the_scans_of_a_sample_are_chosen_together(tmp_path):
    frame = tecator()[:40].assign(bag=np.arange(40) // 2)
    frame.to_csv(tmp_path / "bags.csv", index=False)
    chosen = run_csv("select", tmp_path / "bags.csv", "-n", 5, "--group", "bag")
    assert (
        chosen.groupby("rank")["bag"].agg(["size", "nunique"]).to_numpy().tolist() == [[2, 1]] * 5
    )


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_too_few_spectra_are_all_taken_with_a_note(tmp_path, meat, rows):
    result = run("select", table_of(tmp_path / "few.csv", meat=meat[:rows]), "-n", 10)
    assert len(result.stdout.splitlines()) == 1 + rows
    assert f"only {rows} different samples" in result.stderr


def test_a_table_of_nothing_but_junk_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"nothing to choose from.*flat or incomplete"):
        run("select", table_of(tmp_path / "dark.csv", flat=np.ones((9, 100))), "-n", 3)


@pytest.mark.parametrize("collecting", [True, False])
def test_of_a_lines_past_it_takes_what_no_lab_value_has_told(tmp_path, meat, collecting):
    settings = {"collect": ["fat"]} if collecting else {}
    band = 0.02 * np.exp(-(((np.arange(100) - 30) / 8) ** 2))
    with plant(tmp_path, NO_MODEL if collecting else models.tecator()[0], **settings) as rig:
        for n, spectrum in enumerate(meat[:30]):
            rig.time += 60
            rig.scan(values=spectrum.tolist(), sample_id=f"known{n}")
            rig.lab(20, sample_id=f"known{n}", time=rig.time)
            rig.time += 60
            rig.scan(values=(spectrum + 1e-4 * band).tolist(), id=f"usual{n}")
        for n, spectrum in enumerate(meat[30:36].repeat(2, axis=0)):
            rig.time += 60
            rig.scan(values=(spectrum + band + n * 1e-4).tolist(), sample_id=f"new{n // 2}")
        rig.scan(values=(meat[0] - 5 * band).tolist(), id="empty0", belt="empty")
    chosen = run_csv("select", "-c", tmp_path / "nirstream.yaml", "-n", 2)
    assert kinds_of(chosen) == ["new"] * 4
    assert chosen["rank"].tolist() == [1, 1, 2, 2]
    assert pd.to_datetime(chosen["time"]).is_unique
    everything = run_csv("select", "-c", tmp_path / "nirstream.yaml", "-n", 100)
    assert set(kinds_of(everything)) == ({"new", "usual"} if collecting else {"new"})
    tagged = run_csv("select", "-c", tmp_path / "nirstream.yaml", "-n", 100, "--tagged")
    assert kinds_of(tagged) == ["new"] * 12


def test_a_copied_spectrum_is_listed_once(tmp_path, meat):
    path = table_of(tmp_path / "twice.csv", meat=meat[:6], copy=meat[:6], brighter=meat[:1] + 1)
    chosen = run_csv("select", path, "-n", 6)
    assert len(spectra_of(chosen).drop_duplicates()) == len(chosen) == 6
    assert np.linalg.matrix_rank(np.diff(spectra_of(chosen)), tol=1e-9) == 6
