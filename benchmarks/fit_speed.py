"""Time and memory of the whole default fit, beside one ElasticNetCV at the paper's size.

python -m benchmarks.fit_speed [ROWSxCHANNELS ...]

The spectra are the tablets', mixed to any number of rows and interpolated to any number of
channels, with fresh noise. Each fit runs on one thread, in a process of its own.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.interpolate import CubicSpline
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.datasets import load
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import CalibrationSet

PAPER = "400x1426"


def synthesise(rows, channels):
    data, _ = load("tablets_1")
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(data.ids), size=(2, rows))
    share = rng.uniform(size=rows)
    axis = np.linspace(data.axis[0], data.axis[-1], channels)
    fine, assay = CubicSpline(data.axis, data.spectra, axis=1)(axis), data.references["assay"]
    spectra = share[:, None] * fine[first] + (1 - share[:, None]) * fine[second]
    spectra += rng.normal(0, 1e-3, spectra.shape)
    y = share * assay[first] + (1 - share) * assay[second] + rng.normal(0, 1, rows)
    return CalibrationSet(tuple(map(str, range(rows))), axis, spectra, {"assay": y})


def elastic_net_cv(data):
    warnings.simplefilter("ignore", ConvergenceWarning)
    ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], cv=5).fit(scale(data.spectra), data.references["assay"])


def run(fit, size):
    """Seconds of CPU, and the process's peak memory in MB."""
    with threadpool_limits(1):
        fit(synthesise(20, 30))  # loads the compiled code
        data = synthesise(*map(int, size.split("x")))
        start = time.process_time()
        fit(data)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print("| Fit | Size | CPU (s) | Peak memory (MB) |\n|---|---|---|---|")
    for size in sys.argv[1:] or [PAPER, "4000x1426", "400x14000"]:
        fits = {"nirstream: auto, with EN and PLS beside it": calibrate}
        if size == PAPER:
            fits["ElasticNetCV: 5 folds, 3 L1 ratios"] = elastic_net_cv
        for label, fit in fits.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(run, fit, size).result()
            print(f"| {label} | {size} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
