import numpy as np
import pytest

from harness import synthetic
from harness.rig import START, Rig
from nirstream.store import retention
from nirstream.store.exports import Selection, export
from nirstream.store.retention import Usage, measure, prune
from nirstream.store.summaries import summarise


def test_old_data_age_out_within_the_budget_and_pairs_and_summaries_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_RESULTS", 100)
    rig, budget = Rig(synthetic.model(200)), 1_500_000
    spectra = synthetic.spectra(50, 200).tolist()
    for second in range(100):
        rig.tick()
        batch = [{"values": values, "sample_id": f"S{second}"} for values in spectra]
        rig.send("spectrum", *batch)
        rig.lab(20, analyte="a0", sample_id=f"S{second}", time=rig.time)
        rig.db.execute("DELETE FROM outbox")
        while summarise(rig.db) | prune(rig.db, usage := measure(rig.db, tmp_path, budget), {}):
            pass
        assert usage.used <= budget
    assert START + 1 < usage.results_since < usage.spectra_since
    assert "holds results for only" in usage.warning(86400, rig.time)
    assert sum(row["count"] for row in rig.rows("summaries")) == 5000
    assert len(rig.rows("pair_spectra")) == 100

    before = rig.accuracy("a0").pairs[0]
    rig.lab(21, analyte="a0", sample_id="S0", time=START + 1)
    assert rig.accuracy("a0").pairs[0] == before._replace(lab=21)


def test_the_latest_results_stay_even_if_nothing_fits_the_budget(tmp_path):
    rig = Rig()
    rig.run(30)
    while summarise(rig.db) | prune(rig.db, measure(rig.db, tmp_path, budget=1), {}):
        pass
    assert len(rig.rows("results")) == 30


@pytest.mark.parametrize(("days_so_far", "warned"), [(1, True), (2, False)])
def test_storage_is_low_before_anything_is_pruned(days_so_far, warned):
    usage = Usage(9 * 10**9, 6 * 10**9, 20 * 10**9, 10**11, 0.0, 0.0, pruned=False)
    assert bool(usage.warning(5 * 86400, days_so_far * 86400)) == warned


def test_summaries_and_long_exports_match_the_results():
    rig, values = Rig(), np.random.default_rng(0).uniform(15, 25, 4500)
    rig.send("spectrum", *({"values": [value / 100, 0.5, 0.6, 0.7]} for value in values))
    while summarise(rig.db):
        pass
    [row] = export(rig.db, "summaries", Selection())[1]
    assert row[4:] == pytest.approx([4500, values.mean(), values.min(), values.max(), 4500])
    header, rows = export(rig.db, "results", Selection("belt", since=START))
    assert [row[header.index("fat")] for row in rows] == pytest.approx(values)
    assert list(export(rig.db, "results", Selection(until=START))[1]) == []
