import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public spectra that may not travel with the project."""
    if "NIRSTREAM_DATA" not in os.environ:
        pytest.skip("NIRSTREAM_DATA does not name a folder of outside data")
    return Path(os.environ["NIRSTREAM_DATA"])
