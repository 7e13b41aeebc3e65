import json
import os
import time
from datetime import datetime

import pytest

from harness.rig import Rig
from nirstream.monitor.commands import SetState
from nirstream.monitor.health import USABLE
from nirstream.sender.scans import read_scans
from nirstream.store.sent_files import FileVersion

NOW = datetime(2027, 3, 2, 12, 0, 30).astimezone().timestamp()


def scans_of(tmp_path, rows, header="time", modified=NOW):
    lines = [f"{header},1000,1100,1200,1300", *(f"{a},{fat / 100},0.5,0.6,0.7" for a, fat in rows)]
    (path := tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    os.utime(path, (modified, modified))
    return read_scans(FileVersion(path, path.stat().st_size, int(modified * 1e9)))


@pytest.mark.parametrize("form", ["2027-03-{:02} 12:00", "{:02}/03/2027 12:00", "3/{}/2027 12:00"])
def test_a_logs_old_rows_go_first_and_keep_their_age(tmp_path, form):
    scans = scans_of(tmp_path, [(form.format(2), 22), (form.format(1), 21)])
    assert [(scan.values[0], NOW - scan.time) for scan in scans] == [(0.21, 86370), (0.22, 0)]


def test_elapsed_times_are_no_dates(tmp_path):
    assert [scan.time for scan in scans_of(tmp_path, [(0.5, 21), (1.5, 22)])] == [NOW, NOW]


def test_a_row_is_known_wherever_it_moves_and_a_repeat_is_a_scan_of_its_own(tmp_path):
    def keys(*fats):
        rows = [(f"S{n}", fat) for n, fat in enumerate(fats)]
        return {scan.key("log.csv") for scan in scans_of(tmp_path, rows, "id")}

    assert len(keys(24, 22, 23) - keys(21, 22, 23)) == len(keys(22, 23, 23) - keys(22, 23)) == 1


def test_a_sample_id_is_passed_on(tmp_path):
    scans = scans_of(tmp_path, [("K1", 21), ("K2", 22)], "Sample ID")
    assert [json.loads(scan.message(1))["sample_id"] for scan in scans] == ["K1", "K2"]


@pytest.mark.parametrize("average", [1, 2])
@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ({"standard": "cell"}, {"standard": ""}),
        ({"maintenance": True}, {"maintenance": False}),
        ({"belt": "empty"}, {"belt": "loaded"}),
        ({"batch": "A"}, {"batch": "B"}),
    ],
)
def test_a_scan_whose_file_waited_through_a_change_is_not_usable(tmp_path, begin, end, average):
    [scan] = scans_of(tmp_path, [("S1", 35)], "id", time.time() - 2)
    held_s = json.loads(scan.message(1))["held_s"]
    rig = Rig(average=average)
    rig.do(SetState(**begin))
    rig.tick(5)
    rig.do(SetState(**end))
    result = rig.scan(35, held_s=held_s)
    assert (result["state"], result["health"]) == ("changeover", "function_check")
    assert rig.status.health not in USABLE
    rig.tick(held_s + 1)
    assert rig.run(2, 20, held_s=held_s)["health"] in USABLE
