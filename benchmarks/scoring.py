"""`load_model().predict` and the kernel, beside SciPy with scikit-learn and plain NumPy.

    python -m benchmarks.scoring

Each is the best of several CPU times, on one thread.
"""

import re
import time
import timeit

import numpy as np
from msgspec.structs import replace
from numba import njit
from threadpoolctl import threadpool_limits

from benchmarks import plain_script
from harness import synthetic
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.model import kernels
from nirstream.model.folding import fold
from nirstream.model.leverage import Leverage

SIZES = [(100, 1), (700, 1), (1426, 1), (1426, 10), (8000, 1), (8000, 10)]
BATCH = 10_000


def best_s(call, *arguments):
    timer = timeit.Timer(lambda: call(*arguments), timer=time.process_time)
    number = max(int(0.1 / timer.timeit(2) * 2), 1)
    return min(timer.repeat(5, number)) / number


def folded_numpy(model):
    """The kernel's arithmetic for one SNV correction, with BLAS for the products."""
    folded = fold(model.positions, model.analytes, model.screening)
    rows, count = np.vstack([folded.weights, folded.loadings]), len(folded.weights)
    constants = folded.weights @ folded.centre + folded.intercepts

    def score(spectra):
        z = spectra - spectra.mean(axis=1, keepdims=True)
        z /= np.sqrt(np.einsum("ij,ij->i", z, z) / (z.shape[1] - 1))[:, None]
        z -= folded.centre
        products = z @ rows.T
        squares = products[:, count:] ** 2
        q = np.einsum("ij,ij->i", z, z) - squares.sum(axis=1)
        return products[:, :count] + constants, squares @ (1 / folded.variances), q

    return score


@njit(fastmath={"reassoc"})
def read_once(values):
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


def vector_instructions():
    """A cached kernel cannot be inspected, so it is compiled again with its own options."""
    model = synthetic.model(100)
    fresh = njit(**{k: v for k, v in kernels.score.targetoptions.items() if k != "nopython"})(
        kernels.score.py_func
    )
    fresh(synthetic.spectra(1, 100), *fold(model.positions, model.analytes, model.screening))
    return re.findall(r"vfn?madd\w+pd\s.*%[yz]mm|fmla\s+v", fresh.inspect_asm(fresh.signatures[0]))


def row(channels, analytes):
    model, spectra = synthetic.model(channels, analytes), synthetic.spectra(BATCH, channels)
    net, twin = plain_script.fitted_net(channels, analytes), folded_numpy(model)
    scores = model.score(spectra)
    for ours, theirs in zip((scores.values, scores.t2, scores.q), twin(spectra), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7)

    def pipeline(x):
        return net.predict(plain_script.pretreat(x))

    one, batch = best_s(model.predict, spectra[0]), best_s(model.predict, spectra)
    screened, memory = best_s(model.score, spectra), best_s(read_once, spectra.ravel())
    return (
        f"| {channels:,} / {analytes} "
        f"| {one * 1e6:.1f} µs, {best_s(pipeline, spectra[:1]) / one:.0f}x "
        f"| {batch * 1e3:.1f} ms, {best_s(pipeline, spectra) / batch:.0f}x "
        f"| {screened * 1e3:.1f} ms, {best_s(twin, spectra) / screened:.1f}x "
        f"| {memory / batch:.0%}, {memory / screened:.0%} "
        f"of {spectra.nbytes / memory / 1e9:.0f} GB/s |"
    )


def fitted_row(channels):
    """A real fit whose values bend, beside itself without its head and leverage."""
    spectra = synthetic.spectra(BATCH, channels)
    first, second = (spectra[:300, channels * part // 10] for part in (2, 7))
    y = 100 * first + 2000 * (first - first.mean()) * (second - second.mean())
    y += np.random.default_rng(0).normal(0, 0.1, len(y))
    ids, axis = tuple(map(str, range(len(y)))), np.linspace(1000, 2200, channels)
    data = CalibrationSet(ids, axis, spectra[: len(y)], {"y": y})
    model = calibrate(data, FitOptions(compare=False)).model
    (analyte,) = model.analytes
    bare = replace(model, analytes=(replace(analyte, head=None, leverage=Leverage()),))
    times = [
        best_s(call, x) / len(x) * 1e6
        for call in (model.predict, model.score, bare.score)
        for x in (spectra[:1], spectra)
    ]
    cells = [f"{one:.1f}, {many:.1f}" for one, many in zip(times[::2], times[1::2], strict=True)]
    return f"| {channels:,} | {'yes' if analyte.head else 'no'} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print(
        "\n| Channels / analytes | `predict`, one | `predict`, 10,000 | With T2 and Q, 10,000 "
        "| Share of the speed of only reading them |\n|---|---|---|---|---|"
    )
    with threadpool_limits(1):
        for size in SIZES:
            print(row(*size), flush=True)
        print(
            "\nMicroseconds a spectrum, alone and in a batch.\n\n| Channels | Head | `predict` "
            "| `score` | `score`, with no head or leverage |\n|---|---|---|---|---|"
        )
        for channels in (100, 700, 1426):
            print(fitted_row(channels), flush=True)
    print(f"\nThe kernel holds {len(vector_instructions())} vector multiply-add instructions.")
