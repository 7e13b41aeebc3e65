"""A real systemd as PID 1 of private namespaces, with no network and a root that is thrown away."""

import os
import signal
import subprocess
from pathlib import Path

import psutil

from harness.programs import Program, need, wait_until

_NAMESPACES = ["--pid", "--mount", "--net", "--uts", "--ipc", "--cgroup"]
_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine(Program):
    """Needs root. The `shared` folders appear in it as /mnt/0, /mnt/1 and so on."""

    def __init__(self, folder, *shared):
        need("systemctl", "systemd")
        (folder / "root").mkdir()
        self._init = None
        self._cgroup = _own_cgroup() / f"nirstream-test-{os.getpid()}-{folder.name}"
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self._cgroup]
        boot = [Path(__file__).with_suffix(".sh"), folder / "root", *shared]
        # It ends with the tests, even if they are killed.
        unshare = ["setpriv", "--pdeathsig=KILL", "unshare", *_NAMESPACES, "--kill-child"]
        super().__init__([*join, *unshare, *boot], folder / "log")

    def launch(self):
        self._cgroup.mkdir()
        super().launch()

    def ready(self):
        """No command is run before the root has changed, so none can reach this computer's."""
        children = psutil.Process(self.process.pid).children()
        if not children or children[0].name() != "systemd":
            return False
        self._init = children[0].pid
        return self.run("systemctl is-active multi-user.target", check=False).returncode == 0

    def stop(self, number=signal.SIGKILL):
        super().stop(signal.SIGKILL)
        wait_until(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
        for path, _, _ in os.walk(self._cgroup, topdown=False):
            Path(path).rmdir()

    def run(self, script, *, check=True, stdin=""):
        """Runs bash as the machine's root. Its errors are part of `stdout`."""
        enter = ["nsenter", f"--target={self._init}", *_NAMESPACES, "--root", "--wd"]
        done = subprocess.run(
            [*enter, "bash", "-euc", script],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={"PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8"},
        )
        assert not (check and done.returncode), f"{script}\n{done.stdout}"
        return done

    def output(self, script):
        return self.run(script).stdout.strip()


def _own_cgroup():
    mounts = psutil.disk_partitions(all=True)
    root = next(mount.mountpoint for mount in mounts if mount.fstype == "cgroup2")
    return Path(root + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())
