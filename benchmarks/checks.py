"""Checks on a standard, through the real pipeline: films that are found, and false alarms."""

import argparse
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.datasets import split
from benchmarks.disturbed import FAULTS
from harness.standards import Routine, detector_noise, film_of_one_sigma, polystyrene, tile
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.simulator.faults import foul
from nirstream.store.checks import stored_checks

SETS = {
    "tecator": "fat",
    "corn_mp5": "protein",
    "dough": "fat",
    "tablets_1": "assay",
    "wheat": "protein",
    "cassava": "tbc",
    "gasoline": "octane",
    "cane": "cp",
}
FILMS = [*FAULTS["bands"], *FAULTS["fringes"], foul]
CLEAN_DAYS = 1, 20


def measure(name, years, repositioning, seed):
    train, test = split(name, SETS[name])
    model, spectra = calibrate(train, FitOptions(compare=False)).model, test.spectra
    rng, noise, channels = np.random.default_rng(seed), detector_noise(spectra), len(model.axis)
    films = [film_of_one_sigma(fault, model, spectra) for fault in FILMS]
    standards = {"tile": tile(channels), "polystyrene": polystyrene(channels), "cell": spectra[3]}
    for kind, standard in standards.items():
        row = {"set": name, "standard": kind}
        caught, sizes, alarms = [], [], []
        for film, days in product(films, CLEAN_DAYS):
            routine = Routine(model, standard, noise, rng, repositioning)
            routine.false_alarms(days)
            caught.append([routine.check(film), routine.check(film)])
            sizes.append(abs(in_sigmas(routine)[-1]))
        for _ in range(years):
            routine = Routine(model, standard, noise, rng, repositioning)
            alarms.append(routine.false_alarms(365))
        yield row | {
            "scatter": np.std(in_sigmas(routine)),
            "median move": np.median(sizes),
            "films": len(caught),
            "by one": sum(first for first, _ in caught),
            "by two": sum(map(any, caught)),
            "years": years,
            "false alarms": sum(alarms),
            "worst year": max(alarms),
        }


def in_sigmas(routine):
    records = stored_checks(routine.rig.db, "belt")
    return [record.move / record.sigma for record in records if record.sigma]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=2)
    parser.add_argument("--repositioning", type=float, default=1, help="times the usual")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table = pd.DataFrame(row for name in SETS for row in measure(name, **vars(options)))
    print(table.to_string(index=False, float_format="%.2f"))
    print(table[["films", "by one", "by two", "years", "false alarms"]].sum().to_string())


if __name__ == "__main__":
    main()
