"""What every handler of the web server needs: the daemon, the request's line, and a reply."""

import msgspec
from aiohttp import web

from nirstream.service.ports import Controls

DAEMON: web.AppKey[Controls] = web.AppKey("daemon")


def reply(content: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


def line_of(request: web.Request) -> str:
    lines, name = request.app[DAEMON].config.lines, request.match_info["line"]
    if name not in lines:
        raise web.HTTPNotFound(text=f"there is no such line; the lines are {', '.join(lines)}")
    return name
