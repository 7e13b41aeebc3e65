"""Each name means one thing, and all SQL is in the store."""

import re
from collections import Counter
from pathlib import Path

SOURCES = {
    path: path.read_text() for path in (Path(__file__).parents[1] / "nirstream").rglob("*.py")
}


def test_no_two_public_classes_share_a_name():
    names = Counter(
        n for text in SOURCES.values() for n in re.findall(r"^class ([A-Z]\w*)", text, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_store_speaks_sql():
    speaking = {path for path, text in SOURCES.items() if re.search(r"\bdb\.execute|SELECT ", text)}
    assert speaking
    assert [path for path in speaking if "store" not in path.parts] == []
