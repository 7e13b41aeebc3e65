import numpy as np

from harness import synthetic
from nirstream.reports.selection_charts import channels_chart


def test_spikes_run_off_the_scale_of_the_selected_channels_and_real_bands_do_not():
    model, spectra = synthetic.model(400, 1), synthetic.spectra(20, 400)
    tall_band = spectra + 20 * np.exp(-(((np.arange(400) - 200) / 12) ** 2))
    spiked = spectra.copy()
    spiked[3, 50] = -150
    captions = [channels_chart(model, model.analytes[0], x).caption for x in (tall_band, spiked)]
    assert "off the scale" not in captions[0]
    assert "off the scale: the spectra reach from -150" in captions[1]
