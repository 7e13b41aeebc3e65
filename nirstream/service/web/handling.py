"""What every handler of the web server needs: the daemon, its store, the line, and a reply."""

import asyncio
import sqlite3
from collections.abc import Callable
from typing import TypeVar

import msgspec
from aiohttp import web

from nirstream.service.ports import Controls
from nirstream.service.threads import in_thread
from nirstream.store.database import reading

T = TypeVar("T")

DAEMON: web.AppKey[Controls] = web.AppKey("daemon")
READER = web.AppKey("reader", asyncio.Lock)


def reply(content: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


def line_of(request: web.Request) -> str:
    lines, name = request.app[DAEMON].config.lines, request.match_info["line"]
    if name not in lines:
        raise web.HTTPNotFound(text=f"there is no such line; the lines are {', '.join(lines)}")
    return name


def query_of(request: web.Request, kind: type[T]) -> T:
    return msgspec.convert(dict(request.query), kind, strict=False)


async def reply_from_store(
    request: web.Request, query: Callable[[sqlite3.Connection], object]
) -> web.Response:
    """In a thread, and one at a time, so that no number of open pages holds up scoring."""
    state_dir = request.app[DAEMON].config.state_dir

    def run() -> object:
        with reading(state_dir) as db:
            return query(db)

    async with request.app[READER]:
        return reply(await in_thread(run))
