"""The operator's page in Chromium, against the real daemon and broker."""

import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.past import BELT, live_through_a_week
from harness.programs import Daemon, Mosquitto, need, wait_until
from nirstream.formats.model_file import save_model

PLAIN = ["idle", "healthy", "doubted", "alarmed", "sampled", "typo", "guarded", "frozen", "slow"]
PLAIN += ["tapped", "shared", "asked", "shadowed", "checked", "unsure"]

NO_SETTLING = """const style = new CSSStyleSheet();
style.replaceSync("button { pointer-events: auto !important }");
document.adoptedStyleSheets = [style];"""

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    program = need("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def plant(browser, tmp_path_factory):
    """One daemon with 21 lines. Each test has a line of its own, and `belt` has a past."""
    folder = tmp_path_factory.mktemp("plant")
    save_model(plain_model(), folder / "one.json")
    save_model(plain_model(1.0, names=("fat", "protein")), folder / "two.json")
    limits = {"fat": {"low": 15, "high": 30}}
    products = {"beef": {"model": "one.json"}, "pork": {"model": "two.json"}}
    lines = {name: {"model": "one.json", "analytes": limits} for name in PLAIN} | {
        "mixed": {"products": products, "changeover_s": 0},
        "belt": BELT | {"products": products},
        "pair": {"model": "two.json", "analytes": {"protein": {"indicative": True}}},
        "lean": {
            "model": "one.json",
            "analytes": limits,
            "alarms": {"out_of_spec": {"delay_s": 0}},
        },
        "counts": {"model": "one.json", "quantity": "counts"},
        "new": {"collect": ["fat"]},
    }
    lines = {name: {"no_spectra_s": 600} | line for name, line in lines.items()}
    week = live_through_a_week(folder / "state", time.time())
    with (
        Mosquitto(folder) as broker,
        Daemon(folder, broker.port, lines) as daemon,
        Client(broker.port) as client,
    ):

        def send(line, **content):
            def counts():
                return next(each for each in daemon.status()["lines"] if each["name"] == line)[
                    "counts"
                ]

            before = counts()
            client.send(f"nirstream/{line}/spectrum", {"time": time.time()} | content)
            wait_until(lambda: counts() != before)

        def scan(line, value=20.0, outlier=False, **fields):
            send(line, **{"values": plain_spectrum(value, outlier=outlier)} | fields)

        def pair(line, sample_id, prediction, lab):
            scan(line, prediction, sample_id=sample_id)
            daemon.post(f"/api/lines/{line}/lab", {"sample_id": sample_id, "values": {"fat": lab}})

        def rows(what, line):
            return [row for row in daemon.export(what) if row["line"] == line]

        token = (daemon.state_dir / "token").read_text().strip()
        yield SimpleNamespace(
            daemon=daemon, scan=scan, pair=pair, rows=rows, token=token, week=week
        )
    assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def tablet(browser, plant):
    """Opens a line on a tablet that is `known`, with a token and a name, or new.

    Only with `settling` do its buttons rest between taps, which takes time.
    No test may cause a script error, a breach of policy, or an outside request.
    """
    faults, requests = [], []

    def open_page(line="", *, known=True, settling=False):
        kept = [{"name": "token", "value": plant.token}, {"name": "name", "value": "Night shift"}]
        context = browser.new_context(
            viewport={"width": 1024, "height": 768},
            has_touch=True,
            timezone_id="Europe/Berlin",
            storage_state={"origins": [{"origin": plant.daemon.url, "localStorage": kept}]}
            if known
            else None,
        )
        page = contexts.enter_context(context).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda request: requests.append(request.url))
        if not settling:
            page.add_init_script(NO_SETTLING)
        page.goto(f"{plant.daemon.url}/#line={line}")
        return page

    with ExitStack() as contexts:
        yield open_page
    assert not faults
    assert all(url.startswith(plant.daemon.url) for url in requests)
