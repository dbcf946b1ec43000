"""The calls of `translator.proto`: each checks its request, hands it on, and packs the answer."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from threading import Event

import bipcat
from bipcat import (
    BipcatError,
    Conflict,
    Content,
    Download,
    InvalidInput,
    Pair,
    Scale,
    Term,
    Verdict,
    limits,
    wire,
)
from bipcat.v1 import translator_pb2 as pb
from bipcat_server.models.model import Device
from bipcat_server.service.allocator import Sweeper
from bipcat_server.service.calls import Call, Caller
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.registry import Registry
from bipcat_server.service.session import Session
from bipcat_server.service.sessions import Sessions
from bipcat_server.store import archive, journal, lines, profiles, soundness
from bipcat_server.store.events import Feedback, Rating

_MOST_ALTERNATIVES = 20
_PAGE = 500
_NEWS_SECONDS = 0.25
_CHUNK = 1 << 20


def _content(message: pb.Content, what: str) -> Content:
    _count(message.runs, limits.SEGMENT_CHARACTERS, f"runs of text and codes in the {what}")
    return soundness.check_content(wire.unpack_content(message), what)


def _count(items: Sized, limit: int, what: str) -> None:
    if len(items) > limit:
        raise InvalidInput(f"there are {len(items):,} {what}; the limit is {limit:,}")


def _id(value: str, what: str, needed: bool = False) -> str:
    if len(value) > limits.ID_CHARACTERS or (needed and not value):
        raise InvalidInput(f"a {what} has from 1 to {limits.ID_CHARACTERS:,} characters")
    return value


def _reward(value: float) -> float:
    if not 0 <= value <= 1:
        raise InvalidInput(f"a reward is from 0 to 1, not {value}")
    return value


def _pair(message: pb.Segment | pb.Pair, target: pb.Content) -> Pair:
    ids = _id(message.document_id, "document id"), _id(message.segment_id, "segment id")
    return Pair(_content(message.source, "source"), _content(target, "target"), *ids)


def _terms(message: pb.Segment | pb.TranslateRequest) -> list[Term]:
    _count(message.terms, limits.TERMS, "glossary terms")
    return [Term(term.source, term.target) for term in message.terms]


@contextmanager
def _received(chunks: Iterable[bytes]) -> Iterator[Path]:
    with profiles.workspace() as folder:
        with (folder / "upload").open("wb") as file:
            for chunk in chunks:
                if file.write(chunk) and file.tell() > archive.MOST_BYTES:
                    raise InvalidInput(f"the file is larger than {archive.MOST_BYTES >> 30} GB")
        yield folder / "upload"


class Handlers:
    def __init__(self, device: Device, threads: int) -> None:
        self._priority = Priority()
        self._sweeper = Sweeper()
        self._sessions = Sessions(self._priority)
        self.registry = Registry(device, threads, self._priority, self._sessions.wake)
        self._clients: dict[str, tuple[Event, list[Profile], Caller]] = {}

    def dismiss_clients(self) -> None:
        for gone, *_ in list(self._clients.values()):
            gone.set()

    def tidy(self, idle_seconds: float) -> None:
        self._sessions.drop_idle(idle_seconds)
        self.registry.unload(idle_seconds)
        if not self._priority.keystrokes:
            self._sweeper.sweep()

    def close(self) -> None:
        self._sessions.stop()
        self.registry.close()

    def Attach(self, request: pb.AttachRequest, call: Call) -> Iterator[pb.AttachResponse]:
        client, gone = uuid.uuid4().hex, Event()
        self._clients[client] = gone, [], call.caller
        try:
            if call.context.add_callback(gone.set):
                yield pb.AttachResponse(client=client)
                gone.wait()
        finally:
            for profile in self._clients.pop(client)[1]:
                self._drop(profile)

    def ListModels(self, request: pb.ListModelsRequest, call: Call) -> pb.ListModelsResponse:
        models = self.registry.models(request.source_language, request.target_language)
        return pb.ListModelsResponse(models=[pb.Model(**asdict(model)) for model in models])

    def OpenProfile(self, request: pb.OpenProfileRequest, call: Call) -> Iterator[pb.OpenProfileResponse]:
        if not request.name:
            client = self._clients.get(request.client)
            if client is None or client[2] != call.caller:
                raise InvalidInput("a scratch profile needs the client's name from Attach")
            if len(client[1]) >= limits.SCRATCH_PROFILES:
                raise Conflict(f"a connection has at most {limits.SCRATCH_PROFILES} scratch profiles")
        news: SimpleQueue[Download | None] = SimpleQueue()

        def progress(download: Download) -> None:
            if not call.context.is_active():
                raise BipcatError("the download was cancelled")
            news.put(download)

        def open_profile() -> Profile:
            languages = request.source_language, request.target_language
            profile = self.registry.open(
                request.name, *languages, _id(request.model, "model's name"), call, progress
            )
            if not request.name:
                if owner := self._clients.get(request.client):
                    owner[1].append(profile)
                else:
                    self._drop(profile)
            return profile

        with ThreadPoolExecutor(1) as worker:
            opening = worker.submit(open_profile)
            opening.add_done_callback(lambda _: news.put(None))
            for download in iter(news.get, None):
                yield pb.OpenProfileResponse(download=pb.Download(**download._asdict()))
        yield pb.OpenProfileResponse(profile=wire.pack_profile(opening.result().info()))

    def ListProfiles(self, request: pb.ListProfilesRequest, call: Call) -> pb.ListProfilesResponse:
        return pb.ListProfilesResponse(profiles=map(wire.pack_profile, self.registry.all(call.caller)))

    def GetProfile(self, request: pb.GetProfileRequest, call: Call) -> pb.GetProfileResponse:
        return pb.GetProfileResponse(
            profile=wire.pack_profile(self.registry.get(request.profile, call).info())
        )

    def Configure(self, request: pb.ConfigureRequest, call: Call) -> pb.ConfigureResponse:
        profile = self.registry.get(request.profile, call)
        profile.configure({field.name: value for field, value in request.settings.ListFields()})
        return pb.ConfigureResponse(profile=wire.pack_profile(profile.info()))

    def DeleteProfile(self, request: pb.DeleteProfileRequest, call: Call) -> pb.DeleteProfileResponse:
        self._drop(self.registry.get(request.profile, call), delete=True)
        return pb.DeleteProfileResponse()

    def ExportProfile(
        self, request: pb.ExportProfileRequest, call: Call
    ) -> Iterator[pb.ExportProfileResponse]:
        with profiles.workspace() as folder, (folder / "export").open("w+b") as file:
            self.registry.get(request.profile, call).export(file)
            file.seek(0)
            while chunk := file.read(_CHUNK):
                yield pb.ExportProfileResponse(chunk=chunk)

    def ImportProfile(
        self, requests: Iterator[pb.ImportProfileRequest], call: Call
    ) -> pb.ImportProfileResponse:
        first = next(requests, pb.ImportProfileRequest())
        if first.name:
            call.caller.check_profile(first.name)
        with _received(request.chunk for request in chain([first], requests)) as path:
            name = archive.read(path, first.name, call.caller.check_import)
        return pb.ImportProfileResponse(profile=wire.pack_profile(self.registry.get(name, call).info()))

    def OpenSegment(self, request: pb.OpenSegmentRequest, call: Call) -> pb.OpenSegmentResponse:
        self._session(request.segment, call)
        self._sessions.wake()
        return pb.OpenSegmentResponse()

    def CloseSegment(self, request: pb.CloseSegmentRequest, call: Call) -> pb.CloseSegmentResponse:
        self._sessions.close(self.registry.get(request.segment.profile, call), request.segment.handle)
        return pb.CloseSegmentResponse()

    def Suggest(self, request: pb.SuggestRequest, call: Call) -> Iterator[pb.SuggestResponse]:
        if request.mode not in (pb.MODE_UNSPECIFIED, pb.MODE_COMPLETE, pb.MODE_GUIDED):
            raise InvalidInput(f"there is no mode {request.mode}")
        session, prefix = self._session(request.segment, call), _content(request.prefix, "prefix")
        if request.mode == pb.MODE_GUIDED:  # it waits for the learner, so it must not hold the learner back
            yield pb.SuggestResponse(suggestion=wire.pack_suggestion(session.guide(prefix)))
            return
        with self._priority.keystroke():
            for suggestion in session.complete(prefix, cancelled=lambda: not call.context.is_active()):
                yield pb.SuggestResponse(suggestion=wire.pack_suggestion(suggestion))

    def ListAlternatives(
        self, request: pb.ListAlternativesRequest, call: Call
    ) -> pb.ListAlternativesResponse:
        if not 1 <= request.count <= _MOST_ALTERNATIVES:
            raise InvalidInput(f"ask for 1 to {_MOST_ALTERNATIVES} alternatives")
        session, prefix = self._session(request.segment, call), _content(request.prefix, "prefix")
        with self._priority.keystroke():
            return pb.ListAlternativesResponse(words=session.alternatives(prefix, request.count))

    def Translate(self, request: pb.TranslateRequest, call: Call) -> Iterator[pb.TranslateResponse]:
        _count(request.sources, limits.BATCH, "sources in one call")
        profile, sources = (
            self.registry.get(request.profile, call),
            [_content(each, "source") for each in request.sources],
        )
        for done in profile.translate(
            self.registry.learner(profile), sources, _terms(request), self._priority.pause
        ):
            translations = [
                pb.Translation(index=index, target=wire.pack_content(target)) for index, target in done
            ]
            yield pb.TranslateResponse(translations=translations)

    def Rate(self, request: pb.RateRequest, call: Call) -> pb.RateResponse:
        reward, feedback_id = _reward(request.reward), _id(request.feedback_id, "feedback id", needed=True)
        self._session(request.segment, call).rate(feedback_id, request.suggestion_id, reward)
        return pb.RateResponse()

    def RateText(self, request: pb.RateTextRequest, call: Call) -> pb.RateTextResponse:
        reward, feedback_id = _reward(request.reward), _id(request.feedback_id, "feedback id", needed=True)
        profile, pair = (
            self.registry.get(request.segment.profile, call),
            _pair(request.segment, request.target),
        )
        profile.record(feedback_id, lambda: profile.text_rating(pair, reward))
        return pb.RateTextResponse()

    def RetractRating(self, request: pb.RetractRatingRequest, call: Call) -> pb.RetractRatingResponse:
        profile = self.registry.get(request.segment.profile, call)
        profile.retract(request.feedback_id)
        if session := self._sessions.find(profile, request.segment.handle):
            session.retracted(request.feedback_id)
        return pb.RetractRatingResponse()

    def Confirm(self, request: pb.ConfirmRequest, call: Call) -> pb.ConfirmResponse:
        profile, pair = (
            self.registry.get(request.segment.profile, call),
            _pair(request.segment, request.target),
        )
        feedback_id = _id(request.feedback_id, "feedback id", needed=True)
        if Content(pair.source).text.strip() and Content(pair.target).text.strip():
            profile.record(feedback_id, lambda: profile.confirmation(pair))
        return pb.ConfirmResponse()

    def RetractConfirmation(
        self, request: pb.RetractConfirmationRequest, call: Call
    ) -> pb.RetractConfirmationResponse:
        self.registry.get(request.segment.profile, call).unconfirm(_pair(request.segment, request.target))
        return pb.RetractConfirmationResponse()

    def Learn(self, request: pb.LearnRequest, call: Call) -> pb.LearnResponse:
        _count(request.pairs, limits.BATCH, "pairs in one call")
        pairs = [_pair(pair, pair.target) for pair in request.pairs]
        return pb.LearnResponse(learned=self.registry.get(request.profile, call).learn(pairs))

    def WaitUntilLearned(
        self, request: pb.WaitUntilLearnedRequest, call: Call
    ) -> pb.WaitUntilLearnedResponse:
        learner = self.registry.learner(self.registry.get(request.profile, call))
        while call.context.is_active() and not learner.wait(timeout=0.5):
            pass
        return pb.WaitUntilLearnedResponse()

    def ListFeedback(self, request: pb.ListFeedbackRequest, call: Call) -> Iterator[pb.ListFeedbackResponse]:
        entries = self.registry.get(request.profile, call).journal.in_force(request.limit)
        for start in range(0, len(entries), _PAGE):
            page = [
                bipcat.Feedback(
                    number,
                    datetime.fromtimestamp(when, UTC),
                    event.source,
                    event.target,
                    event.document_id,
                    event.segment_id,
                    event.reward if isinstance(event, Rating) else None,
                )
                for number, when, _, event in entries[start : start + _PAGE]
                if isinstance(event, Feedback)
            ]
            yield pb.ListFeedbackResponse(feedback=map(wire.pack_feedback, page))

    def Forget(self, request: pb.ForgetRequest, call: Call) -> pb.ForgetResponse:
        profile = self.registry.get(request.profile, call)
        selects = journal.selector(
            profile.journal.log,
            request.document_id,
            request.segment_id,
            request.source,
            min(request.event, 1 << 62),
        )
        return pb.ForgetResponse(forgotten=profile.forget(selects))

    def Rollback(self, request: pb.RollbackRequest, call: Call) -> pb.RollbackResponse:
        profile, point = self.registry.get(request.profile, call), request.WhichOneof("point")
        if point is None or not math.isfinite(request.time):
            raise InvalidInput("name an event or a time to roll back to")
        event = request.event if point == "event" else profile.journal.log.last(until=request.time)
        return pb.RollbackResponse(undone=profile.roll_back(event))

    def Replay(self, request: pb.ReplayRequest, call: Call) -> Iterator[pb.ReplayResponse]:
        profile = self.registry.get(request.profile, call)
        if request.model in ("", profile.journal.log.identity.model.name):
            with suppress(BipcatError):  # or the replay would be compared with a state that lags
                self.WaitUntilLearned(pb.WaitUntilLearnedRequest(profile=request.profile), call)
            if not call.context.is_active():
                return
        before = self.registry.start_over(profile, _id(request.model, "model's name"), call.caller)
        self._sessions.close(profile)
        learner = self.registry.learner(profile)
        total = profile.journal.history.pending(0)
        while not learner.wait(timeout=0.25):
            yield pb.ReplayResponse(done=max(total - learner.pending, 0), total=total)
        with profile.journal.lock:
            learner.save()
            same = before == profile.journal.checkpoints.digest()
        yield pb.ReplayResponse(done=total, total=total, same=same)

    def Retrain(self, request: pb.RetrainRequest, call: Call) -> Iterator[pb.RetrainResponse]:
        from bipcat_server.service.retraining import retrain  # with PyTorch and scikit-learn

        profile, due, stage = self.registry.get(request.profile, call), 0.0, ""
        learner, pause = self.registry.learner(profile), self._priority.pause
        with closing(retrain(profile, learner, request.objective, pause, request.lay_out_only)) as run:
            for news in run:
                if isinstance(news, Verdict):
                    yield pb.RetrainResponse(verdict=pb.Verdict(**asdict(news)))
                elif not call.context.is_active():
                    return
                elif news.stage != stage or time.monotonic() > due:
                    stage, due = news.stage, time.monotonic() + _NEWS_SECONDS
                    yield pb.RetrainResponse(progress=pb.Retraining(**news._asdict()))

    def UndoRetraining(self, request: pb.UndoRetrainingRequest, call: Call) -> pb.UndoRetrainingResponse:
        self.registry.get(request.profile, call).undo_retraining()
        return pb.UndoRetrainingResponse()

    def ExportLog(self, request: pb.ExportLogRequest, call: Call) -> Iterator[pb.ExportLogResponse]:
        written = lines.write(self.registry.get(request.profile, call).journal)
        while chunk := b"".join(islice(written, _PAGE)):
            for start in range(0, len(chunk), _CHUNK):
                yield pb.ExportLogResponse(chunk=chunk[start : start + _CHUNK])

    def ImportLog(self, requests: Iterator[pb.ImportLogRequest], call: Call) -> pb.ImportLogResponse:
        first = next(requests, pb.ImportLogRequest())
        profile = self.registry.get(first.profile, call)
        scale = Scale(first.scale.worst, first.scale.best) if first.HasField("scale") else None
        with _received(request.chunk for request in chain([first], requests)) as path:
            added = profile.take_in(lines.Incoming(path, profile.journal.log.identity, scale))
        fields = added._asdict()
        fields["scale"] = added.scale._asdict()
        return pb.ImportLogResponse(**fields)

    def _session(self, segment: pb.Segment, call: Call) -> Session:
        profile = self.registry.get(segment.profile, call)
        learner = self.registry.learner(profile)

        def make() -> Session:
            return Session(profile, learner, _pair(segment, pb.Content()), _terms(segment))

        return self._sessions.get(learner, _id(segment.handle, "segment handle", needed=True), make)

    def _drop(self, profile: Profile, delete: bool = False) -> None:
        self.registry.drop(profile, delete)
        self._sessions.close(profile)
        for _, scratch, _ in list(self._clients.values()):
            if profile in scratch:
                scratch.remove(profile)
