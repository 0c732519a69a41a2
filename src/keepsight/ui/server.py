"""The page's server. It answers only those who have the token, and only from the page's own origin."""

import json
import secrets
import socket
import sys
from importlib.resources import files
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keepsight.core.errors import KeepsightError
from keepsight.rendering.boxes import COLOURS, LOST_COLOUR
from keepsight.ui.api import NotFoundError, make_api
from keepsight.ui.desk import Desk
from keepsight.ui.edits import ConflictError

_MAX_REQUEST_BYTES = 2**20
_SWITCH_SECONDS = 0.0005
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
_STATUSES = {NotFoundError: 404, ConflictError: 409, KeepsightError: 400, ClientDisconnect: 400, OSError: 500}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no referrer at all, a browser would also withhold the origin of the page's own requests.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        # No cookie: browsers send those to every port of a host, and for any site that asks. A module's
        # imports keep its folder but not its query, so theirs is in the path.
        token = path.split("/")[2] if path.startswith("/static/") else request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            return PlainTextResponse("Open the address that keepsight printed, token included.", 403)
        # A link on another site may lead to the page, but that site may do no more.
        foreign = path != "/" and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if foreign or ("origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")):
            return PlainTextResponse("Only Keepsight's own page may ask this.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if path != "/api/video" and int(headers.get("content-length", 0)) > _MAX_REQUEST_BYTES:
            return PlainTextResponse(f"The limit is {_MAX_REQUEST_BYTES // 2**20} MB a request.", 413)
        return None


def make_app(desk: Desk, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    app.include_router(make_api(desk))
    static = {file.name: file for file in files("keepsight.ui").joinpath("static").iterdir()}

    def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(
            str(error), next(n for kind, n in _STATUSES.items() if isinstance(error, kind))
        )

    for kind in _STATUSES:
        app.add_exception_handler(kind, refuse)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return PlainTextResponse(f"{first['loc'][-1]}: {first['msg']}.", 400)

    @app.get("/")
    def page() -> Response:
        text = static["index.html"].read_text("utf-8").replace("{{token}}", token)
        return Response(
            text.replace("{{colours}}", json.dumps([LOST_COLOUR, *COLOURS])), media_type="text/html"
        )

    @app.get(f"/static/{token}/{{name}}")
    async def asset(name: str) -> Response:
        if name not in static or Path(name).suffix not in _MEDIA_TYPES:
            raise NotFoundError("Not found.")
        return Response(static[name].read_bytes(), media_type=_MEDIA_TYPES[Path(name).suffix])

    return _Guard(app, token)


class Server:
    """Listens on 127.0.0.1 from the moment it is made, so `address` works as soon as it is printed."""

    def __init__(self, desk: Desk, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise KeepsightError(f"Cannot listen on port {port}: {error.strerror}.") from error
        # Otherwise a small reply's body waits 40 ms for its header to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        self.address = desk.address = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        options = {"log_level": "error", "ws": "none", "lifespan": "off", "timeout_graceful_shutdown": 2}
        self._server = uvicorn.Server(uvicorn.Config(make_app(desk, token), **options))  # type: ignore[arg-type]

    def serve(self) -> None:
        """Until a signal, or `stop`."""
        usual = sys.getswitchinterval()
        # A request takes the GIL back many times, and would wait 5 ms each time for a view being made.
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            self._server.run([self._socket])
        finally:
            sys.setswitchinterval(usual)

    def stop(self) -> None:
        self._server.should_exit = True

    def close(self) -> None:
        self._socket.close()
