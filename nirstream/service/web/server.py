"""The web server: health checks, metrics, the status, commands, and the page."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from nirstream.config.schema import Http
from nirstream.errors import InputError
from nirstream.formats.model_file import MAX_MODEL_BYTES, decode_model
from nirstream.formats.payloads.command_decoder import decode_lab
from nirstream.monitor.commands import Activate, AddLab, Command, Shadow
from nirstream.service.ports import Controls
from nirstream.service.steps import in_steps
from nirstream.service.threads import in_thread
from nirstream.service.web.access import add_headers, guard
from nirstream.service.web.handling import DAEMON, line_of, reply
from nirstream.service.web.page_data import add_page
from nirstream.store.transaction import StorageError

MAX_BODY_BYTES = 1_000_000

# Well below the usual limit of 1,024 open files, which the broker's connections share.
MAX_CONNECTIONS = 256

routes = web.RouteTableDef()


@routes.get("/healthz")
async def _alive(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


@routes.get("/readyz")
async def _ready(request: web.Request) -> web.Response:
    obstacle = request.app[DAEMON].obstacle()
    return web.Response(text=f"{obstacle or 'ok'}\n", status=503 if obstacle else 200)


@routes.get("/metrics")
async def _metrics(request: web.Request) -> web.Response:
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=in_steps(await request.app[DAEMON].metrics_text()), headers=headers)


@routes.get("/api/status")
async def _status(request: web.Request) -> web.Response:
    return reply(request.app[DAEMON].status())


@routes.post("/api/lines/{line}/commands")
async def _command(request: web.Request) -> web.Response:
    command = msgspec.json.decode(await request.read(), type=Command)
    return reply({"outcome": request.app[DAEMON].execute(line_of(request), command)})


@routes.post("/api/lines/{line}/lab")
async def _lab(request: web.Request) -> web.Response:
    content, config = await request.read(), request.app[DAEMON].config.lines[line_of(request)]
    command = AddLab((decode_lab(content, config),), by="http", source="http")
    return reply({"outcome": request.app[DAEMON].execute(line_of(request), command)})


@routes.post("/api/lines/{line}/model")
async def _activate(request: web.Request) -> web.Response:
    """The body is a model file; the query has the other fields of `activate` or `shadow`."""
    content = await request.clone(client_max_size=MAX_MODEL_BYTES).read()
    model = await in_thread(lambda: decode_model(content, "the request"))
    fields = {"command": "activate", **request.query, "model": model.id}
    command = msgspec.convert(fields, Activate | Shadow, strict=False)
    return reply({"outcome": request.app[DAEMON].execute(line_of(request), command, model)})


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InputError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        return reply({"error": str(error)}, 400)
    except StorageError as error:
        return reply({"error": f"nothing was changed, as nothing can be stored: {error}"}, 503)
    except web.HTTPClientError as error:
        return reply({"error": error.text}, error.status)


def _not_a_bad_request(record: logging.LogRecord) -> bool:
    """A port scanner must not fill the log."""
    cause = record.exc_info[1] if record.exc_info else None
    return not isinstance(cause, HttpProcessingError | ConnectionError)


@asynccontextmanager
async def serving(daemon: Controls, settings: Http, token: str) -> AsyncIterator[None]:
    app = web.Application(
        middlewares=[guard(token, [settings.host, *settings.names]), _explain_errors],
        client_max_size=MAX_BODY_BYTES,
    )
    app[DAEMON] = daemon
    app.on_response_prepare.append(add_headers)
    app.add_routes(routes)
    add_page(app)
    logging.getLogger("aiohttp.server").addFilter(_not_a_bad_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()

    def connection() -> web.RequestHandler:
        """The oldest make way, so that idle connections cannot shut a new one out."""
        assert runner.server
        for oldest in runner.server.connections[:-MAX_CONNECTIONS]:
            if oldest.transport:
                oldest.transport.abort()
        return runner.server()

    try:
        try:
            loop = asyncio.get_running_loop()
            listener = await loop.create_server(connection, settings.host, settings.port)
        except OSError as error:
            address = f"{settings.host}:{settings.port}"
            raise InputError(f"http: cannot listen on {address}: {error.strerror}") from None
        with closing(listener):
            yield
    finally:
        await runner.cleanup()
