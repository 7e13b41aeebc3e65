import re

import numpy as np
import pytest
from msgspec.structs import replace

from harness.models import plain_model, plain_spectrum, tecator
from harness.rig import Rig
from nirstream.model.leverage import Leverage
from nirstream.model.term import Projection, Term
from nirstream.simulator.faults import foul


def run(model, spectra):
    rig = Rig(model)
    for spectrum in spectra:
        rig.time += 1
        result = rig.scan(values=list(spectrum))
    return rig.alarms().get("spectral_drift"), result


def test_a_film_is_named_by_its_place_and_by_what_it_may_do_to_the_value():
    model, test = tecator()
    message, _ = run(model, foul(test.spectra[:20], 0.3, centre=0.8, width=0.02))
    assert re.search(r"most at .*10[01]\d nm", message)
    assert "noisy" not in message
    wide, usual = re.search(r"off: fat by (\S+) % \(usually (\S+)\)", message).groups()
    assert float(wide) > 2 * float(usual) == pytest.approx(2 * model.analytes[0].interval, rel=0.05)


def test_noisy_scans_are_called_that():
    model, test = tecator()
    noise = np.random.default_rng(0).normal(0, 0.01, (20, len(model.axis)))
    assert re.search("times as noisy.*`average`", run(model, test.spectra[:20] + noise)[0])


@pytest.mark.parametrize(("unsure", "raised"), [(1, False), (2, True)])
def test_one_unsure_analyte_of_three_does_not_condemn_the_others(unsure, raised):
    model = plain_model(names=("fat", "protein", "water"))
    probe = Projection(intercept=0, terms=(Term(channels=(3,), coefficients=(10.0,)),))
    leverage = Leverage(probes=(probe,), limit=2)
    analytes = [replace(a, leverage=leverage) for a in model.analytes[:unsure]]
    model = replace(model, analytes=(*analytes, *model.analytes[unsure:]))
    message, result = run(model, [plain_spectrum() for _ in range(20)])
    assert (message is not None) == raised
    assert result["analyte_health"]["fat"] == "out_of_specification"
    assert (result["analyte_health"]["water"] == "out_of_specification") == raised
