"""The models and profiles that the server has open."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Lock, RLock
from weakref import WeakValueDictionary

from bipcat import BipcatError, Conflict, InvalidInput, ModelInfo, NotFound, ProfileInfo, Settings, languages
from bipcat_server.learning.learner import Learner
from bipcat_server.models import catalogue, download
from bipcat_server.models.download import Files, Progress
from bipcat_server.models.model import Device, Model
from bipcat_server.service import allocator
from bipcat_server.service.calls import Call, Caller
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.usage import Usage
from bipcat_server.store import profiles
from bipcat_server.store.journal import Journal
from bipcat_server.store.log import Identity, Log

_GONE = "the scratch profile has gone with its connection"


def _silently(_: object) -> None:
    pass


class Registry:
    def __init__(self, device: Device, threads: int, priority: Priority, changed: Callable[[], None]) -> None:
        """`changed` is told whenever a profile has learned something."""
        self._device, self._threads = device, threads
        self._priority, self._changed = priority, changed
        self._lock = RLock()
        self._loading = Lock()
        self._models: WeakValueDictionary[tuple[str, str], Model] = WeakValueDictionary()
        self._last_model: Model | None = None
        self._last_load = 0.0
        self._summaries: dict[Path, ProfileInfo] = {}
        """Of profiles that are not open, so that a list reads each log once and keeps none."""
        self._profiles: dict[Path | str, Profile] = {}
        self._named: dict[str, Profile] = {}

    def models(self, source: str, target: str) -> list[ModelInfo]:
        entries = catalogue.candidates(languages.normalise(source), languages.normalise(target))
        return [
            files.info if (files := download.find(name)) else ModelInfo(name, "", licence, megabytes * 10**6)
            for name, licence, megabytes in entries
        ]

    def get(self, name: str, call: Call) -> Profile:
        """A profile that exists and that the caller may use. It is not unloaded before the call ends."""
        scratch = name.startswith(profiles.SCRATCH_MARK)
        if not scratch:
            call.caller.check_profile(name)
        profile = self._named.get(name)
        if not (profile and (usage := profile.usage).enter()):
            with self._lock:
                profile = self._named.get(name) if scratch else self._stored(name)
                if not (profile and (usage := profile.usage).enter()):
                    raise NotFound(_GONE)
        call.held.callback(usage.leave)
        if scratch and call.caller.token not in ("", profile.maker):
            raise NotFound(_GONE)
        return profile

    def all(self, caller: Caller) -> list[ProfileInfo]:
        """One profile that cannot be read must not hide the others. Opening it says what is wrong."""
        found = []
        for folder in profiles.all_folders():
            try:
                if (caller.profiles is None or folder.name in caller.profiles) and (
                    info := self._summary(folder)
                ):
                    found.append(info)
            except (BipcatError, OSError) as error:
                logging.warning("%s", error)
        return sorted(found, key=lambda info: info.name.casefold())

    def open(
        self, name: str, source: str, target: str, model: str, call: Call, progress: Progress
    ) -> Profile:
        """A profile with its model loaded. It is created if need be, and is a scratch one if it has no name."""
        source, target = (tag and languages.normalise(tag) for tag in (source, target))
        if not name and not (source and target):
            raise InvalidInput("give both languages, with --from and --to")
        if source and target and not (name and self._exists(name, call.caller)):
            call.caller.check_model(model, source, target)
            loaded = self.load(self._choose(source, target, model, progress))
            loaded.direction(source, target)
            name = self._create(Identity(name, source, target, loaded.info, Settings()), call.caller)
        profile = self.get(name, call)
        _check(profile.journal.log.identity, source, target, model)
        self.learner(profile, progress)
        return profile

    def learner(self, profile: Profile, progress: Progress = _silently) -> Learner:
        if learner := profile.learner:
            return learner
        with profile.exchange:
            if profile.learner is None:
                identity = profile.journal.log.identity
                model = self.load(download.fetch(identity.model.name, identity.model.revision, progress))
                direction = model.direction(identity.source_language, identity.target_language)
                with profile.journal.lock:
                    profile.learner = Learner(direction, profile.journal, self._priority.pause, self._changed)
            return profile.learner

    def start_over(self, profile: Profile, model: str, caller: Caller) -> str:
        """Drops all that a profile has learned, perhaps for another base model. Returns the old state's digest."""
        journal, identity = profile.journal, profile.journal.log.identity
        pair, info = (identity.source_language, identity.target_language), identity.model
        caller.check_model(model, *pair)
        loaded = self.load(download.fetch(model or info.name, "" if model else info.revision, _silently))
        direction = loaded.direction(*pair)
        with profile.exchange, journal.lock:
            journal.log.last()  # raises if the profile has been deleted, when its folder may be another's
            profile.rest()
            before = journal.checkpoints.digest()
            journal.checkpoints.drop_from(0)
            journal.bench.drop_from(0)
            journal.log.set_identity(replace(journal.log.identity, model=loaded.info))
            profile.learner = Learner(direction, journal, self._priority.pause, self._changed)
        return before

    def load(self, files: Files) -> Model:
        """A model stays while a profile uses it, and the last one loaded stays until it is idle."""
        key = files.info.name, files.info.revision
        with self._loading:
            model = self._models.get(key) or Model(files, self._device, self._threads)
            self._models[key] = self._last_model = model
            self._last_load = time.monotonic()
            return model

    def drop(self, profile: Profile, delete: bool = False) -> None:
        folder = profile.journal.folder
        with self._lock:
            if self._profiles.get(folder or profile.name) is not profile:  # its name may be another's by now
                return
            self._named = {name: other for name, other in self._named.items() if other is not profile}
            del self._profiles[folder or profile.name]
            profile.close(save=bool(folder) and not delete)
            if delete and folder:
                profiles.delete(folder)

    def unload(self, seconds: float) -> None:
        """Lets go of the profiles and models that nothing has used for so long."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            unloaded = sum(self._unload(profile, seconds) for profile in list(self._profiles.values()))
        finally:
            self._lock.release()
        if self._last_model and time.monotonic() - self._last_load > seconds:
            self._last_model, unloaded = None, unloaded + 1
        if unloaded:
            allocator.give_back()
            logging.info(
                "after unloading, %d profiles and %d models are open", len(self._profiles), len(self._models)
            )

    def learning(self) -> bool:
        """Whether a stored profile is still working through its feedback."""
        stored = [profile for profile in list(self._profiles.values()) if profile.journal.folder]
        return any(profile.learner and profile.learner.busy for profile in stored)

    def close(self) -> None:
        for profile in list(self._profiles.values()):
            self.drop(profile)

    def _unload(self, profile: Profile, seconds: float) -> bool:
        folder, learner = profile.journal.folder, profile.learner
        if (learner.busy if learner else not folder) or not profile.usage.end_if_idle(seconds):
            return False
        if folder:
            self.drop(profile)
            self._summaries[folder] = profile.info()
        else:  # a scratch profile's log has nowhere to go
            with profile.exchange:
                profile.rest()
            profile.usage = Usage()
        return True

    def _exists(self, name: str, caller: Caller) -> bool:
        caller.check_profile(name)
        return profiles.folder_of(name).exists()

    def _stored(self, name: str) -> Profile:
        folder = profiles.folder_of(name)
        if not folder.exists():
            raise NotFound(f"there is no profile named {name!r}; to create it, give both languages")
        if folder not in self._profiles:
            self._profiles[folder] = Profile(Journal(folder))
            self._summaries.pop(folder, None)
        self._named[name] = self._profiles[folder]
        return self._named[name]

    def _summary(self, folder: Path) -> ProfileInfo | None:
        with self._lock:
            profile = self._profiles.get(folder)
            if profile is None and folder not in self._summaries and folder.exists():
                journal = Journal(folder)
                with closing(journal.log):
                    self._summaries[folder] = Profile(journal).info()
            summary = self._summaries.get(folder)
        return profile.info() if profile else summary

    def _create(self, identity: Identity, caller: Caller) -> str:
        with self._lock:
            if not identity.name:
                name = profiles.SCRATCH_MARK + uuid.uuid4().hex
                journal = Journal(None, replace(identity, name=name))
                self._profiles[name] = self._named[name] = Profile(journal, caller.token)
                return name
            if not profiles.folder_of(identity.name).exists():
                with (
                    profiles.creating(identity.name) as folder,
                    closing(Log(folder / profiles.LOG, identity)),
                ):
                    pass
            return identity.name

    def _choose(self, source: str, target: str, model: str, progress: Progress) -> Files:
        """The model that was asked for, or the catalogue's first that can be had."""
        failures = []
        for name in [model] if model else [entry.name for entry in catalogue.candidates(source, target)]:
            try:
                return download.fetch(name, "", progress)
            except NotFound as error:
                failures.append(str(error))
        raise NotFound("; ".join(failures))


def _check(identity: Identity, source: str, target: str, model: str) -> None:
    own = identity.source_language, identity.target_language
    if not all(
        languages.match(asked, tag) for asked, tag in zip((source, target), own, strict=True) if asked
    ):
        asked = f"{source or own[0]} to {target or own[1]}"
        raise Conflict(f"the profile {identity.name!r} translates {own[0]} to {own[1]}, not {asked}")
    if model not in ("", identity.model.name):
        raise Conflict(f"the profile {identity.name!r} uses the model {identity.model.name}, not {model}")
