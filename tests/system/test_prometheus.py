"""Two daemons, one broker, Prometheus and Alertmanager, all on the shipped files.

The tests share one plant, and follow its night in order: a drift, and then a daemon that stops.
"""

import json
import re
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import Daemon, http, need, wait_until
from harness.shipped import DEPLOY, Alertmanager, Prometheus, ShippedBroker, Webhook, login
from nirstream.formats.model_file import save_model

pytestmark = pytest.mark.xdist_group("prometheus")

LINES = "belt1", "belt2", "belt3"

# What Grafana puts in their place. The line's only product has no name.
VARIABLES = {
    "$job": "nirstream",
    "$instance": ".*",
    "$product": ".*",
    "$analyte": "fat",
    "$__rate_interval": "1m",
    "$__interval": "2s",
}


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """The lab finds belt1's predictions 3 sigmas too low, and belt2's right.

    belt2 is also checked on a tile and has a shadow model, and belt3 is collecting.
    """
    folder = tmp_path_factory.mktemp("plant")
    save_model(plain_model(), model := folder / "plain.json")
    save_model(plain_model(intercept=3), better := folder / "better.json")
    product = {"model": model, "analytes": {"fat": {"low": 15, "high": 30}}}
    with ExitStack() as stack:
        start = stack.enter_context
        hook, broker = start(Webhook()), start(ShippedBroker(folder))
        mqtt = dict(zip(("username", "password"), login("nirstream"), strict=True))
        route = {"hook": {"url": f"json://127.0.0.1:{hook.server_port}/apprise"}}
        first = Daemon(
            folder / "1", broker.port, {"belt1": product}, mqtt=mqtt, notifications=route
        )
        lines = {"belt2": {"products": {"pork": product}}, "belt3": {"collect": ["fat"]}}
        second = Daemon(folder / "2", broker.port, lines, mqtt=mqtt)
        alertmanager = start(Alertmanager(folder, hook.server_port))
        prometheus = start(Prometheus(folder, [first.port, second.port], alertmanager.port))
        start(first)
        start(second)
        instrument = start(Client(broker.port, login=login("instrument")))
        lab = start(Client(broker.port, login=login("lab")))
        control = start(Client(broker.port, "nirstream/+/result", login=login("control")))
        second.cli("model", "shadow", better, "--line", "belt2")
        for _ in range(3):
            instrument.send(
                "nirstream/belt2/spectrum", {"standard": "tile", "values": plain_spectrum()}
            )
        for number in range(8):
            for line, error in zip(LINES, (3, 0, 0), strict=True):
                sample, fat = {"sample_id": f"S{number}"}, 20 + number
                spectrum = {"time": time.time(), "values": plain_spectrum(fat), "batch": "B1"}
                instrument.send(f"nirstream/{line}/spectrum", sample | spectrum)
                lab.send(f"nirstream/{line}/lab", sample | {"values": {"fat": fat + error}})
        wait_until(lambda: first.metric("rmse") and prometheus.query("nirstream_rmse"), 60)
        yield SimpleNamespace(**locals())
    assert "Traceback" not in first.log + second.log


def announced(plant, status, **labels):
    """The alerts with these labels that Alertmanager has sent to whoever is on call."""
    return [
        alert
        for message in plant.hook.on("/on-call")
        for alert in message["alerts"]
        if alert["status"] == status and labels.items() <= alert["labels"].items()
    ]


def fill(query, line="belt1"):
    return re.sub(r"\$\w+", lambda name: (VARIABLES | {"$line": line})[name[0]], query)


def alarm_table(plant, job="nirstream"):
    """The dashboard's rows, as a daemon's port and an alarm."""
    panels = json.loads((DEPLOY / "grafana/dashboards/plant.json").read_text())["panels"]
    (target,) = next(panel["targets"] for panel in panels if panel["title"] == "Alarms")
    rows = [r["metric"] for r in plant.prometheus.query(fill(target["expr"].replace("$job", job)))]
    return {(int(row.get("instance", ":0").split(":")[1]), row["alarm"]) for row in rows}


def test_two_daemons_share_the_broker_and_prometheus_without_a_clash(plant):
    wait_until(lambda: len(plant.control.received) >= 27)
    assert [len(plant.control.on(f"nirstream/belt{n}/result")) for n in (1, 2, 3)] == [8, 11, 8]
    clients = re.findall(r" as (nirstream\S+) ", plant.broker.log)
    assert len(clients) == len(set(clients)) == 5

    def owners():
        series = plant.prometheus.query('nirstream_spectra_total{status="ok"} == 8')
        return {found["metric"]["line"]: found["metric"]["instance"] for found in series}

    expected = {"belt1": f"127.0.0.1:{plant.first.port}", "belt2": f"127.0.0.1:{plant.second.port}"}
    wait_until(lambda: owners() == expected)


def test_drift_reaches_the_webhook_by_both_routes(plant):
    alert = wait_until(lambda: announced(plant, "firing", alarm="residual_drift"))[0]
    assert alert["annotations"]["summary"] == "belt1 fat: residual_drift"
    wait_until(lambda: any("residual_drift" in m["message"] for m in plant.hook.on("/apprise")))
    assert not announced(plant, "firing", line="belt2")


def test_the_check_the_shadow_and_the_collected_samples_have_their_figures(plant):
    metric = plant.second.metric
    wait_until(lambda: metric("shadow_pairs") == metric("collected_samples") == 8)
    assert (metric("collected_low"), metric("collected_high")) == (20, 27)
    assert metric("model_info", line="belt3") is None
    biases = [metric("shadow_bias", role=role) for role in ("candidate", "active")]
    assert (biases, metric("shadow_verdict")) == (pytest.approx([-3, 0], abs=1e-4), 3)
    assert (metric("check_outcome"), metric("check_move")) == (0, 0)
    assert (
        metric("check_limit") == plant.second.status()["lines"][0]["checks"][0]["moves"][0]["limit"]
    )


def test_promtool_finds_nothing_wrong_with_the_metrics(plant):
    metrics = http(plant.second.url + "/metrics")[1]
    assert "nirstream_rmse{" in metrics
    command = [need("promtool", "prometheus"), "check", "metrics"]
    done = subprocess.run(command, input=metrics, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_every_metric_in_the_rules_exists(plant):
    (group,) = yaml.safe_load((DEPLOY / "prometheus/nirstream.rules.yml").read_text())["groups"]
    expressions = " ".join(rule["expr"] for rule in group["rules"])
    selectors = re.findall(r"\b(?:nirstream|process)_\w+(?:\{.*?\})?", expressions)
    assert len(selectors) >= len(group["rules"])
    assert [selector for selector in selectors if not plant.prometheus.query(selector)] == []


def test_every_dashboard_query_returns_data_with_the_labels_that_it_shows(plant):
    def answers(query, labels, line):
        now = time.time()
        span = {"start": now - 60, "end": now, "step": 1}
        data = plant.prometheus.get("/api/v1/query_range", query=fill(query, line), **span)["data"]
        return any(set(labels) - {"product"} <= found["metric"].keys() for found in data["result"])

    queries = []
    for path in (DEPLOY / "grafana/dashboards").glob("*.json"):
        board = json.loads(path.read_text())
        targets = [target for panel in board["panels"] for target in panel.get("targets", [])]
        for target in targets + board["annotations"].get("list", []):
            shown = target.get("legendFormat") or target.get("titleFormat", "")
            queries.append((target["expr"], re.findall(r"{{(\w+)}}", shown)))
        for variable in board["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            queries.append((series, [label]))
    assert len(queries) > 40

    plant.first.cli("model", "activate", plant.better)
    activated = f'nirstream_model_info{{model="{plain_model(intercept=3).id}"}}'
    wait_until(lambda: plant.prometheus.query(activated))
    plant.first.cli("model", "rollback")
    for query, labels in queries:
        wait_until(lambda q=(query, labels): any(answers(*q, line) for line in LINES), what=query)


def test_the_alarm_table_tells_no_alarm_from_no_daemon(plant):
    rows = {(plant.first.port, "residual_drift"), (plant.second.port, "None")}
    wait_until(lambda: rows <= alarm_table(plant))
    assert (plant.first.port, "None") not in alarm_table(plant)
    assert alarm_table(plant, "other") == {(0, "UNKNOWN: Prometheus scrapes no daemon")}


def test_stopped_daemon_raises_its_own_alert_and_its_drift_is_not_called_resolved(plant):
    def drift():
        alerts = plant.alertmanager.alerts()
        return [
            a["status"]["state"] for a in alerts if a["labels"].get("alarm") == "residual_drift"
        ]

    wait_until(lambda: plant.prometheus.query('nirstream_alarm_active{alarm="residual_drift"} > 0'))
    wait_until(lambda: drift() == ["active"])
    plant.first.stop()
    instance = f"127.0.0.1:{plant.first.port}"
    plant.hook.posts.clear()
    wait_until(lambda: announced(plant, "firing", alertname="NirstreamDown", instance=instance))
    wait_until(lambda: drift() == ["suppressed"])
    assert not plant.prometheus.query('nirstream_alarm_active{line="belt1"}')
    assert plant.prometheus.query('ALERTS{alarm="residual_drift"}')
    down = (plant.first.port, "UNKNOWN: the daemon is down")
    assert alarm_table(plant) == {down, (plant.second.port, "None")}
    assert plant.second.ready()
