"""Starting and stopping the server."""

import logging
import secrets
import signal
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from bipcat import Conflict, InvalidInput, limits, local
from bipcat.channel import is_loopback
from bipcat.v1 import translator_pb2, translator_pb2_grpc
from bipcat_server.models.model import Device
from bipcat_server.service import allocator
from bipcat_server.service.gatekeeper import Gatekeeper
from bipcat_server.service.handlers import Handlers
from bipcat_server.store import journal, profiles, tokens

_CALLS = 256
"""Each connected client takes one for as long as it stays."""

_SWITCH_SECONDS = 0.0005
"""A request passes through several threads. By default each could wait 5 ms for background work to yield Python."""

_GRACE_SECONDS = 5
_LEARNING_SECONDS = 20
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or another process could listen on our port too
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
]
_TEAM_OPTIONS = [("grpc.keepalive_time_ms", 120_000)]  # a laptop that has left the network must free its call


def protection(address: str, certificate: Path | None, key: Path | None) -> grpc.ServerCredentials | None:
    """The TLS for an address. Only loopback may go without."""
    if is_loopback(address) and not (certificate or key):
        return None
    if not (certificate and key):
        raise InvalidInput(
            "TLS takes both --certificate and --key, and only a loopback address can do without"
        )
    pair = key.read_bytes(), certificate.read_bytes()
    try:  # gRPC would only say that it cannot listen
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise InvalidInput(
            f"{certificate} and {key} are not a PEM certificate and its unlocked key"
        ) from None
    if not tokens.read():
        raise InvalidInput("a team's server needs a token: bipcat-server token issue NAME --profile PROFILE")
    return grpc.ssl_server_credentials([pair])


def serve(
    address: str,
    tls: grpc.ServerCredentials | None,
    device: Device,
    threads: int,
    idle_exit: float | None,
    unload_after: float,
) -> None:
    """Runs until a signal, or until there has been no client and no learning for `idle_exit` seconds."""
    allocator.share_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    device, token = device.resolve(), secrets.token_urlsafe(32)
    signals: list[int] = []  # a handler that took a lock could find it held by the code that it interrupts
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    with local.sole_server():
        profiles.clear_workspaces()
        journal.recover_all()
        handlers, gatekeeper = Handlers(device, threads), Gatekeeper(token)
        server = _assemble(handlers, gatekeeper, _OPTIONS + _TEAM_OPTIONS if tls else _OPTIONS)
        address = _listen(server, address, tls)
        own = _listen(server, "127.0.0.1:0", None) if tls else address  # for this data folder's commands
        server.start()
        logging.info("listening on %s%s, with the %s", address, " with TLS" if tls else "", device.name)
        local.announce(own, token)
        while not signals:
            time.sleep(0.1)
            handlers.tidy(unload_after)
            learning = handlers.registry.learning()
            if idle_exit is not None and not learning and gatekeeper.usage.end_if_idle(idle_exit):
                break
        local.withdraw()
        stopping = server.stop(_GRACE_SECONDS)
        handlers.clients.dismiss()
        stopping.wait()
        deadline = time.monotonic() + _LEARNING_SECONDS
        while handlers.registry.learning() and len(signals) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        handlers.close()


def _assemble(handlers: Any, gatekeeper: Gatekeeper, options: list[tuple[str, int]]) -> grpc.Server:
    server = grpc.server(ThreadPoolExecutor(_CALLS), None, [gatekeeper], options, _CALLS)
    translator_pb2_grpc.add_TranslatorServiceServicer_to_server(handlers, server)
    checks = health.HealthServicer()
    for service in translator_pb2.DESCRIPTOR.services_by_name.values():
        checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    return server


def _listen(server: grpc.Server, address: str, tls: grpc.ServerCredentials | None) -> str:
    try:
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError:
        raise Conflict(f"cannot listen on {address}; is the port in use?") from None
    return f"{address.rpartition(':')[0]}:{port}"
