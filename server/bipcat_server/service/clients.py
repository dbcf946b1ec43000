"""The clients that are connected, and the scratch profiles that go when they do."""

import uuid
from collections.abc import Callable, Generator
from threading import Event
from typing import NamedTuple

from bipcat import Conflict, InvalidInput, limits
from bipcat_server.service.calls import Call, Caller
from bipcat_server.service.profile import Profile


class _Client(NamedTuple):
    caller: Caller
    gone: Event
    scratch: list[Profile]


class Clients:
    def __init__(self, drop: Callable[[Profile], None]) -> None:
        self._drop = drop
        self._attached: dict[str, _Client] = {}

    def attach(self, call: Call) -> Generator[str, None, None]:
        """Gives the client its name, and ends when it has gone."""
        name = uuid.uuid4().hex
        client = self._attached[name] = _Client(call.caller, Event(), [])
        try:
            if call.context.add_callback(client.gone.set):
                yield name
                client.gone.wait()
        finally:
            for profile in self._attached.pop(name).scratch:
                self._drop(profile)

    def dismiss(self) -> None:
        for client in list(self._attached.values()):
            client.gone.set()

    def check_room(self, name: str, caller: Caller) -> None:
        """For one more scratch profile."""
        client = self._attached.get(name)
        if client is None or client.caller != caller:
            raise InvalidInput("a scratch profile needs the client's name from Attach")
        if len(client.scratch) >= limits.SCRATCH_PROFILES:
            raise Conflict(f"a connection has at most {limits.SCRATCH_PROFILES} scratch profiles")

    def own(self, name: str, profile: Profile) -> None:
        """The client may have gone while the profile's model was loaded."""
        if client := self._attached.get(name):
            client.scratch.append(profile)
        else:
            self._drop(profile)

    def disown(self, profile: Profile) -> None:
        for client in list(self._attached.values()):
            if profile in client.scratch:
                client.scratch.remove(profile)
