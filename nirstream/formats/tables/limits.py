"""How large a table may be. Each limit is far above real use, and bounds the memory."""

from nirstream.errors import InputError

MAX_BYTES = 2**30
MAX_INSTRUMENT_BYTES = 2**28
MAX_LINE_CHARACTERS = 2**23
MAX_ROWS = 2_000_000
MAX_NAMED_COLUMNS = 1_000
MAX_NAMED_CELLS = 20_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_VALUES = 200_000_000


def check_limit(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"over the limit of {limit:,} {what}")
