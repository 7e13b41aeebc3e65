"""What a lab does to a `Rig`, and what comes of it."""

from harness.rig import START, Rig
from nirstream.formats.lab.records import LabRow, LabTable
from nirstream.monitor.commands import AddLab, LabSample
from nirstream.store.sample_log import StoredSampleLog

HOUR, DAY = 3600, 86400
MIDNIGHT = START - 8 * HOUR


def three_hours():
    """Spectra predict 15 at START, 25 an hour later and 35 after two. It is now three hours on."""
    rig = Rig()
    for hour, value in enumerate([15, 25, 35]):
        scan_at(rig, START + HOUR * hour, value)
    rig.time += HOUR
    return rig


def scan_at(rig, time, value, **fields):
    rig.time = time
    rig.scan(value, **fields)
    rig.tick(0)


def imported(rig, *rows, precision_s=60):
    """Each row is an id, a time and a fat."""
    rows = (
        LabRow(n, id, time, precision_s, None, {"fat": fat})
        for n, (id, time, fat) in enumerate(rows)
    )
    return rig.do(AddLab(tuple(LabTable(tuple(rows), ()).samples()), imported=True))


def typed(rig, fat, sample_id="", time=None):
    return rig.do(AddLab((LabSample({"fat": fat}, sample_id, time),), by="operator"))


def pairs(rig, analyte="fat", product=""):
    return [(pair.lab, round(pair.prediction, 6)) for pair in rig.accuracy(analyte, product).pairs]


def changes(rig):
    return [change.text for change in StoredSampleLog(rig.db, "belt").made_since(0)]
