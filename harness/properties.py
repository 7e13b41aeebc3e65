"""Settings for property tests, which try the same cases at every run."""

import os

from hypothesis import settings

REPEATABLE = settings(derandomize=True, database=None, deadline=None)


def repeatable(examples, **more):
    """With this many cases a test, unless NIRSTREAM_EXAMPLES says how many."""
    examples = int(os.environ.get("NIRSTREAM_EXAMPLES", examples))
    return settings(REPEATABLE, max_examples=examples, **more)
