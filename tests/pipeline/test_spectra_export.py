import io

import numpy as np
import pytest
from msgspec.structs import replace

from harness import synthetic
from harness.models import plain_model
from harness.rig import Rig
from nirstream.errors import InputError
from nirstream.formats.csv_out import write_spectra_csv
from nirstream.formats.table import read_table
from nirstream.model.blank import NO_MODEL
from nirstream.monitor.commands import Activate, TakeSample
from nirstream.pipeline.spectra_export import ExportScope, LineSpectra
from nirstream.store import retention
from nirstream.store.retention import measure, prune
from nirstream.store.summaries import summarise


def stored(rig, **scope):
    return LineSpectra(rig.db, "belt", rig.setup.config.lines["belt"], ExportScope(**scope))


@pytest.fixture
def read(tmp_path):
    """As `fit` would."""

    def read(export):
        write_spectra_csv(text := io.StringIO(), export.header, export.axis, export.rows)
        (tmp_path / "table.csv").write_text(text.getvalue())
        return read_table(tmp_path / "table.csv")

    return read


def test_a_value_keeps_the_unit_in_which_it_was_collected(read):
    rig = Rig(NO_MODEL, collect=["fat (%)"])
    rig.pair(0, 20)
    rig.reload(NO_MODEL, collect=["fat (g/kg)"])
    rig.pair(225, 25)
    table = read(stored(rig).samples())
    assert (table.header("fat"), table.numbers("fat").tolist()) == ("fat (g/kg)", [200, 250])


def test_samples_from_before_and_after_the_first_model_make_one_table(read):
    rig = Rig(NO_MODEL, collect=["fat"])
    for value, fat in (10, {"value": 1.5, "unit": "g/100g"}), (30, {"value": 250, "unit": "g/kg"}):
        rig.tick(86400)
        rig.scan(value, sample_id="S1")
        rig.scan(value + 2, sample_id="S1")
        rig.send(
            "lab", {"sample_id": "S1", "time": rig.time, "values": [{"analyte": "fat", **fat}]}
        )
    rig.reload(plain_model())
    rig.tick(86400)
    kept, held, withdrawn = rig.pair(1), rig.pair(190), rig.pair(2)
    rig.lab(None, sample_id=withdrawn)
    table = read(stored(rig).samples())
    assert table.ids == ["S1 2027-01-03T08:00:00.000Z", "S1 2027-01-04T08:00:00.000Z", kept]
    assert held not in table.ids
    assert (table.header("fat"), table.numbers("fat").tolist()) == ("fat (%)", [1.5, 25, 21])
    assert table.axis.tolist() == [1000, 1100, 1200, 1300]
    assert table.spectra[:, 0] == pytest.approx([0.11, 0.31, 0.2])

    scans = read(stored(rig).samples(single_scans=True))
    assert scans.spectra[:, 0] == pytest.approx([0.1, 0.12, 0.3, 0.32, 0.2])
    assert len(set(scans.ids)) == 3
    assert len(read(stored(rig, since=rig.time - 3600).samples())) == 1


def test_spectra_are_those_of_the_product_and_one_axis(read):
    rig = Rig({"a": plain_model(), "b": plain_model(1)}, changeover_s=0)
    for value in range(10, 20):
        rig.run(1, value, product="ab"[value % 2])
    rig.run(1, product="a", belt="empty")
    assert read(stored(rig, product="A").spectra()).spectra[:, 0] * 100 == pytest.approx(
        range(10, 20, 2)
    )
    assert read(stored(rig).spectra(most=2)).spectra[:, 0] == pytest.approx([0.1, 0.15])

    other = replace(plain_model(), axis=(1.0, 2.0, 4.0, 8.0), screening=None)
    rig.do(Activate(other.id, "a", allow_change=True), other)
    rig.run(2, product="a")
    assert len(read(export := stored(rig).spectra())) == 2
    assert list(export.left_out.values()) == [10]
    with pytest.raises(InputError, match="no such sample"):
        stored(rig).samples()


def test_reflectance_that_was_collected_before_anyone_said_so_becomes_absorbance(read):
    rig = Rig(NO_MODEL, collect=["fat"])
    rig.pair(0, 10)
    rig.reload(NO_MODEL, collect=["fat"], quantity="reflectance")
    rig.tick(100)
    rig.pair(0, 10)
    assert read(stored(rig).samples()).spectra[:, 0] == pytest.approx([1, 1])


@pytest.mark.parametrize("results_too", [False, True])
def test_a_samples_spectra_outlive_the_raw_ones_even_if_its_value_comes_later(
    read, tmp_path, monkeypatch, results_too
):
    rig, spectra = Rig(NO_MODEL, collect=["fat"], window_s=10), synthetic.spectra(4, 200)
    noise = np.random.default_rng(0)

    def scan(row, seconds, **fields):
        for _ in range(seconds):
            rig.time += 1
            values = spectra[row] + noise.normal(0, 1e-5, (5, 200))
            rig.send("spectrum", *({"values": each.tolist()} | fields for each in values))

    for row, name in enumerate(["early", "marked"]):
        scan(row, 10)
        rig.do(TakeSample(name))
        scan(row, 10)
    scan(2, 10, sample_id="tagged")
    rig.lab(10, sample_id="early")
    scan(3, 100)
    monkeypatch.setattr(retention, "KEPT_RESULTS", 100 if results_too else 10_000)
    while summarise(rig.db) | prune(rig.db, measure(rig.db, tmp_path, 1), rig.setup.config.lines):
        pass
    assert all(row["serial"] > 250 for row in rig.rows("spectra"))
    assert (rig.rows("results")[0]["serial"] > 250) == results_too

    rig.lab(20, sample_id="marked")
    rig.lab(30, sample_id="tagged")
    kept = 2 if results_too else 3
    table, scans = read(stored(rig).samples()), read(stored(rig).samples(single_scans=True))
    assert table.numbers("fat").tolist() == [10, 20, 30][:kept]
    assert table.spectra == pytest.approx(spectra[:kept], abs=2e-5)
    assert min(map(scans.ids.count, table.ids)) >= 10
    assert rig.status.collecting[0].samples == kept


def test_a_dead_pixel_is_filled_in_and_named(read):
    rig = Rig(NO_MODEL, collect=["fat"])
    for _ in range(3):
        rig.pair(0, values=[0.1, None, 0.3, 0.7, 0.5])
    export = stored(rig).samples()
    assert read(export).spectra[0] == pytest.approx([0.1, 0.2, 0.3, 0.7, 0.5])
    assert "dead channels, at 2." in next(iter(export.left_out))
