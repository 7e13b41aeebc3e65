import numpy as np
import pytest

from nirstream.calibration.samples import count_samples, join_replicates

ROWS = np.arange(45)


def scans_of_noise(noise):
    """Three rounds of scans of 15 samples, and each row's sample."""
    rng, truth = np.random.default_rng(0), ROWS % 15
    return rng.normal(size=(15, 40))[truth] + rng.normal(0, noise, (45, 40)), truth


def test_noisy_replicates_are_found_by_their_shared_values():
    spectra, truth = scans_of_noise(0.6)
    values = np.column_stack([truth * 1.1, np.full(45, np.nan)])
    assert join_replicates(ROWS, spectra, values).tolist() == truth.tolist()


def test_close_replicates_are_found_even_with_a_lab_value_each():
    spectra, truth = scans_of_noise(0.05)
    assert join_replicates(ROWS, spectra, ROWS[:, None] * 1.1).tolist() == truth.tolist()


@pytest.mark.parametrize("decimals", [0, 1])
def test_rounded_values_that_agree_by_chance_join_few_samples(mixtures, decimals):
    data = mixtures(200)
    values = data.references["fat"].round(decimals)[:, None]
    assert count_samples(join_replicates(np.arange(200), data.spectra, values)) > 150


def test_the_levels_of_a_designed_experiment_are_not_replicates():
    rng, level = np.random.default_rng(0), ROWS % 3
    spectra = rng.normal(size=(3, 40))[level] + rng.normal(0, 0.01, (45, 40))
    assert count_samples(join_replicates(ROWS, spectra, level[:, None] * 1.0)) == 45
