import pytest

from harness.models import plain_spectrum
from harness.rig import START, Rig
from nirstream.service.web import trend
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.summaries import summarise

FAT = trend.Subject("belt", "", "fat")


def shown(rig, span_s=300, **options):
    return trend.predictions(rig.db, FAT, rig.time - span_s, rig.time, **options)


def test_an_outage_and_a_rejected_spectrum_break_the_line_and_an_outlier_is_marked():
    rig = Rig()
    rig.run(2, 20)
    rig.time += 30
    rig.run(2, 25, outlier=True)
    rig.run(1, values=[1, 2])
    rig.run(1, 30)
    points = shown(rig)
    assert [point.value for point in points] == [20, 20, None, 25, 25, None, 30]
    assert [point.doubtful for point in points[:5]] == [False, False, False, True, True]


def test_a_long_span_has_each_minutes_mean_and_range():
    rig = Rig()
    for second, value in [(10, 20), (20, 24), (30, 25), (70, 30)]:
        rig.time = START + second
        rig.scan(value)
    summarise(rig.db)
    rig.time = START + 600
    assert shown(rig, 8 * 3600) == [
        (START + 30, 23, False, 20, 25),
        (START + 90, 30, False, 30, 30),
    ]


def test_results_of_an_instrument_with_a_wrong_clock_stand_where_they_arrived():
    rig = Rig()
    for _ in range(3):
        rig.time += 1
        rig.scan(20, time=rig.time + 3600)
    points = shown(rig, behind_s=rig.monitor.state.clock.behind_s)
    assert [point.time for point in points] == [START + 1, START + 2, START + 3]


def test_held_lab_values_are_left_out():
    rig = Rig()
    rig.pair(1.0)
    rig.pair(200.0)
    assert StoredLabValues(rig.db, "belt").points("", "fat", START, START + 300) == [
        (START + 10, 21)
    ]


def test_the_work_does_not_grow_with_the_results_in_the_span():
    def steps(results, span_s=3600):
        rig, counted = Rig(), []
        times = [START - span_s * i / results for i in range(results, 0, -1)]
        spectra = [{"time": time, "values": plain_spectrum()} for time in times]
        rig.send("spectrum", *spectra, waited_s=span_s)
        rig.db.set_progress_handler(lambda: counted.append(1), 100)
        assert len(shown(rig, span_s)) == pytest.approx(trend.SLOTS, abs=1)
        return len(counted)

    assert steps(12_000) <= 1.1 * steps(1_200)
