"""The HTTP side of the bridge: loopback sockets, requests as fields, and failures as statuses."""

import errno
import json
import socket
from threading import Thread
from typing import Any, Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from bipcat import BipcatError, Conflict, InvalidInput, NotFound, ServerUnavailable, Unauthorised, limits
from bipcat.command import describe
from bipcat_desktop.headless.bridge import PORT
from bipcat_desktop.headless.bridge.callers import Callers
from bipcat_desktop.headless.bridge.engine import Engine
from bipcat_desktop.headless.bridge.protocols import HANDLERS, Bare, Call

_STATUSES: dict[type, int] = {
    InvalidInput: 400,
    Unauthorised: 403,
    NotFound: 404,
    Conflict: 409,
    ServerUnavailable: 503,
}
_QUERY_BYTES = 1 << 20  # OPUS-CAT's clients put the whole segment in the address


class Bridge:
    """Serves from a thread of its own until it is closed. Starting waits for the model, so it may be slow."""

    def __init__(
        self,
        *,
        profile: str | None = None,
        source_language: str | None = None,
        target_language: str | None = None,
        model: str | None = None,
        server: str | None = None,
        port: int = PORT,
    ) -> None:
        self._callers = Callers()
        sockets = _listen(port)
        self.url = f"http://localhost:{sockets[0].getsockname()[1]}"
        try:
            self._engine = Engine(profile, source_language, target_language, model, server)
        except BaseException:
            for listener in sockets:
                listener.close()
            raise
        route = Route(
            "/{path:path}", self._answer, methods=["GET", "POST"], max_body_size=limits.MESSAGE_BYTES
        )
        config = uvicorn.Config(
            Starlette(routes=[route]),
            http="h11",
            ws="none",
            lifespan="off",
            access_log=False,  # addresses hold clients' text
            log_config=None,
            log_level="error",
            proxy_headers=False,
            # An old browser does not say which page is asking; it must not hand that page the answer.
            headers=[("X-Content-Type-Options", "nosniff"), ("Cross-Origin-Resource-Policy", "same-origin")],
            h11_max_incomplete_event_size=_QUERY_BYTES,
            timeout_graceful_shutdown=5,
        )
        self._http = uvicorn.Server(config)
        self._thread = Thread(target=self._http.run, args=(sockets,), name="bridge", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # on Windows, an endless wait would not hear Ctrl+C

    def close(self) -> None:
        self._http.should_exit = True
        self._thread.join()
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _answer(self, request: Request) -> Response:
        try:
            ends = request.scope["client"], request.scope["server"]
            path = await run_in_threadpool(
                self._callers.admit, request.path_params["path"], request.headers, *ends
            )
            key = request.method, path.strip("/").lower()
            if key not in HANDLERS:
                raise NotFound("BipCAT's bridge has nothing at this address")
            answer = await run_in_threadpool(HANDLERS[key], Call(self._engine, await _fields(request)))
        except (BipcatError, OSError) as error:
            status, cause = _STATUSES.get(type(error), 500), describe(error)
            return JSONResponse({"error": cause, "responseDetails": cause, "responseStatus": status}, status)
        return PlainTextResponse(answer) if isinstance(answer, Bare) else JSONResponse(answer)


async def _fields(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = dict(request.query_params)
    try:
        if "json" not in request.headers.get("content-type", ""):
            async with request.form(max_files=0, max_part_size=_QUERY_BYTES) as form:
                fields |= form
        elif body := await request.body():
            sent = json.loads(body)
            json.dumps(sent, ensure_ascii=False).encode()  # JSON can spell half a character, and gRPC cannot
            fields |= sent if isinstance(sent, dict) else {"items": sent}
    except (ValueError, RecursionError, ClientDisconnect):
        raise InvalidInput("the request's body is not sound JSON or form data") from None
    return {name.lower(): value for name, value in fields.items()}


def _listen(port: int) -> list[socket.socket]:
    """On both loopbacks, since `localhost` may mean either. A machine may lack IPv6."""
    sockets: list[socket.socket] = []
    for host, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
        try:
            sockets.append(socket.create_server((host, port), family=family))
            # Without this, each answer on a kept connection waits 40 ms for an acknowledgement.
            sockets[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            port = sockets[0].getsockname()[1]
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                for listener in sockets:
                    listener.close()
                rival = "OPUS-CAT or another bridge" if port == PORT else "another bridge"
                raise Conflict(
                    f"port {port} is in use, perhaps by {rival}: close it, or choose another port"
                ) from None
            if not sockets:
                raise
    return sockets
