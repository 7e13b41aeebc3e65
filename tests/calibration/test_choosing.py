import numpy as np

from nirstream.calibration.selection import choosing


def test_each_choice_is_the_one_that_lowers_the_predictions_variance_most():
    rng = np.random.default_rng(0)
    points, known = (np.c_[rng.uniform(-1, 1, (n, 6)), np.ones(n)] for n in (40, 2))
    weights, chosen = rng.uniform(1, 2, 40), []

    def variances(rows):
        seen = np.vstack([known, points[rows]])
        covariance = np.linalg.inv(np.eye(7) + seen.T @ seen / choosing._NOISE)
        return weights * np.diag(points @ covariance @ points.T)

    def gain(row):
        return (variances(chosen) - variances([*chosen, row])).sum()

    for _ in range(12):
        chosen.append(max(set(range(40)) - set(chosen), key=gain))
    assert choosing._greedy(points, weights, known, 12) == chosen
