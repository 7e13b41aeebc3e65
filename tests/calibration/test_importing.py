import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from nirstream import model_from_pls
from nirstream.calibration.importing import import_linear
from nirstream.errors import InputError
from nirstream.model.pretreatment import Pretreatment


def snv(spectra):
    return (spectra - spectra.mean(axis=1)[:, None]) / spectra.std(axis=1, ddof=1)[:, None]


@pytest.mark.parametrize("scale", [False, True])
def test_a_fitted_pls_predicts_as_before_with_its_validated_error(mixtures, scale):
    train, test = mixtures(), mixtures(40, seed=1)
    pls = PLSRegression(4, scale=scale).fit(snv(train.spectra), train.references["fat"])
    model = model_from_pls(
        pls, "fat", train.axis, pretreatment=Pretreatment(scatter="snv"), validation=test
    )
    expected = pls.predict(snv(test.spectra))
    np.testing.assert_allclose(model.predict(test.spectra)[:, 0], expected)
    residuals = test.references["fat"] - expected
    assert model.analytes[0].error == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert model.score(test.spectra + np.sin(test.axis)).outlier.all()


def test_a_stated_error_needs_no_spectra():
    model = import_linear("fat", [1, 2, 3], [2, 0, -1], 10, error=0.5, value_range=(5, 15))
    assert model.predict([3, 7, 1]).tolist() == [[15]]
    assert model.analytes[0].interval == pytest.approx(0.5 * 2.086, rel=1e-3)
    assert model.screening is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coefficients": [1, 2]}, "expected 3 coefficients"),
        ({"coefficients": [1, np.nan, 2]}, "finite"),
        ({"pretreatment": Pretreatment(ranges=((1, 2),))}, "outside the ranges"),
        ({"error": None}, "error and range"),
        ({"error": -1}, "above 0"),
        ({"value_range": (3, 1)}, "low to high"),
    ],
)
def test_mistakes_are_named(change, message):
    sound = {"coefficients": [1, 2, 3], "intercept": 0, "error": 1, "value_range": (0, 1)}
    with pytest.raises(InputError, match=message):
        import_linear("fat", [1, 2, 3], **sound | change)


@pytest.mark.parametrize("name", ["fat\uffff", "\ufdd0", "fat\U0001fffe", "fat\udc80"])
def test_a_new_analyte_needs_a_name_that_mqtt_can_carry(name):
    with pytest.raises(InputError, match=r"holds U\+.*MQTT topic"):
        import_linear(name, [1, 2], [1, 1], 0, error=1, value_range=(0, 1))
