import numpy as np
import pytest

from nirstream.model.fingerprints import recognise, take_fingerprints


@pytest.mark.parametrize("export", [np.copy, np.float32, lambda spectra: spectra.round(4)])
def test_spectra_are_recognised_after_an_export_and_no_others_are(mixtures, export):
    own, others = mixtures(300).spectra, mixtures(3000, seed=1).spectra
    fingerprints = take_fingerprints(own)
    assert recognise(export(own), fingerprints).all()
    assert not recognise(others, fingerprints).any()
