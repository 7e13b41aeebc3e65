import asyncio

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from harness.models import plain_model
from harness.rig import Rig
from harness.status import status_source
from nirstream.service.outputs.prometheus import output
from nirstream.service.outputs.prometheus.output import Metrics


def parsed(text):
    """A metric whose samples are not together would be two families."""
    families = list(text_string_to_metric_families(text.decode()))
    assert len({family.name for family in families}) == len(families)
    return {family.name.removeprefix("nirstream_"): family.samples for family in families}


def test_a_scrape_gives_way_is_shared_and_outlives_a_reload_and_its_first_client(monkeypatch):
    monkeypatch.setattr("nirstream.service.steps._STEP_S", -1)
    monkeypatch.setattr(output, "_PIECE_SAMPLES", 2)
    rig = Rig(plain_model(names=("fat", 'o"dd', "protein")))
    rig.scan(21)
    lines = {name: replace(rig.status, name=name) for name in "abc"}
    metrics = Metrics(status_source(lines))

    async def scrape():
        first, second, third = (asyncio.create_task(metrics.render()) for _ in range(3))
        for _ in range(10):
            await asyncio.sleep(0)
        assert not first.done()
        first.cancel()
        del lines["c"]
        assert await second is await third
        return b"".join(await second)

    samples = parsed(asyncio.run(scrape()))["prediction"]
    assert {(s.labels["line"], s.labels["analyte"]): s.value for s in samples} == pytest.approx(
        {(line, analyte): 21 for line in "ab" for analyte in ("fat", 'o"dd', "protein")}
    )


def test_a_running_batch_has_the_figures_of_its_usable_results_and_no_name():
    rig = Rig()
    for value, outlier in (20, False), (24, False), (35, True), (22, False):
        rig.time += 1
        rig.scan(value, outlier=outlier, batch="B17")
    source = status_source({"belt": rig.status}, rig.pipeline.lines["belt"].saved.batches)
    text = b"".join(asyncio.run(Metrics(source).render()))
    found = [parsed(text)[f"batch_{name}"][0].value for name in ("mean", "sd", "usable_ratio")]
    assert found == pytest.approx([22, 2, 0.75])
    assert b"B17" not in text
