"""The page's HTTP interface. It knows one video, and answers only those who have the token."""

import json
import secrets
import socket
import tempfile
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse

from keepsight.core.errors import KeepsightError
from keepsight.rendering.boxes import COLOURS, LOST_COLOUR
from keepsight.ui.session import ConflictError, Session
from keepsight.ui.store import Work

_MAX_REQUEST_BYTES = 16 * 2**20
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(session: Session, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    static = {file.name: file for file in files("keepsight.ui").joinpath("static").iterdir()}

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        # No cookie: browsers send those to every port of a host, and for any site that asks.
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
            return PlainTextResponse("Open the address that keepsight printed, token included.", 403)
        if int(request.headers.get("content-length", 0)) > _MAX_REQUEST_BYTES:
            return PlainTextResponse(f"The limit is {_MAX_REQUEST_BYTES // 2**20} MB a request.", 413)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(KeepsightError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, ConflictError) else 500 if isinstance(error, OSError) else 400
        return PlainTextResponse(str(error), status)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc']))}: {first['msg']}", 400)

    @app.get("/")
    def page() -> Response:
        text = static["index.html"].read_text("utf-8").replace("{{token}}", token)
        return Response(
            text.replace("{{colours}}", json.dumps([LOST_COLOUR, *COLOURS])), media_type="text/html"
        )

    @app.get("/static/{name}")
    def asset(name: str) -> Response:
        if name not in static or Path(name).suffix not in _MEDIA_TYPES:
            return PlainTextResponse("Not found.", 404)
        return Response(static[name].read_bytes(), media_type=_MEDIA_TYPES[Path(name).suffix])

    @app.get("/api/frames/{index}")
    def frame(index: int) -> Response:
        if not 0 <= index < session.count:
            return PlainTextResponse(f"The frames are 0 to {session.count - 1}.", 404)
        jpeg, time = session.previews.get(index)
        return Response(jpeg, media_type="image/jpeg", headers={"X-Time": repr(time)})

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.put("/api/work")
    def edit(work: Work) -> dict[str, Any]:
        session.edit(work)
        return session.state()

    @app.post("/api/track")
    def track() -> dict[str, Any]:
        session.track()
        return session.state()

    @app.post("/api/stop")
    def stop() -> dict[str, Any]:
        session.stop()
        return session.state()

    @app.get("/api/rows/{key}")
    def rows(key: str, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
        return Response(session.rows(key, skip), media_type="application/octet-stream")

    @app.get("/api/export/{format}")
    def export(format: str, partial: bool = False) -> Response:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "export")
            session.export(path, format, partial)
            return Response(path.read_bytes(), media_type="application/octet-stream")

    return app


class Server:
    """Listens on 127.0.0.1 from the moment it is made, so `address` works as soon as it is printed."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise KeepsightError(f"Cannot listen on port {port}: {error.strerror}.") from error
        # Otherwise a small reply's body waits 40 ms for its header to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        self.address = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(make_app(session, token), log_level="error", ws="none", lifespan="off")
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Until a signal, or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
