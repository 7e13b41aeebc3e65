"""The public sets of spectra in the folder that NIRSTREAM_DATA names."""

import os
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nirstream.calibration.batches import Batches
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.samples import number_samples

CORN = ("moisture", "oil", "protein", "starch")

# The twelve sets of the accuracy benchmark. Corn stays out of it: a few channels of one instrument
# give its reference values almost exactly, which flatters every sparse method.
BENCHMARK = {
    "tecator": ("moisture", "fat", "protein"),
    "dough": ("fat", "sucrose", "dry_flour", "water"),
    "tablets_1": ("assay",),
    "soil": ("nt", "ciso", "cec"),
    "petroleum": ("density",),
    "diesel": ("cn", "total", "d4052", "visc", "bp50"),
    "tablets_kvl": ("active",),
    "wheat": ("protein",),
    "cassava": ("tbc",),
    "gasoline": ("octane",),
    "mash": ("glucose", "ethanol"),
    "cane": ("ts", "cp", "adf"),
}

# Other instruments and products.
OTHERS = {
    "barley": ("Moisture", "Protein"),
    "corn_mp5": CORN,
    "soya_cake": ("hum", "mat", "cell", "mg"),
    "tablets_2": ("assay",),
}

# The 16 analytes on which the solver and the alarms are measured.
SIX_SETS = {"corn_m5": CORN} | {
    name: BENCHMARK[name] for name in ("dough", "petroleum", "soil", "tablets_1", "tecator")
}

_FILES = {"barley": "files/auroranir_handheld_barley_sensAIfood.csv"}


@cache
def load(name):
    """A set with all its analytes, and which rows are its test set (else every third)."""
    if "NIRSTREAM_DATA" not in os.environ:
        sys.exit("Set NIRSTREAM_DATA to the folder that holds sets/ and files/.")
    table = pd.read_csv(Path(os.environ["NIRSTREAM_DATA"], _FILES.get(name, f"sets/{name}.csv.gz")))
    channels = [column for column in table if column[0].isdigit()]
    analytes = (BENCHMARK | OTHERS | {"corn_m5": CORN, "corn_mp6": CORN})[name]
    data = CalibrationSet(
        ids=tuple(map(str, table.iloc[:, 0])),
        axis=np.array(channels, dtype=float),
        spectra=np.ascontiguousarray(table[channels], dtype=float),
        references={analyte: table[analyte].to_numpy(float) for analyte in analytes},
        groups=tuple(map(str, table["group"])) if "group" in table else None,
        batches=Batches("year", table["year"].to_numpy()) if "year" in table else None,
        quantity="reflectance_percent" if name == "soya_cake" else "absorbance",
    )
    if "split" in table:
        return data, (table["split"] == "test").to_numpy()
    return data, np.arange(len(table)) % 3 == 2


def rows_of(data, rows, analyte):
    """The set of these rows, where they have a value of this one analyte."""
    rows = np.arange(len(data.ids))[rows]
    rows = rows[~np.isnan(data.references[analyte][rows])]
    return replace(
        data,
        ids=tuple(data.ids[row] for row in rows),
        spectra=data.spectra[rows],
        references={analyte: data.references[analyte][rows]},
        groups=data.groups and tuple(data.groups[row] for row in rows),
        batches=data.batches and replace(data.batches, numbers=data.batches.numbers[rows]),
    )


def split(name, analyte, seed=0):
    """Train and test sets: seed 0 is the set's own split, others are random ones of that size."""
    data, test = load(name)
    if seed:
        samples = number_samples(data.spectra, data.ids, data.groups)
        shuffled = np.random.default_rng(seed).permutation(samples.max() + 1)
        test = shuffled[samples] < test.mean() * len(shuffled)
    return rows_of(data, ~test, analyte), rows_of(data, test, analyte)


def analytes(sets):
    return [(name, analyte) for name in sets for analyte in sets[name]]
