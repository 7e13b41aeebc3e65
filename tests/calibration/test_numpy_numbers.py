import numpy as np

from nirstream import load_model, save_model
from nirstream.calibration.fit import calibrate
from nirstream.calibration.importing import import_linear
from nirstream.calibration.inputs import FitOptions
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay


def test_numpys_numbers_give_the_model_that_pythons_do(mixtures, tmp_path):
    def fit(real, whole):
        options = FitOptions(
            method="en",
            ranges=[[real(1100), real(1500)]],
            pretreatment=Pretreatment(detrend=whole(1), savgol=SavitzkyGolay(whole(5))),
            max_channels=whole(6),
            seed=whole(1),
            compare=False,
        )
        return calibrate(mixtures(30), options).model

    save_model(fit(np.float64, np.int64), tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").id == fit(float, int).id


def test_an_import_takes_numpys_numbers_too():
    def imported(real, whole):
        figures = {"error": real(1), "error_samples": whole(30), "value_range": (real(0), real(9))}
        return import_linear("fat", [1, 2], [3, 4], real(5), **figures)

    assert imported(np.float64, np.int64).id == imported(float, int).id
