"""The path solver beside scikit-learn's, and how exactly each meets the optimality conditions.

Every solver starts from X and y, on one thread, and gives 100 penalties down to 1e-4 of the
largest. `lars_path_gram` has no L2 term, so it is added to the Gram matrix.
"""

import time
import warnings

import numpy as np
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path, lars_path_gram
from threadpoolctl import threadpool_limits

from benchmarks.datasets import SIX_SETS, split
from nirstream import elastic_net_path
from nirstream.calibration.solver.nets import Design
from nirstream.model.pretreatment import Pretreatment

# Each case has a scatter correction, an L2 penalty and its sets.
CASES = {
    "SNV": ("snv", 1e-5, list(SIX_SETS)),
    "not pretreated": ("none", 1e-4, ["corn_m5", "petroleum", "soil", "tablets_1"]),
}


def violation(X, y, l1s, l2, coefs):
    """The worst breach of the optimality conditions, as a share of the largest l1."""
    slopes = 2 * ((y - coefs @ X.T) @ X - l2 * coefs)
    bounds = l1s[:, None]
    breach = np.where(coefs, np.abs(slopes - bounds * np.sign(coefs)), np.abs(slopes) - bounds)
    return breach.max() / l1s[0]


def lars(X, y, l1s, l2):
    gram = X.T @ X
    gram[np.diag_indices_from(gram)] += l2
    last = l1s[-1] / (2 * len(y))
    return lars_path_gram(
        y @ X, gram, n_samples=len(y), alpha_min=last, method="lasso", max_iter=10**5
    )


def descent(X, y, l1s, l2):
    """`enet_path` ties l2 to l1, so it gets a ratio that matches at the path's middle."""
    middle = l1s[len(l1s) // 2] / 2
    ratio = middle / (middle + l2)
    return enet_path(X, y, l1_ratio=ratio, alphas=l1s / (2 * len(y) * ratio))


def fastest(repeats, solve, *arguments):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        solve(*arguments)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def compare(title, scatter, l2, sets):
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(
        f"\n| Set, {title} | Size | nirstream (ms) | lars_path_gram (ms) | enet_path (ms) | Breach "
        "| With duplicate and constant channels |\n|---|---|---|---|---|---|---|"
    )
    gains = []
    for name in sets:
        analyte = SIX_SETS[name][0]
        train, _ = split(name, analyte)
        treated = Pretreatment(scatter=scatter).apply(train.spectra, train.axis)
        design = Design(treated, train.references[analyte])
        X, y = design.X, design.y
        l1s = 2 * np.abs(design.xty).max() * np.geomspace(1, 1e-4, 100)
        ours = fastest(9, elastic_net_path, X, y, l1s, l2)
        peers = np.array([fastest(3, lars, X, y, l1s, l2), fastest(1, descent, X, y, l1s, l2)])
        gains.append(peers / ours)
        awkward = np.hstack([X, X[:, ::3], np.zeros((len(y), 3))])
        breaches = [violation(Z, y, l1s, l2, elastic_net_path(Z, y, l1s, l2)) for Z in (X, awkward)]
        cells = [f"{peer:.0f} ({peer / ours:.0f}x)" for peer in peers]
        cells += [f"{breach:.0e}" for breach in breaches]
        print(f"| {name} | {len(y)} x {X.shape[1]} | {ours:.1f} |", " | ".join(cells), "|")
    print("\nGeometric mean: {:.1f}x lars_path_gram, {:.0f}x enet_path.".format(*gmean(gains)))


if __name__ == "__main__":
    with threadpool_limits(1):
        for title, case in CASES.items():
            compare(title, *case)
