"""Around every call: the token, a count of who is here, and failures as status codes."""

import hmac
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import grpc

from bipcat import BipcatError, wire
from bipcat.command import describe
from bipcat_server.diagnostics import log_failure
from bipcat_server.service.calls import OWNER, Call, Caller, Forbidden
from bipcat_server.service.usage import Usage
from bipcat_server.store import profiles, tokens

_OPEN_TO_ALL = "/grpc.health.v1.Health/Check"
_STATUS_CODES = wire.STATUS_CODES | {Forbidden: grpc.StatusCode.PERMISSION_DENIED}


class _Team:
    """The tokens as they stand in their file, so that issuing and revoking act at once."""

    def __init__(self) -> None:
        self._path = tokens.path()
        self._known: tuple[object, dict[str, Caller]] = None, {}

    def find(self, secret: str) -> Caller | None:
        try:
            status = self._path.stat()
            stamp, known = (status.st_ino, status.st_mtime_ns, status.st_size), self._known
            if stamp != known[0]:
                self._known = known = stamp, self._read()
        except OSError:
            return None
        return known[1].get(tokens.digest(secret))

    def _read(self) -> dict[str, Caller]:
        try:
            return {
                t.sha256: Caller(t.sha256, frozenset(map(profiles.key, t.profiles))) for t in tokens.read()
            }
        except BipcatError as error:
            logging.error("%s", error)
            return {}


class Gatekeeper(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        """`token` is the owner's."""
        self.usage = Usage()
        self._token = token.encode()
        self._team = _Team()
        self._refusal: Any = grpc.stream_stream_rpc_method_handler(
            lambda _, context: context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "the server did not accept the token"
            )
        )

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        handler = continuation(details)
        if handler is None or details.method == _OPEN_TO_ALL:
            return handler
        secret = dict(details.invocation_metadata).get("authorization", "").removeprefix("Bearer ")
        caller = OWNER if hmac.compare_digest(secret.encode(), self._token) else self._team.find(secret)
        if caller is None:
            return self._refusal
        if not details.method.startswith("/bipcat."):
            return handler
        kind = (
            "unary_stream"
            if handler.response_streaming
            else "stream_unary"
            if handler.request_streaming
            else "unary_unary"
        )
        method = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._call(details.method, caller, context) as call:
                return method(request, call)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._call(details.method, caller, context) as call:
                yield from method(request, call)

        return handler._replace(**{kind: stream if handler.response_streaming else answer})

    @contextmanager
    def _call(self, method: str, caller: Caller, context: grpc.ServicerContext) -> Iterator[Call]:
        if not self.usage.enter():
            context.abort(grpc.StatusCode.UNAVAILABLE, "the server is leaving")
        try:
            with ExitStack() as held:
                yield Call(caller, context, held)
        except BipcatError as error:
            context.abort(_STATUS_CODES.get(type(error), grpc.StatusCode.ABORTED), str(error)[:500])
        except OSError as error:
            context.abort(grpc.StatusCode.ABORTED, describe(error)[:500])
        except grpc.RpcError:
            context.abort(grpc.StatusCode.CANCELLED, "the upload was cut off")
        except Exception as error:
            log_failure(method, error)
            context.abort(
                grpc.StatusCode.INTERNAL, f"the server failed with {type(error).__name__}; see its log"
            )
        finally:
            self.usage.leave()
