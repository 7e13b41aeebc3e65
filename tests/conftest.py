import os
from pathlib import Path

import numpy as np
import pytest

from harness.models import noise


@pytest.fixture(autouse=True)
def same_noise():
    """So that no test depends on those that ran before it."""
    noise.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public spectra that may not travel with the project."""
    if "NIRSTREAM_DATA" not in os.environ:
        pytest.skip("NIRSTREAM_DATA does not name a folder of outside data")
    return Path(os.environ["NIRSTREAM_DATA"])
