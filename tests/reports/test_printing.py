"""What a report looks like on paper."""

import subprocess

from harness.models import plain_model
from harness.plant import plant
from harness.programs import need
from tests.reports.reading import period_report

ODD = '"}</style> é'


def test_each_printed_page_names_its_report_and_its_analyte(tmp_path):
    browser, to_text = need("chromium", "chromium"), need("pdftotext", "poppler-utils")
    with plant(tmp_path, plain_model(names=("fat", ODD))) as rig:
        rig.pair(1)
    period_report(tmp_path)
    printing = [browser, "--headless", "--no-sandbox", "--disable-gpu", "--no-pdf-header-footer"]
    printing += [f"--user-data-dir={tmp_path}/profile", "--print-to-pdf=report.pdf", "report.html"]
    subprocess.run(printing, cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.check_output([to_text, "-layout", tmp_path / "report.pdf", "-"], text=True)

    pages = [page.strip().splitlines() for page in text.split("\f")[:-1]]
    assert all(page[-1].startswith("Period report for belt, 2027-01-02 08:00") for page in pages)
    assert [page[0].strip() for page in pages[1:4]] == [f"{ODD} (%)", "fat (%)", "fat (%)"]
