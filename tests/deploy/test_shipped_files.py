"""Each file in deploy/, judged by the tool of the program that reads it."""

import re
import subprocess

import pytest
import yaml

from harness.programs import need
from harness.shipped import DEPLOY
from nirstream.config.loading import load_config
from nirstream.monitor.alarms.kinds import KINDS

UNIT = DEPLOY / "systemd/nirstream.service"
ALERTMANAGER = DEPLOY / "alertmanager/alertmanager.yml"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def alerts():
    return read("prometheus/nirstream.rules.yml")["groups"][0]["rules"]


def test_unit_has_an_exposure_of_at_most_2():
    run(need("systemd-analyze", "systemd"), "security", "--offline=true", "--threshold=20", UNIT)


def test_systemd_understands_every_line_of_the_unit(tmp_path):
    """It only warns of an unknown key, so any output is a failure."""
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/nirstream/current/bin/nirstream", "/bin/true"))
    unit.chmod(0o644)
    assert run(need("systemd-analyze", "systemd"), "verify", unit) == ""


def test_installed_configuration_uses_the_units_folders_and_credentials(monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", "/secrets")
    config = load_config(DEPLOY / "systemd/nirstream.yaml")
    assert f"\nStateDirectory={config.state_dir.relative_to('/var/lib')}\n" in UNIT.read_text()
    assert (
        f"LoadCredential={config.mqtt.password_file.relative_to('/secrets')}:" in UNIT.read_text()
    )


def test_prometheus_accepts_its_configuration_and_the_rules_pass_their_tests():
    promtool = need("promtool", "prometheus")
    run(promtool, "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run(promtool, "test", "rules", DEPLOY / "prometheus/nirstream.rules.test.yml")


def test_every_rule_has_a_test_in_which_it_fires():
    tests = read("prometheus/nirstream.rules.test.yml")["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {c["alertname"] for c in checks if "exp_alerts" in c} == {a["alert"] for a in alerts()}


def test_runbook_has_a_section_for_every_alarm_and_alert_and_no_other():
    sections = re.findall("^## (.+)", (DEPLOY.parent / "docs/runbook.md").read_text(), re.M)
    own = [alert for alert in alerts() if alert["alert"] != "NirstreamAlarm"]
    assert sorted(sections) == sorted([*KINDS, *(alert["alert"] for alert in own)])
    for alert in own:
        assert alert["annotations"]["runbook"] == f"docs/runbook.md#{alert['alert'].lower()}"


@pytest.mark.parametrize(
    ("severity", "receiver"), [("critical", "on-call"), ("warning", "shift"), ("info", "shift")]
)
def test_alertmanager_wakes_someone_only_for_what_is_critical(severity, receiver):
    amtool = need("amtool", "prometheus-alertmanager")
    arguments = f"--config.file={ALERTMANAGER}", f"severity={severity}"
    assert run(amtool, "config", "routes", "test", *arguments).split()[0] == receiver


def test_inhibitions_name_alarms_that_exist():
    named = "|".join(re.findall(r'\balarm=~?"(.+?)"', ALERTMANAGER.read_text())).split("|")
    assert set(named) <= KINDS.keys()


def test_compose_mounts_files_that_exist_where_grafana_looks_for_them():
    services = read("compose.yaml")["services"]
    mounts = dict(v.split(":")[:2] for s in services.values() for v in s["volumes"] if v[0] == ".")
    assert all((DEPLOY / source).is_dir() for source in mounts)
    (provider,) = read("grafana/provisioning/dashboards/nirstream.yml")["providers"]
    assert mounts["./grafana/dashboards"] == provider["options"]["path"]
