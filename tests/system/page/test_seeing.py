"""What the page says is so now."""

import re
import signal

import pytest
from playwright.sync_api import expect

from harness.models import plain_model
from harness.programs import http, wait_until
from nirstream.formats.model_file import save_model

pytestmark = pytest.mark.xdist_group("page")


def test_many_lines_fit_a_tablet_with_their_reasons_and_an_idle_one_shows_no_number(tablet):
    page = tablet()
    expect(page.locator(".tile")).to_have_count(21)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator(".tile", has_text="idle").locator(".reason")).to_be_visible()

    page.get_by_role("link", name="idle").tap()
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator(".verdict")).to_contain_text("No value")
    expect(page.locator(".figure")).not_to_contain_text("0")
    expect(page.locator("#trend")).to_contain_text("No predictions in this time.")
    expect(page.locator("#spectrum")).to_contain_text("No current spectrum")
    expect(page.locator("#control")).to_contain_text("No lab value has paired")


def test_a_healthy_line_shows_its_value_and_four_charts_until_its_spectra_stop(tablet, plant):
    page = tablet("healthy")
    for i, value in enumerate([18, 20, 22, 24, 22.44]):
        plant.pair("healthy", f"S{i}", value, value + 0.5)

    def trusted_after_a_scan():
        page.wait_for_timeout(500)  # the instrument's pace
        plant.scan("healthy", 22.44)
        return "Trust it" in page.locator(".verdict").inner_text()

    for _ in range(2):
        wait_until(trusted_after_a_scan)
    expect(page.locator(".figure")).to_have_text("22.4 % ± 2.0")
    expect(page.locator("#agreement")).to_contain_text("RMSE 0.5")
    expect(page.locator("canvas:visible")).to_have_count(4)
    expect(page.locator("#trend")).to_contain_text(f"Active model {plain_model().id}")

    expect(page.locator(".verdict")).to_contain_text("Not current")
    expect(page.locator(".alarm")).to_have_count(0)


def test_an_odd_spectrum_is_doubtful_and_in_maintenance_the_caption_follows_the_cleaning(
    tablet, plant
):
    plant.scan("doubted", outlier=True)
    page = tablet("doubted")
    expect(page.locator(".verdict")).to_contain_text("The spectrum is an outlier")
    expect(page.locator("#spectrum")).to_contain_text("Q at 4.0 times its limit")
    page.get_by_role("switch").tap()
    expect(page.locator(".verdict")).to_contain_text("Do not use")
    plant.scan("doubted")
    expect(page.locator("#spectrum")).to_contain_text("Q at 0% of its limit")


def test_out_of_spec_names_the_smoothed_value_and_a_batch_has_its_row(tablet, plant):
    plant.scan("lean", 35, batch="L-1")
    plant.scan("lean", 25, batch="L-2")
    page = tablet("lean")
    expect(page.locator(".value")).to_have_text("25.0")
    expect(page.locator(".flag")).to_contain_text("Product out of spec: smoothed fat 3")
    expect(page.locator(".tile h2")).to_contain_text("batch L-2")
    rows = page.locator("#batches tbody tr")
    expect(rows).to_contain_text([re.compile(r"L-2.*now25\.0"), re.compile(r"L-1.*35\.0")])


def test_each_analyte_has_its_own_health_where_they_differ(tablet, plant):
    for i in range(3):
        plant.scan("pair", sample_id=f"S{i}")
        plant.daemon.post("/api/lines/pair/lab", {"sample_id": f"S{i}", "values": {"protein": 24}})
    plant.scan("pair")
    page = tablet("pair")
    expect(page.locator(".verdict")).to_contain_text("Usable")
    expect(page.locator(".label")).to_have_text(["fat Usable", "protein · indicative Doubtful"])
    expect(page.locator(".reading").last).to_contain_text("Predictions of protein are 3 % too low")
    expect(page.locator("main")).not_to_contain_text("UTC")


def test_the_charts_follow_the_product_until_another_is_picked(tablet, plant):
    plant.scan("mixed", 20, product="beef")
    page = tablet("mixed")
    expect(page.locator(".value")).to_have_text(["20.0"])
    plant.scan("mixed", 25, product="pork")
    expect(page.locator(".value")).to_have_text(["26.0", "26.0"])
    expect(page.get_by_label("Product and analyte")).to_have_value("pork · fat")

    page.get_by_label("Product and analyte").select_option("beef · fat")
    expect(page.locator("#spectrum")).to_contain_text("No current spectrum")
    expect(page.locator("#trend .key")).to_contain_text("Other product")


def test_a_line_that_collects_counts_its_samples_and_shows_no_prediction(tablet, plant):
    plant.pair("new", "S1", 20, 21.5)
    plant.scan("new", 25, sample_id="S2")
    page = tablet("new")
    expect(page.locator(".verdict")).to_contain_text("Collecting")
    page.get_by_label("Sample id", exact=True).fill("S2")
    page.locator("#values").get_by_label("fat").fill("26")
    page.get_by_role("button", name="Send lab values").tap()
    expect(page.locator(".collected")).to_contain_text("2 samplesfrom 21.5 to 26")
    expect(page.locator(".value")).to_have_count(0)
    expect(page.locator("#spectrum canvas")).to_be_visible()
    expect(page.locator("#trend .key span")).to_contain_text(["2 lab values", "Collecting"])
    expect(page.locator("#trend .key")).not_to_contain_text(re.compile("Specification|Model"))


def test_a_request_for_a_sample_shows_until_one_is_taken(tablet, plant):
    plant.scan("asked")
    page = tablet("asked")
    expect(page.locator(".tile")).to_contain_text("Sample wanted")
    expect(page.locator("#lab .note")).to_contain_text("accuracy of fat")
    page.get_by_role("button", name="Sample taken").tap()
    expect(page.locator(".tile")).not_to_contain_text("Sample wanted")


def test_a_shadow_model_stands_beside_the_active_one(tablet, plant, tmp_path):
    save_model(candidate := plain_model(1.0), tmp_path / "candidate.json")
    plant.daemon.cli("model", "shadow", tmp_path / "candidate.json", "--line", "shadowed")
    plant.pair("shadowed", "S1", 20, 21.5)
    page = tablet("shadowed")
    expect(page.locator("#shadow")).to_contain_text(candidate.id)
    expect(page.locator("#shadow td")).to_contain_text(["1.5, bias +1.5", "0.5, bias +0.5"])


def test_a_daemon_that_hangs_takes_the_number_off_the_page(tablet, plant):
    plant.scan("frozen", 27)
    page = tablet("frozen")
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
        ("idle/trend?analyte=fat&end=nan", 400, "end"),
        ("mixed/detail?analyte=fat", 400, "no product is named"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(plant, path, status, cause):
    answer = http(f"{plant.daemon.url}/api/lines/{path}")
    assert answer[0] == status
    assert cause in answer[1]
