"""The line `belt`, which has lived through harness/past.py."""

import pytest
from playwright.sync_api import expect

from harness.past import CLOCKS_BACK, HOUR, LAB_VALUES, NEW_MODEL, NEW_MODEL_AT

pytestmark = pytest.mark.xdist_group("page")


def trend_after(page, action, query):
    with page.expect_response(lambda r: "/trend?" in r.url and query in r.url) as answer:
        action()
    return answer.value.json()


def test_a_week_shows_its_doubts_changes_outages_and_every_lab_value(tablet, plant):
    page = tablet("belt")
    week = trend_after(page, page.get_by_role("radio", name="7 days").tap, "604800")

    def hour(time):
        return round((time - plant.week) / HOUR)

    marks = [(product or kind, hour(a), hour(b)) for a, b, kind, product in week["stretches"]]
    assert [mark for mark in marks if 0 < mark[1] < 167] == [
        ("pork", 50, 52),
        ("maintenance", 80, 81),
        ("silent", 110, 111),
    ]
    assert [hour(time) for time, value, *_ in week["points"] if value is None] == [51, 80, 110]
    assert min(hour(time) for time, _, doubtful, *_ in week["points"] if doubtful) == 20
    assert [(hour(time), id) for time, id in week["models"]] == [(NEW_MODEL_AT, NEW_MODEL.id)]
    key = page.locator("#trend .key")
    for entry in "Not to be trusted", "Other product", "Maintenance", "No data", "Model activated":
        expect(key).to_contain_text(entry)
    expect(key).to_contain_text(f"{LAB_VALUES} lab values")
    expect(page.locator("#trend")).to_contain_text(f"Active model {NEW_MODEL.id}")

    for name, span_s in ("Month", 30 * 24 * HOUR), ("Year", 365 * 24 * HOUR):
        longer = trend_after(page, page.get_by_role("radio", name=name).tap, str(span_s))
        assert any(doubtful for _, _, doubtful, *_ in longer["points"])
        assert longer["lab_count"] >= LAB_VALUES


def test_the_hour_in_which_the_clocks_go_back_is_shown_and_sampled_without_doubt(tablet):
    page = tablet("belt")
    expect(page.locator(".tile")).to_be_visible()
    day = trend_after(page, lambda: page.get_by_label("Up to the day").fill("2026-10-25"), "end=")
    assert day["end"] == CLOCKS_BACK + 22 * HOUR
    assert [round(value) for _, value, *_ in day["points"]] == [20] * 12 + [30] * 12
    expect(page.locator("#past")).to_contain_text("25 Oct 2026, 01:00 to 26 Oct 2026, 00:00")

    for answer, fat in (
        ("Before the change: 25 Oct, 02:30 CEST", 20),
        ("After the change: 25 Oct, 02:30 CET", 30),
    ):
        page.locator("#values").get_by_label("fat (%)").fill(str(fat))
        page.get_by_label("Taken at").fill("2026-10-25T02:30")
        page.get_by_role("button", name="Send lab values").tap()
        page.get_by_role("button", name=answer).tap()
        expect(page.locator("#answer")).to_contain_text(f"paired with the prediction {fat}.")

    earlier = trend_after(
        page, page.get_by_role("button", name="Earlier").tap, f"end={day['end'] - 12 * HOUR:.0f}"
    )
    assert [time - CLOCKS_BACK for time, _ in earlier["lab"]] == [-HOUR / 2, HOUR / 2]
    page.get_by_role("button", name="Back to now").tap()
    expect(page.locator("#past")).to_be_hidden()


def test_a_correction_made_on_the_page_appears_in_the_period_report(tablet, plant, tmp_path):
    page = tablet("belt")
    page.get_by_text("Recent samples").tap()
    page.get_by_label("Find an id").fill("w590")
    expect(page.locator("#recent li")).to_have_count(1)
    page.locator("#recent").get_by_role("button", name="Correct").tap()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("fat").fill("21,75")
    dialog.get_by_label("Id", exact=True).fill("W590b")
    dialog.get_by_label("Reason").fill("misread the bag")
    dialog.get_by_role("button", name="Save").tap()
    expect(page.locator("#recent li")).to_contain_text("W590b")
    expect(page.locator("#recent li")).to_contain_text("fat 21.75, predicted")

    plant.daemon.cli("report", "--line", "belt", "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    for trace in "fat 21.75 replaced", "W590b", "Night shift", "misread the bag":
        assert trace in report
