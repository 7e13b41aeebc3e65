"""When two spellings of an id name one sample."""


def sample_key(sample_id: str) -> str:
    """Letter case does not count, and a spreadsheet turns the id 007 into 7."""
    return (sample_id.lstrip("0") or "0") if sample_id.isdigit() else sample_id.casefold()
