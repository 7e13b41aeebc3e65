"""The dashboards as files. tests/system/test_prometheus.py runs their queries."""

import json
import re
import subprocess

import pytest
import yaml

from harness.programs import lacking, need
from harness.shipped import DEPLOY

GRAFANA = DEPLOY / "grafana"
BOARDS = {path.stem: json.loads(path.read_text()) for path in GRAFANA.glob("dashboards/*.json")}


# The SDK prefers a new format, and every Grafana reads the classic one.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2:DeprecationWarning")
def test_committed_dashboards_are_what_the_generator_writes():
    from deploy.grafana.generate import render

    committed = {path: path.read_text() for path in (DEPLOY / "grafana/dashboards").iterdir()}
    assert committed == render(), "run python -m deploy.grafana.generate"


def test_every_panel_is_described_and_lies_on_the_grid_without_overlap():
    for board in BOARDS.values():
        cells = []
        for panel in board["panels"]:
            x, y, w, h = map(panel["gridPos"].get, "xywh")
            assert x + w <= 24
            cells += [(x + right, y + down) for right in range(w) for down in range(h)]
            if panel["type"] != "row":
                assert panel["description"]
                assert panel["datasource"]["uid"] == "${datasource}"
        assert len(cells) == len(set(cells))


def test_the_provisioned_data_source_is_the_default_and_every_link_carries_it():
    provisioned = yaml.safe_load((GRAFANA / "provisioning/datasources/nirstream.yml").read_text())
    for board in BOARDS.values():
        current = board["templating"]["list"][0]["current"]
        assert current["value"] == provisioned["datasources"][0]["uid"]
        assert [link["includeVars"] for link in board["links"]] == [True]
    (link,) = BOARDS["plant"]["panels"][0]["fieldConfig"]["defaults"]["links"]
    assert "${datasource:queryparam}" in link["url"]


def test_no_timeline_is_split_into_pages():
    assert "perPage" not in json.dumps(BOARDS)


def test_the_dashboards_have_the_types_and_the_version_of_the_grafana_in_compose(tmp_path):
    node, modules = need("node", "nodejs"), GRAFANA / "node_modules"
    if not modules.exists():
        lacking("run npm install --prefix deploy/grafana --no-package-lock")
    (tmp_path / "node_modules").symlink_to(modules)

    def run(*arguments):
        return subprocess.run([node, *arguments], cwd=tmp_path, capture_output=True, text=True)

    image = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["grafana"]["image"]
    installed = json.loads((modules / "@grafana/schema/package.json").read_text())
    assert image == f"grafana/grafana:{installed['version']}"
    version = int(run("-p", "require('@grafana/schema').defaultDashboard.schemaVersion").stdout)
    assert {board["schemaVersion"] for board in BOARDS.values()} == {version}

    # The last two show that a wrong value and an unknown key are found.
    tiles = BOARDS["plant"]["panels"][0]
    mistakes = [tiles | {"options": tiles["options"] | {k: "x"}} for k in ("graphMode", "colour")]
    boards = [*BOARDS.values(), *(BOARDS["plant"] | {"panels": [each]} for each in mistakes)]
    types = (GRAFANA / "types.ts").read_text()
    lines = [f"check({json.dumps(board)});" for board in boards]
    (tmp_path / "boards.ts").write_text(types + "\n".join(lines))
    options = "--noEmit --strict --skipLibCheck --module preserve --target es2020 --lib es2020"
    output = run(modules / "typescript/bin/tsc", *options.split(), "boards.ts").stdout
    faulty = {int(n) - types.count("\n") for n in re.findall(r"boards.ts\((\d+),", output)}
    assert faulty == {len(boards) - 1, len(boards)}, output
