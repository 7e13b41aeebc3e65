"""An import that is disturbed. The other lab commands are tested with a real daemon."""

import signal

import pytest
from click.testing import CliRunner

from harness.models import plain_model
from nirstream import save_model
from nirstream.cli.lab import command
from nirstream.errors import InputError
from nirstream.pipeline.pipeline import Pipeline


@pytest.fixture
def run_import(tmp_path, monkeypatch):
    """Of three rows in three steps, with these signals sent before the second."""
    monkeypatch.setattr("nirstream.pipeline.lab_import.MAX_SAMPLES", 1)
    save_model(plain_model(), tmp_path / "model.json")
    (tmp_path / "nirstream.yaml").write_text("state_dir: state\nlines: {belt: {model: model.json}}")
    (tmp_path / "lims.csv").write_text("Sample ID,Fat\nA,20\nB,21\nC,22\n")
    execute, pending = Pipeline.execute, []

    def disturbed(pipeline, line, step, *rest):
        while pending and step.samples[0].sample_id == "B":
            signal.raise_signal(pending.pop())
        return execute(pipeline, line, step, *rest)

    def run(*signals):
        pending.extend(signals)
        arguments = ["import", tmp_path / "lims.csv", "-c", tmp_path / "nirstream.yaml"]
        return CliRunner().invoke(command, list(map(str, arguments)))

    monkeypatch.setattr(Pipeline, "execute", disturbed)
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_does_not_leave_an_import_half_done(run_import, number):
    before = signal.getsignal(number)
    assert "now: 3 unpaired" in run_import(number).output
    assert signal.getsignal(number) == before


def test_an_import_that_is_stopped_all_the_same_says_how_to_finish_it(run_import):
    error = run_import(signal.SIGINT, signal.SIGINT).exception
    assert isinstance(error, InputError)
    assert "Running it again is safe" in str(error)
    assert "now: 3 unpaired" in run_import().output


def test_an_import_names_what_it_ignores(run_import, tmp_path):
    run_import()
    correction = ["add", "fat=25", "--sample-id", "B", "-c", str(tmp_path / "nirstream.yaml")]
    CliRunner().invoke(command, correction)
    assert "fat 21 of sample 'B' is ignored: it is now 25\nImported 3" in run_import().output
