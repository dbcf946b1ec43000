"""A connection to a server: who may be reached how, the token on each call, and failures as our errors."""

import ipaddress
import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc

from bipcat import limits, local
from bipcat.errors import BipcatError, InvalidInput, NotFound, ServerUnavailable, Unauthorised
from bipcat.v1.translator_pb2_grpc import TranslatorServiceStub
from bipcat.wire import STATUS_CODES

Request = TypeVar("Request")
Response = TypeVar("Response")

_ERRORS = {code: error for error, code in STATUS_CODES.items()} | {
    grpc.StatusCode.PERMISSION_DENIED: Unauthorised
}
_DISTRUST = re.compile(
    "CERTIFICATE_VERIFY_FAILED|verification (check )?failed|is not in peer certificate", re.I
)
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


def _tls_for(address: str, certificate: Path | None) -> grpc.ChannelCredentials | None:
    """With a certificate, nothing else is trusted. Only loopback may go without TLS."""
    loopback, named = is_loopback(address), certificate or os.environ.get("BIPCAT_CERTIFICATE")
    if not named:
        return None if loopback else grpc.ssl_channel_credentials()
    if loopback and (own := local.running()) and own.address == address:
        return None
    try:
        trusted = Path(named).expanduser().read_bytes()
    except OSError as error:
        raise NotFound(f"the certificate {named} cannot be read: {error.strerror}") from None
    if b"-----BEGIN CERTIFICATE-----" not in trusted:
        raise InvalidInput(f"{named} is not a certificate in PEM")
    return grpc.ssl_channel_credentials(trusted)


class Channel:
    def __init__(self, address: str | None, token: str | None, certificate: Path | None = None) -> None:
        if address is None:
            (address, token, _), tls = local.ensure_running(), None
        else:
            tls = _tls_for(address, certificate)
        token = (token or _token_for(address)).strip()
        if not re.fullmatch("[!-~]{1,200}", token):
            raise Unauthorised("that is not a token; was it copied whole?")
        self._channel = (
            grpc.secure_channel(address, tls, _OPTIONS) if tls else grpc.insecure_channel(address, _OPTIONS)
        )
        self.address = address
        self.stub = TranslatorServiceStub(self._channel)
        self._metadata = (("authorization", f"Bearer {token}"),)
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
            if error.code() is grpc.StatusCode.UNAVAILABLE and _DISTRUST.search(error.details() or ""):
                raise ServerUnavailable(
                    f"the certificate of {self.address} is not trusted, has expired or is for another host; "
                    "name the team's certificate in BIPCAT_CERTIFICATE"
                ) from None
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise ServerUnavailable(f"the server at {self.address} does not answer") from None
            raise _ERRORS.get(error.code(), BipcatError)(error.details()) from None
        except ValueError:
            if self._closed:
                raise ServerUnavailable("the connection to the server is closed") from None
            raise
