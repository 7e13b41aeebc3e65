"""Which of an export's columns holds the ids by which the plant knows its samples."""

from collections.abc import Sequence

from nirstream.formats.lab.vocabulary import ID, named
from nirstream.formats.tables.ids import counts_rows
from nirstream.formats.tables.record import Table

_SAMPLE_ID, _SAMPLE, *_, _BARE_ID = range(len(ID))


def find_id_column(table: Table) -> str | None:
    """The one with the most telling name. A row counter comes last, and before it a description."""
    tiers = {h: tier for tier, pattern in enumerate(ID) for h in named(pattern, table.columns)}
    headers = [header for header, cells in table.columns.items() if header in tiers and any(cells)]
    return min(headers, key=lambda h: _rank(tiers[h], table.columns[h]), default=None)


def _rank(tier: int, cells: Sequence[str]) -> tuple[bool, bool, int]:
    counter = tier != _SAMPLE_ID and counts_rows(cells)
    text = "".join(cells[:1000])
    description = tier != _SAMPLE_ID and not any(map(str.isdigit, text))
    # A bare ID of digits is likely the database's own key. With letters it is the sample's.
    return counter, description, _SAMPLE if tier == _BARE_ID and not text.isdigit() else tier
