import pytest

from harness.models import plain_model, plain_spectrum
from harness.rig import START, Rig
from nirstream.monitor.commands import Activate, SetState
from nirstream.service.web import trend
from nirstream.store.summaries import summarise
from nirstream.store.trends import Subject

HOUR, DAY = 3600, 86400


def view(rig, span_s=300, product="", end=None):
    while summarise(rig.db):
        pass
    end = end or rig.time
    return trend.trend_view(rig.db, Subject("belt", product, "fat"), end - span_s, end)


def marks(shown):
    """Kind, and seconds from START, leaving out the time before it."""
    return [
        (s.product or s.kind, round(s.start - START), round(s.end - START))
        for s in shown.stretches
        if s.start >= START
    ]


def test_an_outage_and_a_rejected_spectrum_break_the_line_and_an_outlier_is_marked():
    rig = Rig()
    rig.run(2, 20)
    rig.time += 30
    rig.run(2, 25, outlier=True)
    rig.run(1, values=[1, 2])
    rig.run(1, 30)
    shown = view(rig)
    assert [point.value for point in shown.points] == [20, 20, None, 25, 25, None, 30]
    assert [point.doubtful for point in shown.points[:5]] == [0, 0, 0, 1, 1]
    assert marks(shown) == [("silent", 2, 33), ("rejected", 35, 36)]


def test_a_stop_between_outliers_is_a_stop():
    rig = Rig()
    rig.run(5, outlier=True)
    rig.time += 30
    rig.run(5, outlier=True)
    assert marks(view(rig)) == [("silent", 5, 36)]


def test_a_model_a_product_maintenance_and_a_stop_leave_four_different_marks():
    rig = Rig({"beef": plain_model(), "pork": plain_model(1.0)}, changeover_s=0)
    rig.run(10, product="beef")
    rig.do(Activate(model=(new := plain_model(0.5)).id, product="beef"), new)
    rig.run(10, product="pork")
    rig.run(10, product="beef")
    rig.do(SetState(maintenance=True))
    rig.run(10, product="beef")
    for _ in range(40):  # the instrument is switched off for it
        rig.tick()
    rig.do(SetState(maintenance=False))
    rig.run(10, product="beef")
    rig.tick(30)
    shown = view(rig, product="beef")
    assert marks(shown) == [("pork", 11, 21), ("maintenance", 31, 81), ("silent", 90, 120)]
    assert shown.models[-1] == (START + 10, new.id)


def test_a_long_span_has_each_minutes_mean_and_range_and_so_has_one_whose_results_have_gone():
    rig = Rig()
    for second, value in [(10, 20), (20, 24), (30, 25), (70, 30)]:
        rig.time = START + second
        rig.scan(value)
    rig.time = START + 200
    means = [(START + 30, 23, 0, 20, 25), (START + 90, 30, 0, 30, 30)]
    assert view(rig, 8 * HOUR).points == means
    assert [point[1:] for point in view(rig, 365 * DAY).points] == [(24.75, 0, 20, 30)]
    rig.db.execute("DELETE FROM results WHERE serial < 4")
    assert view(rig).points == means


@pytest.mark.parametrize("error_s", [HOUR, -HOUR])
def test_results_of_an_instrument_with_a_wrong_clock_stand_where_they_arrived(error_s):
    rig = Rig()
    for second in range(60):
        rig.time += 1
        rig.scan(20, time=rig.time + (error_s if 20 <= second < 40 else 0))
        if second in (39, 59):
            assert [p.time - START for p in view(rig).points] == list(range(1, second + 2))


@pytest.mark.parametrize("span_s", [HOUR, 8 * HOUR, 7 * DAY, 365 * DAY])
def test_a_slow_instrument_has_no_false_gaps(span_s):
    rig = Rig(no_spectra_s=1000)
    for _ in range(50):
        rig.time += 290
        rig.scan()
    shown = view(rig, span_s)
    assert not marks(shown)
    assert None not in [point.value for point in shown.points]


def test_held_lab_values_are_left_out_and_very_many_keep_their_extremes(monkeypatch):
    rig = Rig()
    for residual in (1.0, 200.0, 0.5, -1.0):
        rig.pair(residual)
    assert [value for _, value in view(rig).lab] == [21, 20.5, 19]
    monkeypatch.setattr(trend, "_MOST_LAB_VALUES", 2)
    shown = view(rig, DAY)
    assert (shown.lab, shown.lab_count) == ([(START + 10, 21), (START + 40, 19)], 3)


def test_the_work_does_not_grow_with_the_results_in_the_span():
    def steps(results, span_s=HOUR):
        rig, counted = Rig(), []
        times = [START - span_s * i / results for i in range(results, 0, -1)]
        spectra = [{"time": time, "values": plain_spectrum()} for time in times]
        rig.send("spectrum", *spectra, waited_s=span_s)
        view(rig)
        rig.db.set_progress_handler(lambda: counted.append(1), 100)
        assert len(view(rig, span_s).points) == pytest.approx(trend.SLOTS, abs=1)
        return len(counted)

    assert steps(12_000) <= 1.1 * steps(1_200)
