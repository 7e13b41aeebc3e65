import pytest

from nirstream.formats.table import read_table


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file, and reads that."""

    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read
