"""The manual against the product: its commands, keys, metrics, alarms and links."""

import json
import re
import shlex
from pathlib import Path
from typing import get_args

import click
import msgspec
import pytest
import yaml
from pydantic import BaseModel

from nirstream.cli.main import command as program
from nirstream.config.loading import load_config
from nirstream.config.schema import Config
from nirstream.formats.payloads.result_encoder import ResultPayload
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.status import AlarmStatus
from nirstream.service.outputs.prometheus.names import METRICS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def section(page, heading):
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def first_column(text):
    cells = re.findall(r"^\| (`.*?) \|", text, re.M)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


@each_page
def test_every_command_and_option_that_is_shown_exists(page):
    text = page.read_text().replace("\\\n", " ")
    shown = re.findall(r"`(?:sudo )?nirstream ([a-z][^`]*)`", text)
    for block in [*blocks(text, "(?:sh|console)"), *re.findall(r"^    .*", text, re.M)]:
        shown += re.findall(r"^\W*(?:sudo )?nirstream ([a-z].*)", block, re.M)
    for line in shown:
        words, command = shlex.split(line.split(" | ")[0], comments=True), program
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        options = {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        assert {word for word in words if re.match("--?[a-z]", word)} <= options, line


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_every_configuration_that_is_shown_is_valid(tmp_path):
    shown = [
        b for page in PAGES for b in blocks(page.read_text(), "yaml") if "\nlines:" in "\n" + b
    ]
    assert shown
    for text in shown:
        (tmp_path / "shown.yaml").write_text(text)
        load_config(tmp_path / "shown.yaml")


def schema_keys(model):
    def sections(annotation):
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return [annotation]
        return [found for argument in get_args(annotation) for found in sections(argument)]

    inner = [schema_keys(s) for f in model.model_fields.values() for s in sections(f.annotation)]
    return set(model.model_fields).union(*inner)


def test_the_full_example_has_every_key():
    text = (ROOT / "config/full.yaml").read_text()
    assert schema_keys(Config) - set(re.findall(r"(\w+)[:`]", text)) == set()


def test_the_full_example_states_the_real_defaults():
    examples = {"model", "analytes", "quantity", "time_zone", "topics", "alarms", "empty_belt"}
    full, minimal = (load_config(ROOT / f"config/{name}.yaml") for name in ("full", "minimal"))
    stated, real = full.lines["belt1"], minimal.lines["belt1"]
    assert stated.model_dump(exclude=examples) == real.model_dump(exclude=examples)
    assert stated.topics == {kind: real.topic("belt1", kind) for kind in stated.topics}
    assert (stated.empty_belt.max_s, full.storage) == (real.empty_belt.max_s, minimal.storage)
    assert yaml.safe_load((ROOT / "config/full.yaml").read_text())["http"]["host"] == "127.0.0.1"


def test_the_metrics_page_lists_every_metric_with_its_help():
    text = (ROOT / "docs/reference/metrics.md").read_text()
    listed = dict(re.findall(r"^\| `nirstream_(\w+)` \|.*\| (.*) \|$", text, re.M))
    del listed["batch_seconds"]
    assert listed == {name: help.rstrip(".") for name, help in METRICS.items()}


def test_the_alarm_table_states_the_real_severities_and_delays():
    rows = re.findall(
        r"^\| `(\w+)` \| (\w+) \| (\w+) \|.*\| (\d+) \| (\d+) \|$",
        section("reference/alarms.md", "Alarms"),
        re.M,
    )
    assert rows == [
        (name, kind.severity, kind.health, f"{kind.delay_s:g}", f"{kind.clear_delay_s:g}")
        for name, kind in KINDS.items()
    ]


def test_the_payloads_have_the_fields_that_are_listed():
    results = section("reference/mqtt.md", "Results")
    assert first_column(results) == set(ResultPayload.__struct_fields__)
    assert msgspec.convert(json.loads(blocks(results, "json")[0]), ResultPayload).live
    assert first_column(section("reference/mqtt.md", "Alarms")) == {
        "line",
        *AlarmStatus.__struct_fields__,
    }
