"""Every fault, many times, under a steady stream: is anything lost or counted twice?"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.faults.run import FAULTS, broker_restart, kill, run_faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--spectra", type=int, default=200_000)
    parser.add_argument("--rate", type=int, default=250, help="spectra a second")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--restarts", type=int, default=10, help="of the broker")
    parser.add_argument("--others", type=int, default=3, help="times each other fault comes")
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and databases")
    options = parser.parse_args()
    plan = Counter(dict.fromkeys(FAULTS, options.others))
    plan[kill], plan[broker_restart] = options.kills, options.restarts
    started = time.monotonic()

    def progress(fault):
        print(f"{time.monotonic() - started:4.0f} s {fault.__name__}", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir()
        outcome = run_faults(
            (options.keep or Path(scratch)).absolute(),
            plan.elements(),
            seed=options.seed,
            rate=options.rate,
            spectra=options.spectra,
            lab_values=options.spectra // 100,
            done=progress,
        )
    figures = {
        "Spectra sent": outcome.spectra,
        "Lab values sent": outcome.lab_values,
        "Kills": plan[kill],
        "Broker restarts": plan[broker_restart],
        "Other faults": plan.total() - plan[kill] - plan[broker_restart],
        "Redelivered spectra, recognised": outcome.redelivered,
        "Results published more than once": outcome.republished,
    }
    print("| | Count |\n|---|---|")
    for name, count in (figures | outcome.wrong).items():
        print(f"| {name} | {count:,} |")
    sys.exit(any(outcome.wrong.values()))


if __name__ == "__main__":
    main()
