"""What a person does on the page happens once, under their name, and with the answer in view."""

import json
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.models import plain_spectrum
from harness.programs import http

pytestmark = pytest.mark.xdist_group("page")

MARKUP = "<img src=x onerror=alert(1)>"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def send_lab(page, sample_id, fat, taken=""):
    page.get_by_label("Sample id", exact=True).fill(sample_id)
    page.locator("#values").get_by_label("fat (%)").fill(fat)
    page.get_by_label("Taken at").fill(taken)
    button(page, "Send lab values").tap()
    return page.locator("#answer")


def double_tap(page, target):
    """The second tap comes after the answer to the first, and lands on whatever is there."""
    target.tap(trial=True)
    box = target.bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    with page.expect_response("**/commands"):
        page.touchscreen.tap(*spot)
    page.wait_for_timeout(150)
    page.touchscreen.tap(*spot)


def detail(plant, line):
    return json.loads(http(f"{plant.daemon.url}/api/lines/{line}/detail?analyte=fat")[1])


def test_an_alarm_is_acknowledged_and_shelved_under_the_operators_name(tablet, plant):
    for i in range(3):
        plant.pair("alarmed", f"S{i}", 20, 23)
    page = tablet(f"alarmed&token={plant.token}", known=False)
    alarm, dialog = page.locator(".alarm"), page.get_by_role("dialog")
    expect(alarm).to_contain_text("Clean the window")
    assert page.url == f"{plant.daemon.url}/#line=alarmed"

    button(alarm, "Acknowledge").tap()
    expect(dialog.get_by_label("Token")).to_be_hidden()
    dialog.get_by_label("Name").fill("Day shift")
    dialog.get_by_label("Name").press("Enter")
    expect(alarm).to_contain_text("Acknowledged")
    button(alarm, "Shelve").tap()
    dialog.get_by_label("Reason").fill("cleaning at six")
    dialog.get_by_label("Reason").press("Enter")
    expect(alarm).to_contain_text("Shelved until")
    expect(page.locator("#answer")).to_contain_text('"Drift against the lab" is shelved')
    expect(page.locator(".verdict")).to_contain_text("Doubtful")
    button(alarm, "Unshelve").tap()
    expect(alarm).to_contain_text("New")

    events = [(row["change"], row["by"], row["why"]) for row in plant.rows("alarms", "alarmed")]
    assert events[1:3] == [
        ("acknowledged", "Day shift", ""),
        ("shelved", "Day shift", "cleaning at six"),
    ]


def test_a_sample_has_the_time_of_the_tap_however_long_the_token_takes(tablet, plant):
    page = tablet("guarded", known=False)
    page.clock.set_system_time(time.time() - 3 * 86400)
    page.reload()
    dialog = page.get_by_role("dialog")
    expect(page.locator(".tile")).to_be_visible()
    tapped = time.time()
    button(page, "Sample taken").tap()
    page.wait_for_timeout(1500)  # looking for the token
    button(dialog, "Cancel").tap()
    expect(page.locator("#answer")).to_contain_text("Not done")

    page.get_by_role("button", name="Send the sample of").tap()
    dialog.get_by_label("Name").fill("Night shift")
    dialog.get_by_label("Token").fill("wrong")
    button(dialog, "Continue").tap()
    expect(dialog).to_contain_text("That token was refused")
    dialog.get_by_label("Token").fill(f" {plant.token} ")
    button(dialog, "Continue").tap()
    expect(page.locator("#sample")).to_contain_text("Last taken")
    [(_, marked)] = detail(plant, "guarded")["awaited_samples"]
    assert abs(marked - tapped) < (time.time() - tapped) / 3

    page.reload()
    page.get_by_role("switch").tap()
    expect(page.get_by_role("switch")).to_be_checked()


def test_a_double_tap_is_one_action(tablet, plant):
    for name in "AB":
        plant.pair("tapped", name, 22, 225)
    page = tablet("tapped", settling=True)
    double_tap(page, page.get_by_role("switch"))
    double_tap(page, button(page, "Sample taken"))
    double_tap(page, button(page, "Withdraw").first)
    button(page, "Undo").tap()
    expect(page.locator("#open li")).to_have_count(2)
    assert plant.daemon.log.count("tapped: Now maintenance") == 1
    assert len(detail(plant, "tapped")["awaited_samples"]) == 1
    assert plant.daemon.log.count("tapped: Sample") == 1
    assert len(re.findall("tapped: .* was withdrawn", plant.daemon.log)) == 1


def test_a_typed_time_is_checked_and_does_not_silently_replace_a_marked_one(tablet, plant):
    plant.scan("sampled", 22)
    page = tablet("sampled")
    page.get_by_label("New sample's id").fill("A7")
    button(page, "Sample taken").tap()
    expect(page.locator("#awaited option")).to_have_attribute("value", "A7")

    expect(send_lab(page, "A7", "1,234")).to_contain_text("Write 1.234 or 1234")
    expect(send_lab(page, "A7", "22", "0027-01-02T10:00")).to_contain_text("Check the year")
    expect(send_lab(page, "A7", "22", "2026-03-29T02:30")).to_contain_text("skipped that time")
    answer = send_lab(
        page, "A7", "22,5", time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - 7200))
    )
    page.get_by_role("button", name="As marked").tap()
    expect(answer).to_contain_text("fat 22.5 paired with the prediction 22.")
    expect(answer).to_be_in_viewport(ratio=1)
    expect(page.locator("#awaited option")).to_have_count(0)


def test_what_is_typed_during_a_slow_save_stays_and_the_answer_expires(tablet, plant):
    plant.scan("slow", 22, sample_id="A")
    page, held = tablet("slow"), []
    page.clock.install()
    page.route("**/commands", lambda route: held.append(route))
    with page.expect_request("**/commands"):
        answer = send_lab(page, "A", "22")
    page.get_by_label("Sample id", exact=True).fill("B")
    held[0].continue_()
    expect(answer).to_contain_text("paired")
    expect(page.locator("#values").get_by_label("fat (%)")).to_have_value("")
    expect(page.get_by_label("Sample id", exact=True)).to_have_value("B")
    page.clock.fast_forward(15_000)
    expect(answer).to_be_hidden()


def test_held_values_are_corrected_or_confirmed_and_their_ids_stay_text(tablet, plant):
    plant.pair("typo", MARKUP, 22, 225)
    page = tablet("typo", known=False)
    held, form = page.locator("#open li"), page.locator("#ask-correction")
    expect(held).to_contain_text(f"Sample {MARKUP}")
    expect(page.locator(".alarm")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)

    button(held, "Correct").tap()
    form.get_by_label("fat").fill("21,5")
    form.get_by_label("fat").press("Enter")
    page.keyboard.press("Escape")  # the question for the name and token
    expect(form).to_contain_text("Not done")
    expect(form.get_by_label("fat")).to_have_value("21,5")
    form.get_by_label("fat").press("Enter")
    page.get_by_label("Name", exact=True).fill("Lab")
    page.get_by_label("Token").fill(plant.token)
    page.get_by_label("Token").press("Enter")
    expect(page.locator("#answer")).to_contain_text("fat 21.5 paired")
    expect(held).to_have_count(0)

    plant.pair("typo", "next", 22, 226)
    button(held, "Confirm").tap()
    expect(page.locator("#answer")).to_contain_text("Confirmed fat 226.")


def test_a_value_that_could_be_of_two_samples_is_a_question_which_a_time_settles(tablet, plant):
    plant.scan("unsure", 22)
    now = time.time()
    for taken in now - 7200, now:
        mark = {"command": "sample", "sample_id": "7", "time": taken}
        plant.daemon.post("/api/lines/unsure/commands", mark)
    page = tablet("unsure")
    send_lab(page, "7", "22,5")
    expect(page.locator("#open .severity")).to_have_text("question")
    button(page, "Correct").tap()
    local = datetime.fromtimestamp(now, ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
    page.get_by_label("Time (").fill(local.isoformat(timespec="seconds").removesuffix(":00"))
    button(page, "Save").tap()
    expect(page.locator("#answer")).to_contain_text("fat 22.5 paired with the prediction 22")


def test_of_two_browsers_that_settle_one_value_the_second_is_told(tablet, plant):
    plant.pair("shared", "S1", 22, 225)
    first, second = pages = tablet("shared"), tablet("shared")
    for page, value in zip(pages, ("22.5", "25.2"), strict=True):
        button(page, "Correct").tap()
        page.get_by_role("dialog").get_by_label("fat").fill(value)
    button(first, "Save").tap()
    expect(first.locator("#answer")).to_contain_text("fat 22.5 paired")
    button(second, "Save").tap()
    expect(second.get_by_role("dialog")).to_contain_text("has been set to 22.5 in the meantime")
    expect(second.locator("#open li")).to_have_count(0)
    assert [pair[3] for pair in detail(plant, "shared")["pairs"]] == [22.5]


def test_a_changed_white_is_accepted_after_a_question(tablet, plant):
    def scan(white):
        counts = white * 10 ** -np.array(plain_spectrum())
        plant.scan("counts", values=counts.tolist(), dark=[0] * 4, white=[white] * 4)

    scan(40_000)
    scan(20_000)
    page = tablet("counts")
    expect(page.locator(".verdict")).to_contain_text("Doubtful")
    button(page, "Accept the new white").tap()
    button(page, "Accept it").tap()
    expect(page.locator(".alarm")).to_contain_text("Back to normal")


def test_a_standard_is_checked_fails_and_gets_a_new_baseline(tablet, plant):
    def scan_tile(film):
        for i in range(3):
            plant.scan("checked", values=[0.8 + film + i * 1e-6, 0.8, 0.81, 0.82])

    plant.scan("checked")
    page = tablet("checked")
    button(page, "New standard").tap()
    page.get_by_label("Its name").fill("tile")
    page.get_by_label("Its name").press("Enter")
    expect(page.locator(".verdict")).to_contain_text("Do not use")
    scan_tile(0)
    button(page, "End the check").tap()
    button(page, "Start a check").tap()
    expect(button(page, "End the check")).to_be_visible()
    scan_tile(0.02)
    button(page, "End the check").tap()
    card = page.locator("#checks li")
    expect(card).to_contain_text(re.compile(r"Failed.*fat \+2\.0", re.S))
    expect(page.locator("#check-chart canvas")).to_be_visible()
    button(card, "More…").tap()
    button(page, "Make the latest check its baseline").tap()
    expect(card).to_contain_text("Baseline")
