"""Serves the page at `/`, and each endpoint's JSON at `/api/NAME`."""

import asyncio
import errno
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

import duckdb
from aiohttp import web

from deskcheck.errors import BadInput
from deskcheck.report.embedding import embedded
from deskcheck.report.shell import page
from deskcheck.report.viewer.endpoints import Endpoints
from deskcheck.report.viewer.guard import Guard
from deskcheck.store.files import storable

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def bound(guard: Guard, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in guard.host else socket.AF_INET
        return socket.create_server((guard.host, port), family=family)
    except OSError as error:
        cure = "; --port 0 takes a free one" if error.errno == errno.EADDRINUSE else ""
        cause = str(error.strerror).partition(" (")[0]
        raise BadInput(f"cannot listen on {guard.host}, port {port}: {cause}{cure}") from None


def address(guard: Guard, port: int) -> str:
    host = socket.gethostname() if guard.host in ("", "0.0.0.0", "::") else guard.host
    query = f"?{urlencode({'token': guard.token})}" if guard.token else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"


@contextmanager
def serving(endpoints: Endpoints, guard: Guard, listener: socket.socket) -> Iterator[None]:
    """Serves from another thread while the block runs."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(_application(endpoints, guard), access_log=None, shutdown_timeout=0.1)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
        asyncio.run_coroutine_threadsafe(web.SockSite(runner, listener).start(), loop).result()
        yield
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _application(endpoints: Endpoints, guard: Guard) -> web.Application:
    shell = page("deskcheck", {}, live=True)
    headers = {**_HEADERS, "Content-Security-Policy": f"{shell.policy}; frame-ancestors 'none'"}

    @web.middleware
    async def guarded(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        guard.check(request)
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    async def home(request: web.Request) -> web.Response:
        return web.Response(text=shell.html, content_type="text/html")

    async def pulse(request: web.Request) -> web.Response:
        return web.json_response(endpoints.pulse(), dumps=embedded)

    async def read(request: web.Request) -> web.Response:
        return await _reply(
            endpoints, endpoints.reads.get(request.match_info["name"]), dict(request.query)
        )

    async def write(request: web.Request) -> web.Response:
        try:
            given = await request.json()
        except ValueError:
            given = None
        if not (isinstance(given, dict) and all(isinstance(v, str) for v in given.values())):
            raise web.HTTPBadRequest(text="expected a JSON object of strings")
        return await _reply(endpoints, endpoints.writes.get(request.match_info["name"]), given)

    application = web.Application(middlewares=[guarded])
    application.on_response_prepare.append(add_headers)
    application.router.add_get("/", home)
    application.router.add_get("/api/pulse", pulse)
    application.router.add_get("/api/{name}", read)
    application.router.add_post("/api/{name}", write)
    return application


async def _reply(
    endpoints: Endpoints, endpoint: Callable[..., object] | None, given: dict[str, str]
) -> web.Response:
    if endpoint is None:
        raise web.HTTPNotFound()
    given = {name: storable(value) for name, value in given.items()}
    try:
        text = await asyncio.to_thread(lambda: embedded(endpoints.reply(endpoint, given)))
    except BadInput as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except (OSError, duckdb.Error) as error:
        raise web.HTTPServiceUnavailable(text=str(error).partition("\n")[0]) from None
    return web.Response(text=text, content_type="application/json")
