import numpy as np

from nirstream.calibration.solver.nets import Design
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay


def test_the_rounding_in_a_dead_stretchs_derivative_gets_no_coefficient():
    rng, axis = np.random.default_rng(0), np.arange(80.0)
    spectra = rng.uniform(0.4, 0.6, (20, 80))
    spectra[:, 50:] = 0
    X = Pretreatment(scatter="snv", savgol=SavitzkyGolay(window=15, order=2, derivative=1)).apply(
        spectra, axis
    )
    design = Design(X, spectra[:, 10])
    coefs, _ = design.unscale(design.ridge(np.array([0.01]))[0])
    assert coefs[:50].all()
    assert not coefs[58:].any()
