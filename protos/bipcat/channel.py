"""A connection to a server: who may be reached how, the token on each call, and failures as our errors."""

import ipaddress
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc

from bipcat import limits, local
from bipcat.errors import BipcatError, InvalidInput, ServerUnavailable, Unauthorised
from bipcat.v1.translator_pb2_grpc import TranslatorServiceStub
from bipcat.wire import STATUS_CODES

Request = TypeVar("Request")
Response = TypeVar("Response")

_ERRORS = {code: error for error, code in STATUS_CODES.items()}
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # or a proxy named in the environment would see the client's text
    ("grpc.use_local_subchannel_pool", 1),  # a new connection must not inherit an old one's back-off
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
]


def is_loopback(address: str) -> bool:
    """Whether HOST:PORT is on this machine."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if host is None or port is None or parts.netloc != address or "@" in address:
        raise InvalidInput(f"{address!r} is not an address of the form HOST:PORT")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _token_for(address: str) -> str:
    """`BIPCAT_TOKEN`, or the local server's token if the address is that server's."""
    if token := os.environ.get("BIPCAT_TOKEN"):
        return token
    own = local.running()
    if own and is_loopback(address) and address.rpartition(":")[2] == own.address.rpartition(":")[2]:
        return own.token
    raise Unauthorised(f"no server of yours runs at {address}; for another's, put its token in BIPCAT_TOKEN")


class Channel:
    def __init__(self, address: str | None, token: str | None) -> None:
        if address is None:
            address, token, _ = local.ensure_running()
        if is_loopback(address):
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        else:
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(), _OPTIONS)
        self.address = address
        self.stub = TranslatorServiceStub(self._channel)
        self._metadata = (("authorization", f"Bearer {token or _token_for(address)}"),)
        self._closed = False

    def call(self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request) -> Response:
        with self._explained():
            return method(request, metadata=self._metadata)

    def upload(
        self, method: "grpc.StreamUnaryMultiCallable[Request, Response]", requests: Iterator[Request]
    ) -> Response:
        with self._explained():
            return method(requests, metadata=self._metadata)

    def stream(
        self, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
    ) -> Generator[Response, None, None]:
        """Closing the generator cancels the call."""
        with self._explained():
            call: Any = method(request, metadata=self._metadata)
            try:
                yield from call
            finally:
                call.cancel()

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise ServerUnavailable(f"the server at {self.address} does not answer") from None
            raise _ERRORS.get(error.code(), BipcatError)(error.details()) from None
        except ValueError:
            if self._closed:
                raise ServerUnavailable("the connection to the server is closed") from None
            raise
