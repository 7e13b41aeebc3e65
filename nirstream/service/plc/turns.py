"""Keeping clients from the time that scoring needs, however many they are and however eager."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

# The rest after each request, as a multiple of its work. So they get a tenth of the loop.
_REST = 9

# A write that waited for a stalling disk must not make every other client time out.
_LONGEST_REST_S = 0.2


class Turns:
    """One request at a time, in the order of asking. A client that floods delays itself."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        await self._lock.acquire()
        started = perf_counter()
        try:
            yield
        finally:
            rest_s = min(_REST * (perf_counter() - started), _LONGEST_REST_S)
            asyncio.get_running_loop().call_later(rest_s, self._lock.release)
