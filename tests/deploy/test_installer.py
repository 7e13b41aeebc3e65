"""The installer and the unit under a real systemd, on a machine that is thrown away.

It takes minutes and needs root, so it runs only when NIRSTREAM_WHEELS names a folder made by
`pip wheel --wheel-dir FOLDER .` The upgrade from an earlier release also needs NIRSTREAM_EARLIER:
a clone of that release, with such a folder named `wheels` in it.
"""

import csv
import json
import os
import shutil
import zipfile
from itertools import count
from pathlib import Path

import pytest

from harness.machine import Machine
from harness.models import plain_model, plain_spectrum, tecator
from harness.programs import need, wait_until
from harness.shipped import DEPLOY
from nirstream.formats.model_file import save_model

WHEELS = os.environ.get("NIRSTREAM_WHEELS")
EARLIER = os.environ.get("NIRSTREAM_EARLIER")
pytestmark = [
    pytest.mark.skipif(not WHEELS, reason="NIRSTREAM_WHEELS is not set"),
    pytest.mark.timeout(900),
]

INSTALL = "/mnt/0/install.sh"
CONFIG = "/etc/nirstream/nirstream.yaml"
KEPT = "sha256sum /etc/nirstream/{*.yaml,credentials/*} /etc/mosquitto/nirstream.*"


class Plant(Machine):
    def show(self, key):
        return self.output(f"systemctl show nirstream --value --property {key}")

    def status(self):
        done = self.run("nirstream status --json", check=False)
        return {} if done.returncode else json.loads(done.stdout)

    def wait_ready(self):
        wait_until(lambda: self.status().get("ready"), 120)

    def journal(self):
        return self.output("journalctl --sync; journalctl --unit nirstream --output cat")

    def scan(self, name, **fields):
        self.run(
            "mosquitto_pub -h 127.0.0.1 -p 8883 --cafile /etc/mosquitto/nirstream.crt "
            "-q 1 -t nirstream/belt1/spectrum -s -u instrument "
            '-P "$(cat /etc/nirstream/credentials/mqtt_password_instrument)"',
            stdin=json.dumps({"id": name, "values": plain_spectrum(), **fields}),
        )

    def scored(self, name):
        return f"\n{name}," in self.output("nirstream export results")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installed by the manual's steps. Only the watchdog is changed, to bite sooner."""
    need("mosquitto_pub", "mosquitto-clients")
    files = tmp_path_factory.mktemp("files")
    save_model(plain_model(), files / "model.json")
    _spoil_daemon(Path(WHEELS), files / "spoilt")
    with Plant(tmp_path_factory.mktemp("machine"), DEPLOY, Path(WHEELS).absolute(), files) as plant:
        plant.run(f"""
            {INSTALL} --with-broker /mnt/1
            install -m 644 /mnt/2/model.json /etc/nirstream/models/belt1.json
            nirstream check --broker
            nirstream line maintenance off  # makes the database, as root
            mkdir /etc/systemd/system/nirstream.service.d
            printf '[Service]\\nWatchdogSec=4' >/etc/systemd/system/nirstream.service.d/test.conf
            systemctl daemon-reload
            systemctl enable --now nirstream || {{ journalctl --unit nirstream; exit 1; }}
            cp {CONFIG} /tmp/original.yaml
        """)
        yield plant


@pytest.fixture
def plant(installed):
    installed.run(f"""
        cat /tmp/original.yaml >{CONFIG}
        systemctl start mosquitto
        systemctl restart nirstream
    """)
    installed.wait_ready()
    return installed


def _spoil_daemon(wheels, target):
    """The same wheels, except that `nirstream run` ends at once."""
    shutil.copytree(wheels, target)
    (wheel,) = wheels.glob("nirstream-*.whl")
    with zipfile.ZipFile(wheel) as good, zipfile.ZipFile(target / wheel.name, "w") as bad:
        for name in good.namelist():
            spoilt = name == "nirstream/cli/run.py"
            bad.writestr(name, b"raise SystemExit(1)" if spoilt else good.read(name))


def test_service_scores_as_its_own_user_with_the_generated_password(plant):
    plant.scan("first")
    wait_until(lambda: plant.scored("first"))
    assert plant.output(f"stat -c %U /proc/{plant.show('MainPID')}") == "nirstream"
    assert plant.output("find /var/cache/nirstream -name '*.nbi'")
    wait_until(lambda: plant.show("StatusText") == "Scoring")


def test_other_users_can_read_no_secret_and_no_data(plant):
    places = "/etc/nirstream /etc/mosquitto/nirstream.* /var/lib/nirstream /run/credentials"
    found = plant.output(f"runuser -u nobody -- find {places} -type f -readable 2>/dev/null || :")
    assert found.split() == ["/etc/nirstream/models/belt1.json", "/etc/mosquitto/nirstream.crt"]


def test_only_the_port_with_tls_is_open_to_the_network(plant):
    rows = plant.output("awk '$4 == \"0A\" {print $2}' /proc/net/tcp*").split()
    loopback = "0100007F:"
    assert {int(row[-4:], 16) for row in rows if not row.startswith(loopback)} == {8883}


def test_reload_adds_a_line_and_a_bad_file_fails_without_harm(plant):
    pid = plant.show("MainPID")
    plant.run(f"echo '  belt2: {{model: models/belt1.json}}' >>{CONFIG}")
    plant.run("systemctl reload nirstream")
    wait_until(lambda: len(plant.status()["lines"]) == 2)

    plant.run(f"cp {CONFIG} /tmp/good.yaml; sed -i 's/port: 1883/port: 1884/' {CONFIG}")
    assert plant.run("systemctl reload nirstream", check=False).returncode

    plant.run(f"echo 'colour: red' >>{CONFIG}")
    assert plant.run("systemctl reload nirstream", check=False).returncode
    wait_until(lambda: plant.journal().count("reload refused") >= 2)
    plant.run(f"cat /tmp/good.yaml >{CONFIG}")
    assert "colour: unknown key" in plant.status()["reload_error"]
    assert (plant.show("ActiveState"), plant.show("MainPID")) == ("active", pid)


def test_killed_daemon_is_restarted_and_scores_what_came_meanwhile(plant):
    plant.run(f"kill -9 {plant.show('MainPID')}")
    plant.scan("meanwhile")
    wait_until(lambda: plant.scored("meanwhile"), 60)
    assert plant.show("NRestarts") == "1"


def test_watchdog_restarts_a_hung_daemon_and_logs_where_it_hung(plant):
    plant.run(f"kill -STOP {plant.show('MainPID')}")
    wait_until(lambda: plant.show("NRestarts") == "1", 120)
    plant.wait_ready()
    assert "Watchdog timeout" in plant.journal()
    assert "most recent call first" in plant.journal()


def test_watchdog_spares_a_daemon_that_starts_without_its_broker(plant):
    plant.run("systemctl stop mosquitto; systemctl restart nirstream")
    pid = plant.show("MainPID")
    # The alarm takes 10 s, which is more than twice the watchdog's patience.
    wait_until(lambda: "broker_down" in plant.output("nirstream alarm list"), 60)
    assert plant.show("MainPID") == pid
    assert "broker" in plant.show("StatusText")


def test_notification_url_reaches_the_daemon_as_a_credential(plant):
    plant.run(rf"""
        echo json://127.0.0.1:1/hush >/etc/nirstream/credentials/notification_url
        sed -i '/^# notifications:/,+2 s/^# //' {CONFIG}
        nirstream check
        systemctl restart nirstream
        systemctl reload nirstream
    """)
    assert 'route="shift"' in plant.output("curl -s 127.0.0.1:17800/metrics")


def test_control_systems_are_served_once_their_sections_are_uncommented(plant):
    need("mbpoll", "mbpoll")
    plant.run(f"""
        sed -i '/^# modbus:/,+8 s/^# //' {CONFIG}
        nirstream check
        systemctl restart nirstream
    """)
    plant.wait_ready()
    plant.scan("for the PLC")
    poll = "mbpoll -1 -a 1 -0 -r 10 -t 4:float -B 127.0.0.1"  # on port 502
    wait_until(lambda: plant.output(poll).split()[-1] == "20")
    read = """
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256 as policy
from asyncua.sync import Client
client = Client("opc.tcp://127.0.0.1:4840")
client.set_user("control")
client.set_password(open("/etc/nirstream/credentials/opcua_password").read().strip())
client.set_security(policy, "/var/lib/nirstream/opcua.pem", "/var/lib/nirstream/opcua.pem")
with client:
    print(client.get_node("ns=2;s=belt1/fat/value").read_value())
"""
    assert plant.run("/opt/nirstream/current/bin/python", stdin=read).stdout.split()[-1] == "20.0"


def test_backup_is_restored_by_the_manuals_steps(plant):
    plant.scan("before")
    wait_until(lambda: plant.scored("before"))
    plant.run("nirstream backup /tmp/backup.db")
    plant.scan("after")
    wait_until(lambda: plant.scored("after"))
    plant.run("""
        systemctl stop nirstream
        mv -T /var/lib/nirstream /var/lib/nirstream.old
        install -D -m 640 /tmp/backup.db /var/lib/nirstream/nirstream.db
        systemctl start nirstream
    """)
    plant.scan("restored")
    wait_until(lambda: plant.scored("restored"))
    assert plant.scored("before")
    assert not plant.scored("after")
    assert plant.output("stat -c '%U %a' /var/lib/nirstream") == "nirstream 750"


def test_upgrade_switches_the_service_and_keeps_settings_secrets_and_data(plant):
    plant.scan("old")
    plant.run(f"echo '# mine' | tee -a {CONFIG} /etc/mosquitto/nirstream.acl")
    kept, old = plant.output(KEPT), plant.output("readlink /opt/nirstream/current")
    plant.run(f"{INSTALL} --with-broker /mnt/1")
    new = plant.output("readlink /opt/nirstream/current")
    assert new != old
    assert new in plant.output(f"cat /proc/{plant.show('MainPID')}/cmdline")
    assert plant.output(KEPT) == kept
    plant.scan("new")
    wait_until(lambda: plant.scored("old") and plant.scored("new"))


def test_upgrade_keeps_edited_rights_and_names_those_that_they_lack(plant):
    acl = "/etc/mosquitto/nirstream.acl"
    plant.run(f"cp {acl} /tmp/acl; sed -i '/write.*batch/d' {acl}")
    kept = plant.output(KEPT)
    assert ":\ntopic write nirstream/+/batch\n" in plant.output(f"{INSTALL} /mnt/1")
    assert plant.output(KEPT) == kept
    plant.run(f"cat /tmp/acl >{acl}")


@pytest.mark.skipif(not EARLIER, reason="NIRSTREAM_EARLIER is not set")
def test_site_with_an_earlier_release_keeps_its_results_and_gets_the_new_topics(tmp_path):
    shared = DEPLOY, Path(WHEELS).absolute(), Path(EARLIER).absolute()
    with Plant(tmp_path, *shared) as plant:
        plant.run("""
            /mnt/2/deploy/install.sh --with-broker /mnt/2/wheels
            nirstream fit /mnt/2/nirstream/simulator/data/tecator.csv.gz --target fat \\
                -o /etc/nirstream/models/belt1.json
            systemctl enable --now nirstream
        """)
        plant.wait_ready()
        spectrum = tecator()[1].spectra[0].tolist()
        plant.scan("old", values=spectrum)
        wait_until(lambda: plant.scored("old"))

        plant.run(f"nirstream backup /var/backups; {INSTALL} /mnt/1")
        plant.wait_ready()
        plant.scan("new", values=spectrum, batch="B1")
        wait_until(lambda: plant.scored("new"))
        old, new = csv.DictReader(plant.output("nirstream export results").splitlines())
        assert float(old["fat"]) == pytest.approx(float(new["fat"]))

        plant.run(r"""
            systemd-run --unit plc mosquitto_sub -t nirstream/belt1/batch -C 1 -u control \
                -P "$(cat /etc/nirstream/credentials/mqtt_password_control)"
        """)
        names = (f"B{number}" for number in count(2))

        def heard_of_a_batch():
            plant.scan(name := next(names), values=spectrum, batch=name)
            return '"batch"' in plant.output("journalctl --unit plc --output cat")

        wait_until(heard_of_a_batch, 60)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("/mnt/2/spoilt", "the old one is back"),
        ("/mnt/1/nirstream-*.whl", "Nothing has changed"),  # without its dependencies
        ("/mnt/2", "holds no nirstream wheel"),
    ],
)
def test_failed_upgrade_leaves_the_old_release_running(plant, source, message):
    releases = "readlink /opt/nirstream/current; ls /opt/nirstream/releases"
    before = plant.output(releases)
    done = plant.run(f"PIP_NO_INDEX=1 {INSTALL} {source}", check=False)
    assert done.returncode
    assert message in done.stdout
    assert plant.output(releases) == before
    plant.wait_ready()


def test_demo_runs_from_the_installed_wheel_for_an_ordinary_user(installed):
    shown = installed.output("""
        install -d -o nobody /tmp/home
        runuser -u nobody -- env HOME=/tmp/home nirstream demo --duration 5
    """)
    assert " s  fat " in shown
