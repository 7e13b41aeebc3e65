"""The monitor by itself: scored spectra and the time go in, verdicts and a status come out."""

from contextlib import closing
from itertools import count

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.commands import SetState
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now
from nirstream.monitor.products import Product
from nirstream.monitor.result import Verdict
from nirstream.monitor.settings import AnalyteSettings, MonitorSettings
from nirstream.monitor.snapshot import line_status
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.monitor.status import Link
from nirstream.store.database import temporary
from nirstream.store.line_history import line_history

NOW = Now(1_798_876_800.0, 1_798_876_800.0)
MODEL = plain_model(names=("density", "aromatics"))
DOUBTFUL = "out_of_specification"
_serials = count(1)


@pytest.fixture
def monitor_of():
    with closing(temporary()) as db:

        def make(model=MODEL, indicative=(), state=None):
            limits = {
                n: AnalyteSettings(checked_by_lab=False, indicative=n in indicative)
                for n in model.names
            }
            products, history = {"": Product(model, limits)}, line_history(db, "belt")
            monitor = LineMonitor(
                "belt", MonitorSettings(), products, state or LineState(), history, NOW
            )
            monitor.start(NOW)
            return monitor

        yield make


def observe(monitor, values=(20.0, 20.0), **fields):
    scored = ScoredSpectrum(
        Spectrum(values),
        "",
        "",
        MODEL,
        None,
        list(values),
        [1.0, 1.0],
        [False, False],
        0.5,
        1.0,
        0.0,
    )
    return monitor.observe(replace(scored, **fields), next(_serials), NOW)


def status(monitor, after_s=0):
    return line_status(monitor, Link(), {}, Now(NOW.wall + after_s, NOW.steady + after_s))


def test_each_analyte_has_its_own_verdict_and_the_result_the_worst(monitor_of):
    result = observe(monitor_of(), (20.0, 50.0), widening=[1.5, 1.0])
    reason = "The value of aromatics is outside the calibrated range."
    assert result.verdicts == {
        "density": Verdict(20, 3, "good"),
        "aromatics": Verdict(50, 2, DOUBTFUL, reason, out_of_range=True),
    }
    assert result.health == DOUBTFUL


def test_an_analyte_whose_own_interval_has_grown_too_far_is_doubtful_alone(monitor_of):
    verdicts = observe(monitor_of(), unsure=[False, True]).verdicts
    assert [verdict.health for verdict in verdicts.values()] == ["good", DOUBTFUL]


@pytest.mark.parametrize(
    ("indicative", "health"), [(["aromatics"], "good"), (["density", "aromatics"], DOUBTFUL)]
)
def test_an_indicative_analyte_stays_out_of_the_health_unless_all_are(
    monitor_of, indicative, health
):
    monitor = monitor_of(indicative=indicative)
    assert observe(monitor, (20.0, 50.0)).health == status(monitor).health == health
    assert status(monitor).analyte_health == {"density": "good", "aromatics": DOUBTFUL}


def test_an_outlier_shows_as_doubtful_though_the_line_is_good(monitor_of):
    monitor = monitor_of()
    observe(monitor, outlier=True)
    shown = status(monitor)
    assert (shown.health, shown.condition) == (DOUBTFUL, "good")
    assert "outlier" in shown.products[0].analytes[0].reason


def test_a_scan_from_maintenance_does_not_become_good_when_that_ends(monitor_of):
    monitor = monitor_of()
    monitor.command(SetState(maintenance=True), NOW)
    observe(monitor)
    monitor.command(SetState(maintenance=False), NOW)
    assert (
        set(status(monitor).analyte_health.values())
        == {status(monitor).health}
        == {"function_check"}
    )


def test_a_number_is_never_shown_under_another_models_id(monitor_of):
    before = monitor_of()
    observe(before)
    after = monitor_of(plain_model(3, MODEL.names), state=before.state)
    after.take_over(before)
    assert (status(after).products[0].analytes[0].value, status(after).health) == (None, "failure")


def test_age_and_a_fault_of_the_line_make_a_verdict_worse(monitor_of):
    monitor = monitor_of()
    observe(monitor)
    assert [status(monitor, after_s).health for after_s in (59, 61)] == ["good", "failure"]
    monitor.surround(Surroundings(storage_low="The disk is nearly full."), NOW)
    assert set(status(monitor).analyte_health.values()) == {"maintenance_required"}
