"""Long work on the loop that scores, in steps so short that no result waits for it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

from nirstream.service.clock import steady

T = TypeVar("T")

# A result takes several turns of the loop, and each may wait for one step.
_STEP_S = 0.003


async def in_steps(items: Iterable[T]) -> AsyncIterator[T]:
    """Lets other work in whenever these, and what is done with them, have taken a step's time."""
    began = steady()
    for item in items:
        yield item
        if steady() - began > _STEP_S:
            await asyncio.sleep(0)
            began = steady()
