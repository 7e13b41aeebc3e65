"""Keeping clients from the time that scoring needs, however many they are and however eager."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

# Each request costs this many times its work in waiting. So they get a tenth of the loop.
_COST = 10

# Of a pause, this much is credited, so that a client that polls now and then never waits.
_CREDIT_S = 0.02

# A write that waited for a stalling disk must not make every other client time out.
_LONGEST_REST_S = 0.2


class Turns:
    """One request at a time, in the order of asking. A client that floods delays itself."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._paid_until = 0.0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        await self._lock.acquire()
        started = perf_counter()
        try:
            yield
        finally:
            ended = perf_counter()
            owed_until = max(self._paid_until, started - _CREDIT_S) + _COST * (ended - started)
            self._paid_until = min(owed_until, ended + _LONGEST_REST_S)
            rest_s = max(self._paid_until - ended, 0)
            asyncio.get_running_loop().call_later(rest_s, self._lock.release)
