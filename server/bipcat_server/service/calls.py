"""Who is calling, and what that caller may do."""

from contextlib import ExitStack
from dataclasses import dataclass

import grpc

from bipcat import NotFound, Unauthorised
from bipcat_server.models import catalogue, download
from bipcat_server.store import profiles
from bipcat_server.store.log import Identity


class Forbidden(Unauthorised):
    """The token is good, but not for this."""


@dataclass(frozen=True)
class Caller:
    token: str = ""
    """The hash of a team's token."""
    profiles: frozenset[str] | None = None
    """The keys of the profiles that it may use. None for the data folder's owner, who may do anything."""

    def check_profile(self, name: str) -> None:
        """The answer is the same whether or not the profile exists."""
        if self.profiles is not None and profiles.key(name) not in self.profiles:
            raise Forbidden(f"this token is not for the profile {name!r}")

    def check_model(self, name: str, source: str, target: str) -> None:
        if self.profiles is None or not name:
            return
        try:
            listed = [entry.name for entry in catalogue.candidates(source, target)]
        except NotFound:
            listed = []
        if name not in listed:
            raise Forbidden(
                f"this token may only choose among the catalogue's models for {source} to {target}"
            )

    def check_import(self, identity: Identity) -> None:
        """The hub also serves strangers' proposed revisions of a model, so a file may not name one to fetch."""
        model = identity.model
        self.check_profile(identity.name)
        self.check_model(model.name or "?", identity.source_language, identity.target_language)
        if self.profiles is not None and not download.find(model.name, model.revision):
            raise Forbidden(f"the server lacks the file's revision of {model.name}; its owner can import it")


OWNER = Caller()


@dataclass(frozen=True, slots=True)
class Call:
    caller: Caller
    context: grpc.ServicerContext
    held: ExitStack
    """What must not be unloaded before the call ends."""
