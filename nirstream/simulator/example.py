"""The bundled spectra, and files with which to begin where there is no clone of the project."""

from importlib.resources import files
from pathlib import Path

from nirstream.config.loading import MINIMAL
from nirstream.errors import InputError

_DATA = files("nirstream.simulator") / "data"
TECATOR = _DATA / "tecator.csv.gz"


def write_example(folder: Path) -> list[Path]:
    """The spectra, the note that must stay with them, and a configuration. Replaces no file."""
    contents = {
        folder / "tecator.csv.gz": TECATOR.read_bytes(),
        folder / "tecator.md": (_DATA / "README.md").read_bytes(),
        folder / "nirstream.yaml": MINIMAL.encode(),
    }
    if taken := next(filter(Path.exists, contents), None):
        raise InputError(f"{taken} exists already. Name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
    return list(contents)
