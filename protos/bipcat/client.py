"""The typed client. Its objects may be used from several threads; every failure is a `BipcatError`."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar, overload

from bipcat import wire
from bipcat.channel import Channel
from bipcat.content import Content
from bipcat.errors import BipcatError, InvalidInput
from bipcat.files import replacing
from bipcat.segment import OpenSegment
from bipcat.v1 import translator_pb2 as pb
from bipcat.values import (
    Download,
    Feedback,
    Imported,
    ModelInfo,
    Pair,
    ProfileInfo,
    Retraining,
    Scale,
    Term,
    Verdict,
)

Progress = Callable[[int], object]
"""Told how many more items are done. An exception that it raises cancels the work."""

Item = TypeVar("Item")


def connect(
    address: str | None = None, *, token: str | None = None, certificate: Path | None = None
) -> Server:
    """Connects to HOST:PORT or, by default, to the local server, which is started if none runs.

    A team's server takes a `token`, and the `certificate` to trust if it has made its own. They default to
    `BIPCAT_TOKEN` and `BIPCAT_CERTIFICATE`.
    """
    return Server(Channel(address, token, certificate))


def _batches(items: Sequence[Item], size: int) -> Iterator[tuple[int, Sequence[Item]]]:
    return ((start, items[start : start + size]) for start in range(0, len(items), size))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(1 << 20), b"")


def _save(path: str | Path, responses: Iterable[pb.ExportProfileResponse | pb.ExportLogResponse]) -> None:
    with replacing(Path(path), private=True) as file:
        for response in responses:
            file.write(response.chunk)


def _model_name(model: str | Path | None) -> str:
    """A folder's path is made absolute, as the server has a working directory of its own."""
    return str(Path(model).resolve() if model and Path(model).is_dir() else model or "")


def _pack_terms(terms: Iterable[tuple[str, str]]) -> list[pb.Term]:
    return [pb.Term(source=source, target=target) for source, target in terms]


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._attachment = channel.stream(channel.stub.Attach, pb.AttachRequest())
        try:
            self._client = next(self._attachment).client
        except BipcatError:
            channel.close()
            raise

    @property
    def address(self) -> str:
        return self._channel.address

    def models(self, source_language: str, target_language: str) -> list[ModelInfo]:
        """The catalogue's models for a language pair, best first."""
        request = pb.ListModelsRequest(source_language=source_language, target_language=target_language)
        response = self._channel.call(self._channel.stub.ListModels, request)
        return [wire.unpack_model(model) for model in response.models]

    def profile(
        self,
        name: str | None,
        source_language: str | None = None,
        target_language: str | None = None,
        *,
        model: str | Path | None = None,
        progress: Callable[[Download], object] | None = None,
    ) -> Profile:
        """Opens a profile; named with both languages, it is created on first use.

        With no name it is a new scratch profile: the plain model, learning in memory until this connection
        ends. An exception that `progress` raises cancels a download.
        """
        if name == "":
            raise InvalidInput("a profile's name cannot be empty")
        request = pb.OpenProfileRequest(
            name=name or "",
            source_language=source_language or "",
            target_language=target_language or "",
            model=_model_name(model),
            client=self._client,
        )
        with closing(self._channel.stream(self._channel.stub.OpenProfile, request)) as responses:
            for response in responses:
                if progress and response.HasField("download"):
                    news = response.download
                    progress(Download(news.model, news.done_bytes, news.total_bytes))
        return Profile(self._channel, wire.unpack_profile(response.profile))

    def profiles(self) -> list[ProfileInfo]:
        response = self._channel.call(self._channel.stub.ListProfiles, pb.ListProfilesRequest())
        return [wire.unpack_profile(profile) for profile in response.profiles]

    def stored_profile(self, name: str) -> Profile:
        """A profile that exists, without loading its model: enough to show, export or delete it."""
        response = self._channel.call(self._channel.stub.GetProfile, pb.GetProfileRequest(profile=name))
        return Profile(self._channel, wire.unpack_profile(response.profile))

    def import_profile(self, path: str | Path, name: str | None = None) -> ProfileInfo:
        """Makes a new profile from a file that `Profile.export` wrote."""
        with Path(path).open("rb") as file:
            chunks = (pb.ImportProfileRequest(chunk=chunk) for chunk in _chunks(file))
            requests = chain([pb.ImportProfileRequest(name=name or "")], chunks)
            response = self._channel.upload(self._channel.stub.ImportProfile, requests)
        return wire.unpack_profile(response.profile)

    def close(self) -> None:
        """Ends the connection, and any call that another thread is waiting on."""
        self._attachment.close()
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Profile:
    """One client's model for one language pair."""

    def __init__(self, channel: Channel, info: ProfileInfo) -> None:
        self._channel = channel
        self._stub = channel.stub
        self.name = info.name
        self.source_language = info.source_language
        self.target_language = info.target_language
        self.model = info.model

    def info(self) -> ProfileInfo:
        response = self._channel.call(self._stub.GetProfile, pb.GetProfileRequest(profile=self.name))
        return wire.unpack_profile(response.profile)

    def configure(self, **settings: Any) -> ProfileInfo:
        """Changes the named fields of `Settings`."""
        request = pb.ConfigureRequest(profile=self.name, settings=wire.build(pb.Settings, **settings))
        return wire.unpack_profile(self._channel.call(self._stub.Configure, request).profile)

    def segment(
        self,
        source: str | Content,
        *,
        document_id: str = "",
        segment_id: str = "",
        terms: Iterable[Term] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> OpenSegment:
        """Opens a segment. Its first suggestion is prepared in idle time, so open the next one early.

        `settings` are fields of `Settings` that hold for this segment alone.
        """
        message = pb.Segment(
            handle=uuid.uuid4().hex,
            profile=self.name,
            source=wire.pack_checked(source, "source"),
            document_id=document_id,
            segment_id=segment_id,
            terms=_pack_terms(terms),
            settings=wire.build(pb.Settings, **settings) if settings else None,
        )
        self._channel.call(self._stub.OpenSegment, pb.OpenSegmentRequest(segment=message))
        return OpenSegment(self._channel, message)

    @overload
    def translate(
        self, sources: Sequence[str], *, terms: Iterable[Term] = (), progress: Progress | None = None
    ) -> list[str]: ...

    @overload
    def translate(
        self, sources: Sequence[Content], *, terms: Iterable[Term] = (), progress: Progress | None = None
    ) -> list[Content]: ...

    def translate(
        self,
        sources: Sequence[str | Content],
        *,
        terms: Iterable[Term] = (),
        progress: Progress | None = None,
    ) -> Sequence[str | Content]:
        """The translation of each source, of that source's type."""
        if isinstance(sources, str):
            raise InvalidInput("translate takes a list of sources, not one string")
        targets = list(sources)
        for index, target in self.translations(sources, terms=terms):
            targets[index] = target.text if isinstance(sources[index], str) else target
            if progress:
                progress(1)
        return targets

    def translations(
        self, sources: Sequence[str | Content], *, terms: Iterable[Term] = ()
    ) -> Generator[tuple[int, Content], None, None]:
        """Each source's index and translation as soon as it is ready. Closing the generator cancels."""
        packed, glossary = [wire.pack_checked(source, "source") for source in sources], _pack_terms(terms)
        for start, batch in _batches(packed, 2000):
            request = pb.TranslateRequest(profile=self.name, sources=batch, terms=glossary)
            with closing(self._channel.stream(self._stub.Translate, request)) as responses:
                for response in responses:
                    for translation in response.translations:
                        yield start + translation.index, wire.unpack_content(translation.target)

    def learn(self, pairs: Iterable[Pair], *, progress: Progress | None = None) -> int:
        """Learns finished work, and returns how many of the pairs were new."""
        packed = [
            pb.Pair(
                source=wire.pack_checked(pair.source, "source"),
                target=wire.pack_checked(pair.target, "target"),
                document_id=pair.document_id,
                segment_id=pair.segment_id,
            )
            for pair in pairs
        ]
        learned = 0
        for _, batch in _batches(packed, 256):
            request = pb.LearnRequest(profile=self.name, pairs=batch)
            learned += self._channel.call(self._stub.Learn, request).learned
            if progress:
                progress(len(batch))
        return learned

    def wait_until_learned(self) -> None:
        self._channel.call(self._stub.WaitUntilLearned, pb.WaitUntilLearnedRequest(profile=self.name))

    def feedback(self, limit: int | None = None) -> list[Feedback]:
        """The confirmations and ratings in force, newest first."""
        request = wire.build(pb.ListFeedbackRequest, profile=self.name, limit=limit or 0)
        responses = self._channel.stream(self._stub.ListFeedback, request)
        return [wire.unpack_feedback(entry) for response in responses for entry in response.feedback]

    def forget(self, *, document_id: str = "", segment_id: str = "", source: str = "", event: int = 0) -> int:
        """Erases the feedback that matches all that is given, and returns how much there was."""
        request = wire.build(
            pb.ForgetRequest,
            profile=self.name,
            document_id=document_id,
            segment_id=segment_id,
            source=source,
            event=event,
        )
        return self._channel.call(self._stub.Forget, request).forgotten

    def rollback(self, to: int | datetime) -> int:
        """Sets aside the feedback after an event or a time, and returns how much there was."""
        if isinstance(to, datetime):
            request = pb.RollbackRequest(profile=self.name, time=to.timestamp())
        elif to < 0:
            raise InvalidInput(f"there is no event {to}")
        else:
            request = wire.build(pb.RollbackRequest, profile=self.name, event=to)
        return self._channel.call(self._stub.Rollback, request).undone

    def replay(
        self, model: str | Path | None = None, progress: Callable[[int, int], object] | None = None
    ) -> bool:
        """Learns the log again, perhaps on another base model. Returns whether the state came out the same.

        `progress` is told how many steps are done, and of how many.
        """
        request = pb.ReplayRequest(profile=self.name, model=_model_name(model))
        for response in self._channel.stream(self._stub.Replay, request):
            if progress:
                progress(response.done, response.total)
        self.model = self.info().model
        return response.same

    def retrain(self, objective: str = "", progress: Callable[[Retraining], object] | None = None) -> Verdict:
        """Learns from the ratings since the last retraining, and adopts the result if it passes its checks.

        An exception that `progress` raises cancels the work, and the next call goes on from there.
        """
        request = pb.RetrainRequest(profile=self.name, objective=objective)
        with closing(self._channel.stream(self._stub.Retrain, request)) as responses:
            for response in responses:
                if progress and response.HasField("progress"):
                    news = response.progress
                    progress(Retraining(news.stage, news.done, news.total))
        return wire.unpack_verdict(response.verdict)

    def undo_retraining(self) -> None:
        """Takes back the retraining in force, if there is one. Feedback given since is kept."""
        self._channel.call(self._stub.UndoRetraining, pb.UndoRetrainingRequest(profile=self.name))

    def lay_out_retraining(self) -> None:
        """Puts the work in the profile's folder, for the processes of `torchrun` to do."""
        list(
            self._channel.stream(self._stub.Retrain, pb.RetrainRequest(profile=self.name, lay_out_only=True))
        )

    def export_log(self, path: str | Path) -> None:
        """Writes the feedback in force as JSON Lines."""
        _save(path, self._channel.stream(self._stub.ExportLog, pb.ExportLogRequest(profile=self.name)))

    def import_log(self, path: str | Path, scale: tuple[float, float] | None = None) -> Imported:
        """Adds such a file, or another system's scored translations. `scale` is the worst score and the best."""
        stated = scale and wire.build(pb.Scale, worst=scale[0], best=scale[1])
        with Path(path).open("rb") as file:
            chunks = (pb.ImportLogRequest(chunk=chunk) for chunk in _chunks(file))
            requests = chain([pb.ImportLogRequest(profile=self.name, scale=stated)], chunks)
            added = self._channel.upload(self._stub.ImportLog, requests)
        return Imported(
            added.ratings, added.confirmations, added.known, Scale(added.scale.worst, added.scale.best)
        )

    def export(self, path: str | Path) -> None:
        _save(
            path, self._channel.stream(self._stub.ExportProfile, pb.ExportProfileRequest(profile=self.name))
        )

    def delete(self) -> None:
        self._channel.call(self._stub.DeleteProfile, pb.DeleteProfileRequest(profile=self.name))
