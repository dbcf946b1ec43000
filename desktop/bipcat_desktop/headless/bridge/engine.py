"""What the three protocols ask of BipCAT: a profile for each request, translations, and learning."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple, TypeVar

import bipcat
from bipcat import (
    Conflict,
    Content,
    NotFound,
    Pair,
    Profile,
    ProfileInfo,
    Server,
    ServerUnavailable,
    Unauthorised,
)
from bipcat.languages import match, normalise, primary
from bipcat_desktop.assist import Resources
from bipcat_desktop.headless.finished import filed
from bipcat_desktop.headless.opening import known_languages, open_profile, require_languages

DOCUMENT_ID = "bridge"
"""What other tools teach is learned under this id, so that it can be forgotten together."""

Result = TypeVar("Result")


class Route(NamedTuple):
    """Whom a request is for."""

    profile: str | None
    source: str
    target: str


def language(code: str) -> str:
    """The bare language of a code as any tool spells it: `ger`, `eng-US`, `en_GB`."""
    return primary(normalise(code))


def _variety(code: str) -> str:
    """The same with its script and region, which decide how the plain model writes."""
    return "-".join([language(code), *normalise(code).split("-")[1:]])


class Engine:
    """Safe for several threads. It keeps no translation, so what is learned shows in the next one."""

    def __init__(
        self,
        profile: str | None,
        source: str | None,
        target: str | None,
        model: str | None,
        address: str | None,
    ) -> None:
        self._model, self._address = model, address
        self._lock = Lock()
        self._open: dict[Route, Profile] = {}
        self._resources: dict[Route, Resources] = {}
        self._server = bipcat.connect(address)
        self._default: Route | None = None
        try:
            if profile is not None or source or target:
                source, target = require_languages(
                    *known_languages(self._server, profile, source, target), profile
                )
                self._default = Route(profile, source, target)
                opened = open_profile(self._server, profile, source, target, model)
                if profile is None:
                    self._open[self._default] = opened
        except BaseException:
            self._server.close()
            raise
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._server.close()

    def profiles(self) -> list[ProfileInfo]:
        return [info for info in self._connected(Server.profiles) if not info.scratch]

    def language_pairs(self) -> list[tuple[str, str]]:
        served: list[tuple[str, str]] = [
            (info.source_language, info.target_language) for info in self.profiles()
        ]
        served += [self._default[1:]] if self._default else []
        return sorted({(language(source), language(target)) for source, target in served})

    def route(self, profile: str, source: str, target: str) -> Route:
        """Without a name: the bridge's own profile for its languages, else the plain model, never a guess."""
        source, target, own = language(source), _variety(target), self._default
        if not profile and own and match(own.source, source) and match(own.target, target):
            return own
        return Route(profile or None, source, target)

    def translate(self, route: Route, sources: Sequence[Content]) -> list[Content]:
        def work(server: Server) -> list[Content]:
            profile = self._profile(server, route)
            with self._lock:
                if route not in self._resources:
                    self._resources[route] = Resources(*route)
                self._resources[route].refresh()
                glossary = self._resources[route].glossary
                terms = dict.fromkeys(term for source in sources for term in glossary.terms_in(source))
            return profile.translate(sources, terms=terms)

        return self._connected(work)

    def learn(self, route: Route, pairs: Sequence[tuple[Content, Content]]) -> None:
        if route.profile is None:
            raise Unauthorised("only a profile can learn: name one, or start the bridge with --profile")

        work = list(filed((Pair(*pair) for pair in pairs), DOCUMENT_ID))
        self._connected(lambda server: self._profile(server, route).learn(work))

    def model_name(self, route: Route) -> str:
        return self._connected(lambda server: self._profile(server, route).model.name)

    def _profile(self, server: Server, route: Route) -> Profile:
        if route.profile is None:
            if route not in self._open:
                self._open[route] = server.profile(None, route.source, route.target, model=self._model)
            return self._open[route]
        # Looked up afresh, and without its languages: a request must never create a profile.
        stored = server.stored_profile(route.profile)
        if stored.info().scratch:
            raise NotFound(f"there is no profile {route.profile!r}")
        if not (match(stored.source_language, route.source) and match(stored.target_language, route.target)):
            raise Conflict(
                f"the profile {stored.name!r} is for {stored.source_language} to {stored.target_language}"
            )
        return server.profile(route.profile)

    def _connected(self, work: Callable[[Server], Result]) -> Result:
        """Does the work, and if the server has gone, again with a new one."""
        server = self._server
        try:
            return work(server)
        except ServerUnavailable:
            with self._lock:
                if self._server is server and not self._closed:
                    self._server, self._open = bipcat.connect(self._address), {}
                    server.close()
            return work(self._server)
