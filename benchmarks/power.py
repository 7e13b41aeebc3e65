"""Power cuts and a full disk, on a real ext4 file system in an image file. Run it as root.

The image holds only what the file system has written to its disk. So a copy of the image, taken
as the daemon is killed, is what a power cut leaves.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness.client import Client
from harness.faults.load import WideInstrument, query, stored, wide_model
from harness.programs import Daemon, Mosquitto, http, need, wait_until
from nirstream.formats.model_file import save_model

RATE = 200
LAB_EVERY = 50
IMAGE_BYTES = 4_000_000_000


class Disk:
    def __init__(self, folder):
        self.path, self._image, self._copy = folder / "disk", folder / "image", folder / "copy"

    def __enter__(self):
        self.path.mkdir()
        with self._image.open("wb") as file:
            file.truncate(IMAGE_BYTES)
        subprocess.run([need("mkfs.ext4", "e2fsprogs"), "-q", "-m0", self._image], check=True)
        self._mount()
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", self.path], check=True)

    def cut_power(self):
        """True if a file that was not synced is lost, as proof that the cut is real."""
        (witness := self.path / "witness").unlink(missing_ok=True)
        witness.write_bytes(content := os.urandom(4096))
        subprocess.run(["cp", "--sparse=always", self._image, self._copy], check=True)
        self.__exit__()
        self._copy.replace(self._image)
        self._mount()
        return not witness.exists() or witness.read_bytes() != content

    def fill(self):
        """Returns the file that takes all the room."""
        ballast = self.path / "ballast"
        subprocess.run(["fallocate", "-l", str(IMAGE_BYTES), ballast], capture_output=True)
        assert shutil.disk_usage(self.path).free < 100_000
        return ballast

    def _mount(self):
        # Nothing is written in the background, which would tear the copy.
        options = "loop,commit=600,noinit_itable"
        subprocess.run(["mount", "-o", options, self._image, self.path], check=True)


class Stream:
    def __init__(self, client):
        self._client, self._instrument, self.spectra = client, WideInstrument(), 0

    def play(self, seconds):
        for _ in range(round(seconds * RATE)):
            spectrum = self._instrument.spectrum(self.spectra, now := time.time())
            self._client.send("nirstream/belt/spectrum", spectrum, wait=False)
            self.spectra += 1
            if self.spectra % LAB_EVERY == 0:
                lab = {"time": now, "values": {"fat": 20}}
                self._client.send("nirstream/belt/lab", lab, wait=False)
            time.sleep(1 / RATE)


def outlast_full_disk(disk, daemon, stream):
    ballast = disk.fill()
    for _ in range(120):  # the log and the file's free pages take the first spectra
        stream.play(0.5)
        if daemon.metric("alarm_active", alarm="storage_low", severity="critical"):
            break
    assert "Nothing can be stored" in http(daemon.url + "/readyz")[1], daemon.log
    ballast.unlink()
    wait_until(daemon.ready, what="the recovery")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if os.geteuid():
        sys.exit("Only root may mount the image.")
    rng = random.Random(options.seed)
    with ExitStack() as stack:
        enter = stack.enter_context
        folder = Path(enter(tempfile.TemporaryDirectory()))
        save_model(wide_model(), folder / "model.json")
        disk, broker = enter(Disk(folder)), enter(Mosquitto(folder))
        client = enter(Client(broker.port, "nirstream/belt/result"))
        lines, env = {"belt": {"model": "model.json"}}, {"NUMBA_CACHE_DIR": f"{disk.path}/cache"}
        daemon = Daemon(folder, broker.port, lines, env, state_dir=disk.path / "state")
        daemon.state_dir = disk.path / "state"
        stream, real, fills = Stream(client), 0, 0
        enter(daemon)
        for cut in range(options.cuts):
            if cut % 10 == 5:
                outlast_full_disk(disk, daemon, stream)
                fills += 1
            stream.play(rng.uniform(0.5, 4))
            daemon.stop(signal.SIGKILL)
            real += disk.cut_power()
            daemon.start()

        def read():
            return len({result["seq"] for result in client.on("nirstream/belt/result")})

        wait_until(lambda: read() == stream.spectra, 120, "every result")
        [(distinct,)] = query(daemon, "SELECT count(DISTINCT seq) FROM results")
        [(labs,)] = query(daemon, "SELECT count(*) FROM lab_values")
        [(integrity,)] = query(daemon, "PRAGMA integrity_check(1)")
        lost, doubled = stream.spectra - distinct, stored(daemon) - distinct
        sent_labs = stream.spectra // LAB_EVERY
        print(
            f"{options.cuts} power cuts ({real} lost an unsynced file) and {fills} full disks.\n"
            f"{stream.spectra:,} spectra: {lost} lost, {doubled} counted twice. "
            f"{labs:,} of {sent_labs:,} lab values stored. Integrity check: {integrity}."
        )
        sys.exit(bool(lost or doubled or labs != sent_labs or integrity != "ok" or not real))


if __name__ == "__main__":
    main()
