"""When two spellings of an id name one sample."""

# Plants reuse ids, often daily. Further than this from a stated time, it is another sample's.
ID_REACH_S = 12 * 3600


def sample_key(sample_id: str) -> str:
    """Letter case does not count, and a spreadsheet turns the id 007 into 7."""
    return (sample_id.lstrip("0") or "0") if sample_id.isdigit() else sample_id.casefold()
