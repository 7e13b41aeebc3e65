"""The operator's page in Chromium, against the real daemon and broker."""

import json
import signal
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import Daemon, Mosquitto, http, need, wait_until
from nirstream.formats.model_file import save_model

MARKUP = "<img src=x onerror=alert(1)>"
LINES = ["idle", "healthy", "doubted", "alarmed", "sampled", "typo", "guarded", "frozen", "mixed"]
LINES += [f"spare{i}" for i in range(20 - len(LINES))]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    program = need("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def plant(browser, tmp_path_factory):
    """One daemon with 20 lines. Each test has a line of its own."""
    folder = tmp_path_factory.mktemp("plant")
    save_model(plain_model(), folder / "one.json")
    save_model(plain_model(1.0, names=("fat", "protein")), folder / "two.json")
    limits = {"fat": {"low": 15, "high": 30}}
    lines = {name: {"model": "one.json", "analytes": limits} for name in LINES}
    products = {"beef": {"model": "one.json"}, "pork": {"model": "two.json"}}
    lines["mixed"] = {"products": products, "changeover_s": 0}
    with (
        Mosquitto(folder) as broker,
        Daemon(folder, broker.port, lines) as daemon,
        Client(broker.port) as client,
    ):

        def counts(line):
            return next(each["counts"] for each in daemon.status()["lines"] if each["name"] == line)

        def scan(line, value=20.0, outlier=False, **fields):
            content = {"time": time.time(), "values": plain_spectrum(value, outlier=outlier)}
            before = counts(line)
            client.send(f"nirstream/{line}/spectrum", content | fields)
            wait_until(lambda: counts(line) != before)

        def pair(line, sample_id, prediction, lab):
            scan(line, prediction, sample_id=sample_id)
            daemon.post(f"/api/lines/{line}/lab", {"sample_id": sample_id, "values": {"fat": lab}})

        def rows(what, line):
            return [row for row in daemon.export(what) if row["line"] == line]

        token = (daemon.state_dir / "token").read_text().strip()
        yield SimpleNamespace(daemon=daemon, scan=scan, pair=pair, rows=rows, token=token)
    assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def page(browser, plant):
    """A tablet. No test may cause a script error, a breach of policy, or an outside request."""
    with browser.new_context(
        base_url=plant.daemon.url,
        viewport={"width": 820, "height": 1180},
        has_touch=True,
        timezone_id="Europe/Berlin",
    ) as context:
        page, faults, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert not faults
    assert all(url.startswith(plant.daemon.url) for url in requests)


def send_lab(page, sample_id, fat, taken=""):
    page.get_by_label("Sample id", exact=True).fill(sample_id)
    page.get_by_label("fat (%)").fill(fat)
    page.get_by_label("Taken at").fill(taken)
    page.get_by_role("button", name="Send lab values").tap()
    return page.locator("#values .outcome")


def test_twenty_lines_fit_a_tablet_and_an_idle_one_shows_no_number(page):
    page.goto("/")
    expect(page.locator(".tile")).to_have_count(20)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_role("link", name="idle").tap()
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator(".verdict")).to_contain_text("No value")
    expect(page.locator(".figure")).not_to_contain_text("0")
    expect(page.locator("#trend")).to_contain_text("No predictions in this time.")
    expect(page.locator("#spectrum")).to_contain_text("No current spectrum")
    expect(page.locator("#control")).to_contain_text("No lab value has paired")


def test_a_healthy_line_shows_its_value_and_four_charts(page, plant):
    for i, value in enumerate([18, 20, 22, 24, 22.44]):
        plant.pair("healthy", f"S{i}", value, value + 0.5)
    plant.scan("healthy", 22.44)  # the fifth pair makes only later results good
    page.goto("/#line=healthy")
    expect(page.locator(".figure")).to_have_text("22.4 % ± 2.0")
    expect(page.locator(".verdict")).to_contain_text("Trust it")
    expect(page.locator("#agreement")).to_contain_text("RMSE 0.5")
    expect(page.locator("canvas:visible")).to_have_count(4)

    page.get_by_role("radio", name="8 h").tap()
    expect(page.locator("#trend")).to_contain_text("Mean, without outliers")


def test_one_odd_spectrum_makes_the_value_doubtful_before_any_alarm(page, plant):
    plant.scan("doubted", outlier=True)
    page.goto("/#line=doubted")
    expect(page.locator(".verdict")).to_contain_text("The spectrum is an outlier")
    plant.scan("doubted", 45)
    expect(page.locator(".verdict")).to_contain_text("outside the calibrated range")
    expect(page.locator(".verdict")).to_contain_text("Doubtful")


def test_an_alarm_is_acknowledged_and_shelved_under_the_operators_name(page, plant):
    for i in range(3):
        plant.pair("alarmed", f"S{i}", 20, 23)
    page.goto(f"/#token={plant.token}&line=alarmed")
    alarm = page.locator(".alarm")
    expect(alarm).to_contain_text("Clean the window")
    assert page.url == f"{plant.daemon.url}/#line=alarmed"

    page.get_by_label("Your name").fill("Night shift")
    alarm.get_by_role("button", name="Acknowledge").tap()
    expect(alarm).to_contain_text("Acknowledged")
    alarm.get_by_role("button", name="Shelve").tap()
    page.get_by_label("Reason").fill("cleaning at six")
    page.get_by_role("dialog").get_by_role("button", name="Shelve").tap()
    expect(alarm).to_contain_text("Shelved until")
    expect(page.locator(".verdict")).to_contain_text("Doubtful")
    alarm.get_by_role("button", name="Unshelve").tap()
    expect(alarm).to_contain_text("New")

    events = [(row["change"], row["by"], row["why"]) for row in plant.rows("alarms", "alarmed")]
    assert events[1:3] == [
        ("acknowledged", "Night shift", ""),
        ("shelved", "Night shift", "cleaning at six"),
    ]


def test_a_sample_pairs_although_the_tablets_clock_is_wrong(page, plant):
    plant.scan("sampled", 22)
    page.clock.set_system_time(time.time() - 3 * 86400)
    page.goto(f"/#token={plant.token}&line=sampled")
    page.get_by_label("New sample's id").fill("A7")
    page.get_by_role("button", name="Sample taken").tap()
    expect(page.locator("#awaited option")).to_have_attribute("value", "A7")

    expect(send_lab(page, "A7", "2x")).to_contain_text("2x is not a number")
    expect(send_lab(page, "A7", "1,234")).to_contain_text("Write 1.234 or 1234")
    expect(send_lab(page, "A7", "22", "2026-10-25T02:30")).to_contain_text("The clocks changed")
    expect(send_lab(page, "A7", "22,5")).to_have_text("fat 22.5 paired with the prediction 22.")
    expect(page.locator("#awaited option")).to_have_count(0)
    expect(page.locator("#stale")).to_be_hidden()

    send_lab(page, "B1", "21", "2026-07-01T14:00")
    expect(page.locator("#open li")).to_contain_text("No scored spectrum has its id")
    detail = json.loads(http(f"{plant.daemon.url}/api/lines/sampled/detail?analyte=fat")[1])
    assert [value["sampled_at"] for value in detail["open_values"]] == [1_782_907_200]  # 12:00 UTC


def test_held_values_are_withdrawn_corrected_or_confirmed_and_their_ids_stay_text(page, plant):
    plant.pair("typo", MARKUP, 22, 225)
    plant.scan("typo", 22, sample_id="next")
    plant.scan("typo", 22, sample_id=MARKUP)
    page.goto(f"/#token={plant.token}&line=typo")
    held = page.locator("#open li")
    expect(held).to_contain_text(f"Sample {MARKUP}")
    expect(page.locator(".alarm")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    held.get_by_role("button", name="Withdraw").tap()
    expect(held).to_have_count(0)

    expect(send_lab(page, "next", "215")).to_contain_text("held as a likely typing error")
    held.get_by_role("button", name="Correct").tap()
    page.get_by_label("Right value").fill("21,5")
    page.get_by_label("Right value").press("Enter")
    expect(page.locator("#open .outcome")).to_contain_text("fat 21.5 paired")
    expect(held).to_have_count(0)

    expect(send_lab(page, "next", "226")).to_contain_text("held as a likely typing error")
    held.get_by_role("button", name="Confirm").tap()
    expect(page.locator("#open .outcome")).to_have_text("Confirmed fat 226.")
    expect(held).to_have_count(0)


def test_a_change_asks_for_the_token_until_it_is_right_and_then_never_again(page, plant):
    page.goto("/#line=guarded")
    switch, dialog = page.get_by_role("switch"), page.get_by_role("dialog")
    switch.tap()
    dialog.get_by_role("button", name="Cancel").tap()
    expect(page.locator("#alarms .outcome")).to_contain_text("Not done")

    switch.tap()
    dialog.get_by_label("Token").fill("wrong")
    dialog.get_by_role("button", name="Continue").tap()
    expect(dialog).to_contain_text("That token was refused")
    expect(switch).not_to_be_checked()
    dialog.get_by_label("Token").fill(f" {plant.token} ")
    dialog.get_by_role("button", name="Continue").tap()
    expect(switch).to_be_checked()
    expect(page.locator(".verdict")).to_contain_text("Do not use")

    page.reload()
    expect(switch).to_be_checked()
    switch.tap()
    expect(switch).not_to_be_checked()


def test_the_charts_follow_the_product_until_another_is_picked(page, plant):
    plant.scan("mixed", 20, product="beef")
    page.goto("/#line=mixed")
    expect(page.locator(".value")).to_have_text(["20.0"])
    plant.scan("mixed", 25, product="pork")
    expect(page.locator(".value")).to_have_text(["26.0", "26.0"])
    expect(page.get_by_label("Product and analyte")).to_have_value("pork · fat")

    page.get_by_label("Product and analyte").select_option("beef · fat")
    expect(page.locator("#spectrum")).to_contain_text("No current spectrum")


def test_a_daemon_that_hangs_takes_the_number_off_the_page(page, plant):
    plant.scan("frozen", 27)
    page.goto("/#line=frozen")
    expect(page.locator(".value")).to_have_text("27.0")
    plant.daemon.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("this page is not live")
        expect(page.locator(".verdict")).to_contain_text("Unknown")
        expect(page.locator(".tile")).not_to_contain_text("27")
    finally:
        plant.daemon.process.send_signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".value")).to_have_text("27.0")


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("nowhere/trend?analyte=fat", 404, "no such line"),
        ("idle/trend?analyte=salt", 400, "no analyte 'salt'"),
        ("idle/trend?analyte=fat&span_s=999999999", 400, "span_s"),
        ("mixed/detail?analyte=fat", 400, "no product is named"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(plant, path, status, cause):
    answer = http(f"{plant.daemon.url}/api/lines/{path}")
    assert answer[0] == status
    assert cause in answer[1]
