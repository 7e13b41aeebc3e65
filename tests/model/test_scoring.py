"""The kernel against a plain NumPy and SciPy pipeline, on Tecator's real spectra."""

from importlib.resources import files

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats
from scipy.signal import savgol_filter

from harness.models import plain_model
from nirstream.model.analyte import Analyte, Curve
from nirstream.model.head import Head
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay
from nirstream.model.record import floats
from nirstream.model.screening import Screening
from nirstream.model.term import Projection, Term

AXIS = np.linspace(850, 1050, 100)
SPECTRA = np.loadtxt(
    files("nirstream.simulator") / "data/tecator.csv.gz",
    delimiter=",",
    skiprows=1,
    usecols=range(5, 105),
)
STEP = AXIS[1] - AXIS[0]


def snv(x):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)


def msc(x):
    slope, offset = np.polyfit(x.mean(axis=0), x.T, 1)
    return (x - offset[:, None]) / slope[:, None]


def detrend(x):
    return np.array([row - np.polynomial.Polynomial.fit(AXIS, row, 2)(AXIS) for row in x])


def two_ranges(x):
    joined = snv(np.hstack([x[:, :25], x[:, 50:]]))
    parts = joined[:, :25], joined[:, 25:]
    return np.hstack([savgol_filter(part, 7, 2, deriv=1, delta=STEP) for part in parts])


CASES = {
    "raw": (Pretreatment(), lambda x: x),
    "snv": (Pretreatment(scatter="snv"), snv),
    "msc": (Pretreatment(scatter="msc"), msc),
    "snv, detrend": (Pretreatment(scatter="snv", detrend=2), lambda x: detrend(snv(x))),
    "smoothing": (Pretreatment(savgol=SavitzkyGolay(9, 3)), lambda x: savgol_filter(x, 9, 3)),
    "msc, detrend, derivative": (
        Pretreatment(scatter="msc", detrend=2, savgol=SavitzkyGolay(15, 2, 2)),
        lambda x: savgol_filter(detrend(msc(x)), 15, 2, deriv=2, delta=STEP),
    ),
    "derivative by channel": (
        Pretreatment(savgol=SavitzkyGolay(15, 2, 1, by_channel=True)),
        lambda x: savgol_filter(x, 15, 2, deriv=1),
    ),
    "ranges": (
        Pretreatment(
            ranges=((850, 899), (1050, 950)), scatter="snv", savgol=SavitzkyGolay(7, 2, 1)
        ),
        two_ranges,
    ),
}


def analyte(name, terms, **more):
    fixed = {"low": 0, "high": 50, "error": 1, "error_samples": 50, "interval": 2, "intercept": 3}
    return Analyte(name=name, terms=tuple(terms), **fixed, **more)


def random_term(case, rng):
    pretreatment, twin = CASES[case]
    kept = pretreatment.channels(AXIS)
    chosen = rng.choice(len(kept), 20, replace=False)
    coefficients = rng.normal(size=20) * 10
    term = Term(
        pretreatment=pretreatment.learn(SPECTRA, AXIS),
        channels=tuple(kept[chosen].tolist()),
        coefficients=floats(coefficients),
    )
    return term, twin(SPECTRA)[:, chosen] @ coefficients


def snv_model(**more):
    term, expected = random_term("snv", np.random.default_rng(0))
    return Model(axis=floats(AXIS), analytes=(analyte("fat", [term]),), **more), expected + 3


@pytest.mark.parametrize("case", CASES)
def test_pretreatment_matches_scipy(case):
    pretreatment, twin = CASES[case]
    treated = pretreatment.learn(SPECTRA, AXIS).apply(SPECTRA, AXIS)
    np.testing.assert_allclose(treated, twin(SPECTRA), rtol=0, atol=1e-11)


def test_folded_terms_of_many_analytes_match_the_plain_pipeline():
    rng = np.random.default_rng(1)
    drawn = [[random_term(case, rng) for case in cases] for cases in (CASES, ["msc"], [], CASES)]
    model = Model(
        axis=floats(AXIS),
        analytes=tuple(analyte(f"a{i}", [t for t, _ in terms]) for i, terms in enumerate(drawn)),
    )
    expected = [sum((value for _, value in terms), np.full(215, 3.0)) for terms in drawn]
    np.testing.assert_allclose(model.predict(SPECTRA).T, expected, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(model.score(SPECTRA).values, model.predict(SPECTRA))


def test_t2_and_q_match_a_plain_pca():
    centred = snv(SPECTRA) - snv(SPECTRA).mean(axis=0)
    loadings = np.linalg.svd(centred).Vh[:6]
    scores = centred @ loadings.T
    t2 = (scores**2 / scores.var(axis=0, ddof=1)).sum(axis=1)
    residuals = centred - scores @ loadings
    q = (residuals**2).sum(axis=1)
    screening = Screening(
        pretreatment=Pretreatment(scatter="snv"),
        centre=floats(snv(SPECTRA).mean(axis=0)),
        loadings=tuple(map(floats, loadings)),
        variances=floats(scores.var(axis=0, ddof=1)),
        t2_limit=15.0,
        q_limit=float(q.mean() * 3),
        residual_spread=floats(residuals.std(axis=0)),
        level=3.0,
        level_spread=0.5,
        envelope_low=floats(SPECTRA.min(axis=0)),
        envelope_high=floats(SPECTRA.max(axis=0)),
        roughness=(1.0,) * len(AXIS),
    )
    scored = snv_model(screening=screening)[0].score(SPECTRA)
    np.testing.assert_allclose(scored.t2, t2, rtol=1e-9)
    np.testing.assert_allclose(scored.q, q, rtol=1e-9)
    np.testing.assert_allclose(scored.level, SPECTRA.mean(axis=1), rtol=1e-12)
    np.testing.assert_array_equal(scored.outlier, (t2 > 15) | (q > q.mean() * 3))
    np.testing.assert_allclose(screening.residuals(SPECTRA, AXIS), residuals, atol=1e-12)


def test_a_derivative_ignores_the_direction_and_spacing_of_the_axis():
    axis = 1e7 / np.linspace(4000, 9000, 80)
    slope = Pretreatment(savgol=SavitzkyGolay(9, 2, 1))
    for ordered in (axis, axis[::-1]):
        np.testing.assert_allclose(slope.apply(ordered[None] ** 2, ordered)[0], 2 * ordered)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3.4e38])
def test_unusable_spectra_give_nan_and_leave_the_others_alone(bad):
    model, expected = snv_model()
    spectra = SPECTRA[:4].copy()
    spectra[0, 70], spectra[2], spectra[3] = bad, 0.1, 0
    np.testing.assert_allclose(model.predict(spectra)[:, 0], [np.nan, expected[1], np.nan, np.nan])


def test_one_spectrum_gives_one_row_and_a_wrong_width_is_refused():
    model, _ = snv_model()
    assert model.predict(SPECTRA[0].tolist()).shape == (1, 1)
    with pytest.raises(ValueError, match="100 channels"):
        model.predict(SPECTRA[:, :99])


def test_reflectance_is_converted_once():
    model, expected = snv_model(quantity="reflectance_percent")
    np.testing.assert_allclose(model.predict(100 * 10**-SPECTRA)[:, 0], expected)
    np.testing.assert_allclose(model.score(10**-SPECTRA, "reflectance").values[:, 0], expected)
    np.testing.assert_allclose(model.score(SPECTRA, "absorbance").values[:, 0], expected)


def test_a_curve_is_quadratic_inside_straight_outside_and_survives_a_correction():
    term = Term(channels=(0,), coefficients=(1.0,))
    bent = analyte("fat", [term], curve=Curve(centre=5, quadratic=0.1, low=4, high=7))
    spectra = [[-1, 9], [3, 9], [7, 9]]  # scores 2, 6 and 10
    expected = np.array([4.1 - 2 * 0.8, 6.1, 7.4 + 3 * 1.4])
    for candidate, values in ((bent, expected), (bent.corrected(2, -1), 2 * expected - 1)):
        model = Model(axis=(1.0, 2.0), analytes=(candidate,))
        np.testing.assert_allclose(model.predict(spectra)[:, 0], values)


def test_a_prediction_does_not_depend_on_the_batch_that_it_is_in():
    rng = np.random.default_rng(2)
    analytes = tuple(analyte(f"a{i}", [random_term("snv", rng)[0]]) for i in range(6))
    model = Model(axis=floats(AXIS), analytes=analytes)
    alone = np.vstack([model.predict(spectrum) for spectrum in SPECTRA])
    np.testing.assert_array_equal(model.predict(SPECTRA), alone)
    assert model.predict(SPECTRA[:0]).shape == (0, 6)


def test_a_spectrum_that_is_flat_in_single_precision_is_unusable():
    spectrum = 3 + 3e-7 * np.array([1, -1, 1, -1])
    assert not plain_model().score(spectrum).usable[0]


def random_projections(cases, rng):
    """Projections of mean 0 and standard deviation 1, and their values (spectra, projections)."""
    terms, values = zip(*(random_term(case, rng) for case in cases), strict=True)
    projections = tuple(
        Projection(intercept=-value.mean(), terms=(term,)).scaled(1 / value.std(), 0)
        for term, value in zip(terms, values, strict=True)
    )
    return projections, stats.zscore(np.transpose(values))


def headed(name, rng, inputs, centres):
    """An analyte with a head, and its predictions by the formula."""
    (score, trend, *rest), values = random_projections(["snv", "raw", *inputs], rng)
    points = np.column_stack([0.7 * (values[:, 0] + 3), values[:, 2:]])
    head = Head(
        share=0.6,
        value_scale=0.7,
        inputs=tuple(rest),
        trend=trend,
        centres=tuple(map(floats, points[:centres])),
        weights=floats(rng.normal(size=centres)),
        reach=0.5,
    )
    distances = np.linalg.norm(points[:, None] - points[:centres], axis=2)
    opinion = values[:, 1] + 1 / (1 + distances**2) @ head.weights
    nearness = np.clip(2 - distances.min(axis=1) / 0.5, 0, 1)
    assert {0, 1} < set(nearness)
    linear = values[:, 0] + 3
    made = replace(analyte(name, score.terms, head=head), intercept=score.intercept + 3)
    return made, linear + 0.6 * nearness * (opinion - linear)


def test_heads_of_several_sizes_match_the_formula_and_survive_a_correction():
    rng = np.random.default_rng(3)
    small, large = (
        headed("a", rng, ["msc"], 3),
        headed("b", rng, ["ranges", "snv", "smoothing"], 21),
    )
    corrected = replace(large[0].corrected(2, -1), name="c")
    model = Model(axis=floats(AXIS), analytes=(small[0], large[0], corrected))
    expected = [small[1], large[1], 2 * large[1] - 1]
    np.testing.assert_allclose(model.predict(SPECTRA).T, expected, atol=1e-8)
    np.testing.assert_array_equal(model.score(SPECTRA).values, model.predict(SPECTRA))


def test_widening_matches_the_formula_and_no_sure_analyte_makes_an_outlier():
    rng, analytes, expected = np.random.default_rng(4), [], []
    for name in ("fat", "protein"):
        projections, values = random_projections(["snv", "msc", "raw", "ranges"], rng)
        leverage = Leverage(probes=projections[:2], gauges=projections[2:], limit=1.5)
        analytes.append(analyte(name, [], leverage=leverage))
        sizes = np.column_stack([np.hypot(*values.T[:2]), np.abs(values[:, 2:])])
        expected.append(2 * sizes.max(axis=1).clip(1) - 1)
    scores = Model(axis=floats(AXIS), analytes=tuple(analytes)).score(SPECTRA)
    unsure = np.transpose(expected) > 1.5
    np.testing.assert_allclose(scores.widening.T, expected)
    np.testing.assert_array_equal(scores.unsure, unsure)
    np.testing.assert_array_equal(scores.outlier, unsure.all(axis=1))
    assert 0 < scores.outlier.sum() < unsure.any(axis=1).sum()


def test_without_a_leverage_the_interval_is_fixed():
    scores = snv_model()[0].score(SPECTRA + np.sin(AXIS))
    assert (scores.widening == 1).all()
    assert not scores.unsure.any()
