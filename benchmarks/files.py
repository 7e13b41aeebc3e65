"""`nirstream predict` and `convert` beside pandas and scikit-learn scripts, as whole processes.

Each figure is the best of three runs, or of fewer once they have taken 8 s. The two outputs are
compared first. Then `convert` reads folders of single scans.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.linear_model import ElasticNet

from nirstream import save_model
from nirstream.calibration.importing import import_linear
from nirstream.calibration.inputs import CalibrationSet
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay

# Name, spectra, channels, separator and decimal mark.
CASES = [
    ("small", 200, 100, ",", "."),
    ("large", 7_800, 1_426, ",", "."),
    ("large, narrow", 110_000, 100, ",", "."),
    ("large, wide", 1_400, 8_000, ",", "."),
    ("large, decimal commas", 7_800, 1_426, ";", ","),
]
FOLDERS = [1_250, 2_500, 5_000]

PREDICT = """
import sys, joblib, pandas as pd
from scipy.signal import savgol_filter
table = pd.read_csv(sys.argv[1], index_col=0, sep=sys.argv[2], decimal=sys.argv[3])
X = table.to_numpy()
X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
fat = joblib.load(sys.argv[4]).predict(savgol_filter(X, 15, 2, deriv=1))
pd.DataFrame({"fat": fat}, index=table.index).to_csv(sys.stdout)
"""

CONVERT = """
import sys, pandas as pd
pd.read_csv(sys.argv[1], index_col=0, sep=sys.argv[2], decimal=sys.argv[3]).to_csv(sys.stdout)
"""

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "w"), check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def make_spectra(count, channels, rng):
    """Eight overlapping bands with noise, and the first band's height."""
    x = np.linspace(0, 1, channels)
    bands = np.exp(-(((x - np.linspace(0.1, 0.9, 8)[:, None]) / 0.08) ** 2))
    heights = rng.uniform(0.2, 0.6, (count, 8))
    return 0.2 + heights @ bands + rng.normal(0, 1e-3, (count, channels)), 50 * heights[:, 0]


def write_models(folder, axis, rng):
    """One calibration, as scikit-learn's pickle and as a nirstream model with screening."""
    spectra, fat = make_spectra(200, len(axis), rng)
    snv = (spectra - spectra.mean(axis=1)[:, None]) / spectra.std(axis=1, ddof=1)[:, None]
    net = ElasticNet(1e-3, tol=1e-2).fit(savgol_filter(snv, 15, 2, deriv=1), fat)
    joblib.dump(net, folder / "model.joblib")
    model = import_linear(
        "fat",
        axis,
        net.coef_,
        net.intercept_,
        pretreatment=Pretreatment(scatter="snv", savgol=SavitzkyGolay(15, 2, 1, by_channel=True)),
        validation=CalibrationSet(tuple(map(str, range(200))), axis, spectra, {"fat": fat}),
    )
    save_model(model, folder / "model.json")


def measure(output, *arguments):
    """Seconds and peak megabytes."""
    command = [sys.executable, "-c", MEASURE, output, sys.executable, *arguments]
    runs = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 8:
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            sys.exit(run.stderr)
        runs.append(list(map(float, run.stdout.split())))
    return np.min(runs, axis=0)


def run_case(folder, name, count, channels, separator, decimal):
    rng = np.random.default_rng(0)
    axis, data = 1000.0 + np.arange(channels), folder / "data.csv"
    write_models(folder, axis, rng)
    ids = pd.Index([f"s{n}" for n in range(count)], name="id")
    frame = pd.DataFrame(make_spectra(count, channels, rng)[0].round(6), ids, axis.astype(int))
    frame.to_csv(data, sep=separator, decimal=decimal)
    jobs = {"predict": (PREDICT, [folder / "model.json"]), "convert": (CONVERT, [])}
    for job, (script, arguments) in jobs.items():
        ours = measure(folder / "ours.csv", "-m", "nirstream", job, *arguments, data)
        theirs = measure(
            folder / "theirs.csv", "-c", script, data, separator, decimal, folder / "model.joblib"
        )
        expected = pd.read_csv(folder / "theirs.csv", index_col=0)
        got = pd.read_csv(folder / "ours.csv", index_col=0)[expected.columns]
        np.testing.assert_allclose(got, expected, rtol=1e-8)
        print(
            f"| {job} | {name}: {count:,} x {channels:,}, {data.stat().st_size / 1e6:.1f} MB "
            f"| {ours[0]:.2f} | {theirs[0]:.2f} | {theirs[0] / ours[0]:.1f}x "
            f"| {ours[1]:.0f} | {theirs[1]:.0f} |",
            flush=True,
        )


def time_folders(folder):
    """Single scans as an InnoSpectra writes them: the time should grow as their number does."""
    rng, axis = np.random.default_rng(0), 900 + 3.5 * np.arange(228)
    details = "".join(f"Setting {n}:,{n}\n" for n in range(28))
    header = "Wavelength (nm),Absorbance (AU),Reference Signal,Sample Signal\n"
    print("\n| Files in a folder | `convert`, s | Each, ms | MB |\n|--:|--:|--:|--:|")
    for count in FOLDERS:
        (scans := folder / f"{count} scans").mkdir()
        spectra = make_spectra(count, len(axis), rng)[0].round(6)
        for number, spectrum in enumerate(spectra):
            points = zip(axis, spectrum, 80_000 * 10**-spectrum, strict=True)
            rows = "".join(f"{x},{y},80000,{counts:.0f}\n" for x, y, counts in points)
            (scans / f"s{number}.csv").write_text(details + header + rows)
        seconds, megabytes = measure(folder / "ours.csv", "-m", "nirstream", "convert", scans)
        np.testing.assert_allclose(pd.read_csv(folder / "ours.csv", index_col=0), spectra)
        print(f"| {count:,} | {seconds:.2f} | {1000 * seconds / count:.2f} | {megabytes:.0f} |")


def main():
    print("| Command | CSV file | nirstream, s | Script, s | Speed | nirstream, MB | Script, MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            run_case(Path(folder), *case)
        time_folders(Path(folder))


if __name__ == "__main__":
    main()
