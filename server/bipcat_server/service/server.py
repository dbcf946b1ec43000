"""Starting and stopping the server."""

import logging
import secrets
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from bipcat import Conflict, InvalidInput, limits, local
from bipcat.channel import is_loopback
from bipcat.v1 import translator_pb2, translator_pb2_grpc
from bipcat_server.models.model import Device
from bipcat_server.service.gatekeeper import Gatekeeper
from bipcat_server.service.handlers import Handlers
from bipcat_server.store import profiles

_CALLS = 256
"""Each connected client takes one for as long as it stays."""

_GRACE_SECONDS = 5
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or another process could listen on our port too
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
]


def serve(address: str, device: Device, threads: int, idle_exit: float | None) -> None:
    """Runs until a signal, or until there has been no client and no learning for `idle_exit` seconds."""
    if not is_loopback(address):
        raise InvalidInput(f"{address} is not a loopback address; the server listens on this machine only")
    device, token, stop = device.resolve(), secrets.token_urlsafe(32), Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with local.sole_server():
        profiles.clear_workspaces()
        handlers, gatekeeper = Handlers(device, threads), Gatekeeper(token)
        server = grpc.server(
            ThreadPoolExecutor(_CALLS), None, [gatekeeper], _OPTIONS, maximum_concurrent_rpcs=_CALLS
        )
        translator_pb2_grpc.add_TranslatorServiceServicer_to_server(handlers, server)
        _add_health(server)
        try:
            address = f"{address.rpartition(':')[0]}:{server.add_insecure_port(address)}"
        except RuntimeError:
            raise Conflict(f"cannot listen on {address}; is the port in use?") from None
        server.start()
        local.announce(address, token)
        logging.info("listening on %s, with the %s", address, device.name)
        while not stop.wait(0.2):
            if (
                idle_exit is not None
                and gatekeeper.idle_seconds() > idle_exit
                and not handlers.registry.learning()
            ):
                break
        local.withdraw()
        stopping = server.stop(_GRACE_SECONDS)
        handlers.dismiss_clients()
        stopping.wait()
        handlers.close()


def _add_health(server: grpc.Server) -> None:
    checks = health.HealthServicer()
    for service in translator_pb2.DESCRIPTOR.services_by_name.values():
        checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
