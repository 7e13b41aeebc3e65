"""PLS as an expert tunes it, built from SciPy and scikit-learn alone.

The best of 6 pretreatments (raw or SNV, with no, first or second Savitzky-Golay 15/2 derivative)
and 1 to 25 components, by 5-fold cross-validation that keeps replicates together.
"""

from itertools import product

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GroupKFold

from nirstream.calibration.samples import number_samples
from nirstream.model.quantity import to_absorbance


def tuned_pls(train, seed=0):
    """A function from spectra to predictions, for a set of one analyte."""
    (y,) = train.references.values()
    samples = number_samples(train.spectra, train.ids, train.groups)
    folds = list(GroupKFold(5, shuffle=True, random_state=seed).split(y, groups=samples))
    most = min(25, *(len(fitted) - 1 for fitted, _ in folds))

    def treat(spectra, snv, derivative):
        X = to_absorbance(spectra, train.quantity)
        if snv:
            X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
        return savgol_filter(X, 15, 2, deriv=derivative) if derivative else X

    scores = []
    for treatment in product((False, True), (0, 1, 2)):
        X, press = treat(train.spectra, *treatment), 0
        for fitted, held in folds:
            pls = PLSRegression(most, scale=False).fit(X[fitted], y[fitted])
            nested = np.cumsum(pls.transform(X[held]) * pls.y_loadings_, axis=1) + y[fitted].mean()
            press += np.square(y[held, None] - nested).sum(axis=0)
        scores.append((press.min(), treatment, press.argmin() + 1))
    _, treatment, components = min(scores)
    pls = PLSRegression(components, scale=False).fit(treat(train.spectra, *treatment), y)
    return lambda spectra: pls.predict(treat(spectra, *treatment))
