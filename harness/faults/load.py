"""A full-sized instrument that is cheap to play, and what its spectra cost a daemon."""

import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

import numpy as np
import psutil

from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.screening import Screening
from nirstream.model.term import Term
from nirstream.store.database import FILE_NAME

CHANNELS = 1426
_AXIS = np.linspace(950, 2375, CHANNELS)
_MEAN = 0.5 + 0.2 * np.sin(_AXIS / 150)
_LOADINGS = np.linalg.qr(np.cos(np.outer(_AXIS, np.arange(1, 9)) / 90))[0].T
_SPREAD, _NOISE = 0.1, 1e-4


def wide_model():
    """Predicts 20 plus 20 times the first of eight screened components."""
    weights = 20 * _LOADINGS[0]
    fat = Analyte(
        name="fat",
        unit="%",
        low=5,
        high=35,
        error=1.0,
        error_samples=200,
        interval=2.0,
        intercept=20 - float(weights @ _MEAN),
        terms=(Term(channels=tuple(range(CHANNELS)), coefficients=tuple(weights.tolist())),),
    )
    screening = Screening(
        pretreatment=Pretreatment(),
        centre=tuple(_MEAN.tolist()),
        loadings=tuple(map(tuple, _LOADINGS.tolist())),
        variances=(_SPREAD**2,) * len(_LOADINGS),
        t2_limit=40.0,
        q_limit=4 * CHANNELS * _NOISE**2,
        residual_spread=(_NOISE,) * CHANNELS,
        level=float(_MEAN.mean()),
        level_spread=0.01,
        envelope_low=tuple((_MEAN - 0.1).tolist()),
        envelope_high=tuple((_MEAN + 0.1).tolist()),
        roughness=(_NOISE,) * CHANNELS,
    )
    return Model(axis=tuple(_AXIS.tolist()), axis_unit="nm", analytes=(fat,), screening=screening)


class WideInstrument:
    """Writes JSON spectra for `wide_model`, from a stock of values that are encoded only once."""

    def __init__(self, stock=251, convert=lambda absorbance: absorbance.round(6)):
        random = np.random.default_rng(0)
        scores = random.normal(0, _SPREAD, (stock, len(_LOADINGS)))
        spectra = _MEAN + scores @ _LOADINGS + random.normal(0, _NOISE, (stock, CHANNELS))
        self._values = [json.dumps(row).encode() for row in convert(spectra).tolist()]

    def spectrum(self, seq, time):
        values = self._values[seq % len(self._values)]
        return b'{"id":"s%d","seq":%d,"time":%.3f,"values":%s}' % (seq, seq, time, values)


class Footprint(NamedTuple):
    """Sizes in MB. `peak` is the most that has ever been resident."""

    rss: float
    peak: float
    handles: int
    wal: float
    database: float
    cpu_s: float


def footprint(daemon):
    process, path = psutil.Process(daemon.process.pid), daemon.state_dir / FILE_NAME
    with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        peak_kb = next(int(row.split()[1]) for row in status if row.startswith("VmHWM"))
    return Footprint(
        process.memory_info().rss / 1e6,
        peak_kb * 1024 / 1e6,
        process.num_fds(),
        path.with_name(f"{FILE_NAME}-wal").stat().st_size / 1e6,
        path.stat().st_size / 1e6,
        sum(process.cpu_times()[:2]),
    )


def query(daemon, sql, *parameters):
    """Rows from the daemon's database, whether or not it is running."""
    uri = (daemon.state_dir / FILE_NAME).as_uri() + "?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as db:
        return db.execute(sql, parameters).fetchall()


def stored(daemon):
    """How many results the daemon has ever stored."""
    return query(daemon, "SELECT coalesce(max(serial), 0) FROM results")[0][0]
