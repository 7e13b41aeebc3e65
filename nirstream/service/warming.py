"""Having the kernels ready before the first spectrum."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

from nirstream.config.setup import Setup, load_setup
from nirstream.errors import InputError
from nirstream.model import kernels
from nirstream.service.logs import start_logging


def warm_up(setup: Setup) -> None:
    """Compiles the kernels, or loads them from numba's cache."""
    try:
        _score_once(setup)
    except (EOFError, UnpicklingError):
        # numba does not sync its cache, and never replaces a file that a power cut left empty.
        for file in _cached("*.nb[ic]"):
            file.unlink()
        _score_once(setup)


def fill_cache(config_path: Path) -> None:
    """In another process, since the compiler's 30 MB are never given back."""
    if not _cached("score-*.nbi"):
        subprocess.run([sys.executable, "-m", __name__, config_path], check=False)


def _score_once(setup: Setup) -> None:
    for products in setup.models.values():
        for model in (each for each in products.values() if each.analytes):
            model.score(model.positions)
            if model.screening:
                model.screening.residuals(model.positions[None], model.positions)


def _cached(pattern: str) -> list[Path]:
    return list(Path(str(kernels.score.stats.cache_path)).glob(f"kernels.{pattern}"))


if __name__ == "__main__":
    start_logging()
    with suppress(InputError, OSError, KeyboardInterrupt):  # the daemon meets these too
        warm_up(load_setup(Path(sys.argv[1])))
