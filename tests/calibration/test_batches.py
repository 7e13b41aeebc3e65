from dataclasses import replace

import numpy as np
import pytest

from nirstream.calibration.batches import Batches, find_batches
from nirstream.calibration.fit import calibrate
from nirstream.calibration.folds import batch_folds
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.uncertainty import cross_validated
from nirstream.formats.table import Table
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.statistics import compare

QUICK = FitOptions(pretreatment=Pretreatment(), compare=False)
DAYS = [f"2026-03-0{day} {hour}:00" for day in (6, 5, 4, 3, 2) for hour in (10, 11)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Year": ["10"] * 5 + ["9"] * 5, "Date": DAYS}, [1] * 5 + [0] * 5),
        ({"Year": ["10"] * 10, "Date": DAYS}, [4, 4, 3, 3, 2, 2, 1, 1, 0, 0]),
        ({"Batch No": list("bbbbaaaacc")}, [0] * 4 + [1] * 4 + [2] * 2),
        ({"Lot": list("abcdefghij"), "Integration time": list("1212121212")}, None),
        ({"time": list("1212121212")}, None),
    ],
)
def test_the_coarsest_column_that_tells_rows_apart_gives_the_batches(columns, expected):
    ids = list(map(str, range(10)))
    table = Table(
        source="",
        ids=ids,
        axis=np.zeros(0),
        spectra=np.zeros((10, 0)),
        rows=np.arange(10),
        columns=columns,
    )
    batches = find_batches(table, ["time"])
    assert (batches and batches.numbers.tolist()) == expected


def test_a_fold_holds_whole_batches_unless_too_little_would_be_left():
    rows = np.arange(200)
    assert batch_folds(rows, rows // 10).tolist() == (rows // 40).tolist()
    assert batch_folds(rows, rows // 180) is None


def test_the_stated_error_holds_for_a_new_batch(mixtures):
    def in_batches(data, seed):
        """Each batch has a mark of its own in the spectra, and an offset in the lab."""
        rng, numbers = np.random.default_rng(seed), np.arange(len(data.ids)) // 10
        marks, offsets = rng.normal(0, 0.005, (100, 60)), rng.normal(0, 0.5, 100)
        fat = data.references["fat"] + offsets[numbers]
        batches = Batches("lot", numbers)
        spectra = data.spectra + marks[numbers]
        return replace(data, spectra=spectra, references={"fat": fat}, batches=batches)

    data, later = in_batches(mixtures(), 0), in_batches(mixtures(1000, seed=1), 1)
    across, blind = calibrate(data, QUICK), calibrate(replace(data, batches=None), QUICK)
    ratios = [
        compare(later.references["fat"], model.predict(later.spectra)[:, 0]).rmse
        / model.analytes[0].error
        for model in (across.model, blind.model)
    ]
    assert ratios[0] < 1.4 < 3 < ratios[1]
    assert "across the column lot" in across.notes[0]


def test_few_samples_or_few_seasons_widen_the_interval():
    def factor(residuals, folds):
        rows = np.arange(len(folds))
        stated = cross_validated(residuals, rows, folds, rows >= 0, tuned=0)
        return stated.interval / stated.error

    def scattered(count):
        return factor(np.resize([1.0, -1.0], count), np.arange(count) // 2 % 5)

    # Student's t for 10 degrees of freedom, and for 3.
    assert scattered(3000) == pytest.approx(1.96, abs=0.01)
    assert scattered(40) == pytest.approx(2.228, abs=0.001)
    seasons = np.arange(300) % 3
    assert factor(seasons - 1.0, seasons) == pytest.approx(3.182, abs=0.001)
