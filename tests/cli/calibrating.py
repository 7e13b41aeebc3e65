"""Running the calibration commands in this process, on the Tecator set."""

import io
from importlib.resources import files

import pandas as pd
from click.testing import CliRunner

from nirstream.cli.main import command

TECATOR = files("nirstream.simulator") / "data" / "tecator.csv.gz"
QUICK = ["--method", "aen", "--scatter", "snv"]


def run(*arguments, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_csv(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments).stdout))


def tecator():
    return pd.read_csv(TECATOR).copy()


def spectra_of(frame):
    return frame.filter(regex=r"^\d")
