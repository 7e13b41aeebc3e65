"""Who may use the web server.

A change needs the token in a header, which a browser never adds for another site. Reading needs
none, so another site is kept from it too: no response allows other origins, and a request under
an unknown host name, as DNS rebinding makes, is refused.
"""

import hmac
import ipaddress
import secrets
import socket
from collections.abc import Iterable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from nirstream.store.database import TOKEN_FILE

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def ensure_token(state_dir: Path) -> str:
    path = state_dir / TOKEN_FILE
    path.touch(mode=0o600)
    if not (token := path.read_text().strip()):
        path.write_text((token := secrets.token_urlsafe(24)) + "\n")
    return token


def guard(token: str, names: Iterable[str]) -> Middleware:
    own = socket.gethostname()
    known = {name.lower() for name in (*names, "localhost", own, f"{own}.local")}
    expected = f"Bearer {token}".encode()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_known(request.headers.get("Host", "localhost"), known):
            error = "this host name is not known here; add it to http.names"
            return web.json_response({"error": error}, status=421)
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.method not in ("GET", "HEAD") and not hmac.compare_digest(given, expected):
            error = "a change needs the token, from the file `token` in the state folder"
            return web.json_response(
                {"error": error}, status=401, headers={"WWW-Authenticate": "Bearer"}
            )
        return await handler(request)

    return check


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _is_known(host: str, known: set[str]) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name.lower().rstrip(".") in known
    return True
