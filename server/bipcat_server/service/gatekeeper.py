"""Around every call: the token, a count of who is here, and failures as status codes."""

import hmac
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import grpc

from bipcat import BipcatError, wire
from bipcat.command import describe
from bipcat_server.diagnostics import log_failure

_OPEN_TO_ALL = "/grpc.health.v1.Health/"


class Gatekeeper(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()
        self._lock = Lock()
        self._calls = 0
        self._last_call = time.monotonic()
        self._refusal: Any = grpc.stream_stream_rpc_method_handler(
            lambda _, context: context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "the server did not accept the token"
            )
        )

    def idle_seconds(self) -> float:
        return 0.0 if self._calls else time.monotonic() - self._last_call

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith(_OPEN_TO_ALL):
            return handler
        given = dict(details.invocation_metadata).get("authorization", "")
        if not hmac.compare_digest(given.encode(), self._expected):
            return self._refusal
        kind = (
            "unary_stream"
            if handler.response_streaming
            else "stream_unary"
            if handler.request_streaming
            else "unary_unary"
        )
        method = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._call(details.method, context):
                return method(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._call(details.method, context):
                yield from method(request, context)

        return handler._replace(**{kind: stream if handler.response_streaming else answer})

    @contextmanager
    def _call(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        with self._lock:
            self._calls += 1
        try:
            yield
        except BipcatError as error:
            context.abort(wire.STATUS_CODES.get(type(error), grpc.StatusCode.ABORTED), str(error)[:2000])
        except OSError as error:
            context.abort(grpc.StatusCode.ABORTED, describe(error))
        except Exception as error:
            log_failure(method, error)
            context.abort(
                grpc.StatusCode.INTERNAL, f"the server failed with {type(error).__name__}; see its log"
            )
        finally:
            with self._lock:
                self._calls -= 1
                self._last_call = time.monotonic()
