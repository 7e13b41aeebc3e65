"""What every handler of the web server needs: the daemon, the request's line, and a reply."""

from typing import TYPE_CHECKING

import msgspec
from aiohttp import web

from nirstream.pipeline.running_line import Line

if TYPE_CHECKING:
    from nirstream.service.daemon import Daemon

DAEMON: "web.AppKey[Daemon]" = web.AppKey("daemon")


def reply(content: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


def line_of(request: web.Request) -> Line:
    lines, name = request.app[DAEMON].pipeline.lines, request.match_info["line"]
    if name not in lines:
        raise web.HTTPNotFound(text=f"there is no such line; the lines are {', '.join(lines)}")
    return lines[name]
