"""The models and profiles that the server has open."""

import logging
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
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.store import profiles
from bipcat_server.store.journal import Journal
from bipcat_server.store.log import Identity, Log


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
        self._profiles: dict[Path | str, Profile] = {}
        self._named: dict[str, Profile] = {}

    def models(self, source: str, target: str) -> list[ModelInfo]:
        entries = catalogue.candidates(languages.normalise(source), languages.normalise(target))
        return [
            files.info if (files := download.find(name)) else ModelInfo(name, "", licence, megabytes * 10**6)
            for name, licence, megabytes in entries
        ]

    def get(self, name: str) -> Profile:
        """A profile that exists."""
        if profile := self._named.get(name):
            return profile
        if name.startswith(profiles.SCRATCH_MARK):
            raise NotFound("the scratch profile has gone with its connection")
        folder = profiles.folder_of(name)
        with self._lock:
            if not folder.exists():
                raise NotFound(f"there is no profile named {name!r}; to create it, give both languages")
            self._named[name] = self._at(folder)
            return self._named[name]

    def all(self) -> list[ProfileInfo]:
        """One profile that cannot be read must not hide the others. Opening it says what is wrong."""
        found = []
        for folder in profiles.all_folders():
            try:
                found.append(self._at(folder).info())
            except BipcatError as error:
                logging.warning("%s", error)
        return sorted(found, key=lambda info: info.name.casefold())

    def open(self, name: str, source: str, target: str, model: str, progress: Progress) -> Profile:
        """A profile with its model loaded. It is created if need be, and is a scratch one if it has no name."""
        source, target = (tag and languages.normalise(tag) for tag in (source, target))
        if not name and not (source and target):
            raise InvalidInput("give both languages, with --from and --to")
        if source and target and not (name and profiles.folder_of(name).exists()):
            loaded = self.load(self._choose(source, target, model, progress))
            loaded.direction(source, target)
            name = self._create(Identity(name, source, target, loaded.info, Settings()))
        profile = self.get(name)
        _check(profile.journal.log.identity, source, target, model)
        self.learner(profile, progress)
        return profile

    def learner(self, profile: Profile, progress: Progress = _silently) -> Learner:
        if profile.learner is None:
            identity = profile.journal.log.identity
            model = self.load(download.fetch(identity.model.name, identity.model.revision, progress))
            direction = model.direction(identity.source_language, identity.target_language)
            with profile.journal.lock:
                profile.learner = profile.learner or Learner(
                    direction, profile.journal, self._priority.pause, self._changed
                )
        return profile.learner

    def start_over(self, profile: Profile, model: str) -> str:
        """Drops all that a profile has learned, perhaps for another base model. Returns the old state's digest."""
        journal, info = profile.journal, profile.journal.log.identity.model
        loaded = self.load(download.fetch(model or info.name, "" if model else info.revision, _silently))
        direction = loaded.direction(
            journal.log.identity.source_language, journal.log.identity.target_language
        )
        with journal.lock:
            if profile.learner:
                profile.learner.close()
            before = journal.checkpoints.digest()
            journal.checkpoints.drop_from(0)
            journal.log.set_identity(replace(journal.log.identity, model=loaded.info))
            profile.learner = Learner(direction, journal, self._priority.pause, self._changed)
        return before

    def load(self, files: Files) -> Model:
        """A model stays while a profile uses it, and the last one used stays in any case."""
        key = files.info.name, files.info.revision
        with self._loading:
            model = self._models.get(key) or Model(files, self._device, self._threads)
            self._models[key] = self._last_model = model
            return model

    def drop(self, profile: Profile, delete: bool = False) -> None:
        with self._lock:
            self._named = {name: other for name, other in self._named.items() if other is not profile}
            if self._profiles.pop(profile.journal.folder or profile.name, None):
                profile.close()
                if delete and profile.journal.folder:
                    profiles.delete(profile.journal.folder)

    def learning(self) -> bool:
        """Whether a stored profile is still working through its feedback."""
        stored = [profile for profile in list(self._profiles.values()) if profile.journal.folder]
        return any(profile.learner and profile.learner.busy for profile in stored)

    def close(self) -> None:
        for profile in list(self._profiles.values()):
            self.drop(profile)

    def _at(self, folder: Path) -> Profile:
        with self._lock:
            if folder not in self._profiles:
                self._profiles[folder] = Profile(Journal(folder))
            return self._profiles[folder]

    def _create(self, identity: Identity) -> str:
        with self._lock:
            if not identity.name:
                name = profiles.SCRATCH_MARK + uuid.uuid4().hex
                self._profiles[name] = self._named[name] = Profile(
                    Journal(None, replace(identity, name=name))
                )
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
