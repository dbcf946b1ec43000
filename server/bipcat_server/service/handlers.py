"""The calls of `translator.proto`: each checks its request, hands it on, and packs the answer."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, islice
from queue import SimpleQueue

import bipcat
from bipcat import BipcatError, Content, Download, InvalidInput, Scale, Verdict, limits, wire
from bipcat.v1 import translator_pb2 as pb
from bipcat_server.models.model import Device
from bipcat_server.service import checked
from bipcat_server.service.allocator import Sweeper
from bipcat_server.service.calls import Call
from bipcat_server.service.clients import Clients
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.registry import Registry
from bipcat_server.service.session import Session
from bipcat_server.service.sessions import Sessions
from bipcat_server.store import archive, journal, lines, profiles
from bipcat_server.store.events import Feedback, Rating

_MOST_ALTERNATIVES = 20
_PAGE = 500
_NEWS_SECONDS = 0.25
_CHUNK = 1 << 20


class Handlers:
    def __init__(self, device: Device, threads: int) -> None:
        self._priority = Priority()
        self._sweeper = Sweeper()
        self._sessions = Sessions(self._priority)
        self.registry = Registry(device, threads, self._priority, self._sessions.wake)
        self.clients = Clients(self._drop)

    def tidy(self, idle_seconds: float) -> None:
        self._sessions.drop_idle(idle_seconds)
        self.registry.unload(idle_seconds)
        if not self._priority.keystrokes:
            self._sweeper.sweep()

    def close(self) -> None:
        self._sessions.stop()
        self.registry.close()

    def Attach(self, request: pb.AttachRequest, call: Call) -> Iterator[pb.AttachResponse]:
        with closing(self.clients.attach(call)) as names:
            for name in names:
                yield pb.AttachResponse(client=name)

    def ListModels(self, request: pb.ListModelsRequest, call: Call) -> pb.ListModelsResponse:
        models = self.registry.models(request.source_language, request.target_language)
        return pb.ListModelsResponse(models=[pb.Model(**asdict(model)) for model in models])

    def OpenProfile(self, request: pb.OpenProfileRequest, call: Call) -> Iterator[pb.OpenProfileResponse]:
        if not request.name:
            self.clients.check_room(request.client, call.caller)
        news: SimpleQueue[Download | None] = SimpleQueue()

        def progress(download: Download) -> None:
            if not call.context.is_active():
                raise BipcatError("the download was cancelled")
            news.put(download)

        def open_profile() -> Profile:
            languages = request.source_language, request.target_language
            profile = self.registry.open(
                request.name, *languages, checked.name(request.model, "model's name"), call, progress
            )
            if not request.name:
                self.clients.own(request.client, profile)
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
        profile.configure(checked.changes(request.settings))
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
        with checked.upload(request.chunk for request in chain([first], requests)) as path:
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
        session, prefix = self._session(request.segment, call), checked.content(request.prefix, "prefix")
        if request.mode == pb.MODE_GUIDED:  # it waits for the learner, so it must not hold the learner back
            yield pb.SuggestResponse(suggestion=wire.pack_suggestion(session.guide(prefix)))
            return
        with self._priority.keystroke():
            for suggestion in session.complete(prefix, lambda: not call.context.is_active(), request.pieces):
                yield pb.SuggestResponse(suggestion=wire.pack_suggestion(suggestion))
        self._sessions.wake()

    def ListAlternatives(
        self, request: pb.ListAlternativesRequest, call: Call
    ) -> pb.ListAlternativesResponse:
        if not 1 <= request.count <= _MOST_ALTERNATIVES:
            raise InvalidInput(f"ask for 1 to {_MOST_ALTERNATIVES} alternatives")
        session, prefix = self._session(request.segment, call), checked.content(request.prefix, "prefix")
        with self._priority.keystroke():
            return pb.ListAlternativesResponse(words=session.alternatives(prefix, request.count))

    def Translate(self, request: pb.TranslateRequest, call: Call) -> Iterator[pb.TranslateResponse]:
        checked.count(request.sources, limits.BATCH, "sources in one call")
        profile = self.registry.get(request.profile, call)
        sources = [checked.content(each, "source") for each in request.sources]
        learner = self.registry.learner(profile)
        for done in profile.translate(learner, sources, checked.terms(request), self._priority.pause):
            translations = [
                pb.Translation(index=index, target=wire.pack_content(target)) for index, target in done
            ]
            yield pb.TranslateResponse(translations=translations)

    def Rate(self, request: pb.RateRequest, call: Call) -> pb.RateResponse:
        reward, feedback_id = checked.reward(request.reward), checked.feedback_id(request)
        self._session(request.segment, call).rate(feedback_id, request.suggestion_id, reward)
        return pb.RateResponse()

    def RateText(self, request: pb.RateTextRequest, call: Call) -> pb.RateTextResponse:
        reward, feedback_id = checked.reward(request.reward), checked.feedback_id(request)
        profile = self.registry.get(request.segment.profile, call)
        pair, own = checked.pair(request.segment, request.target), checked.own_settings(request.segment)
        profile.record(feedback_id, lambda: profile.text_rating(pair, reward, own))
        return pb.RateTextResponse()

    def RetractRating(self, request: pb.RetractRatingRequest, call: Call) -> pb.RetractRatingResponse:
        profile = self.registry.get(request.segment.profile, call)
        profile.retract(request.feedback_id)
        if session := self._sessions.find(profile, request.segment.handle):
            session.retracted(request.feedback_id)
        return pb.RetractRatingResponse()

    def Confirm(self, request: pb.ConfirmRequest, call: Call) -> pb.ConfirmResponse:
        profile = self.registry.get(request.segment.profile, call)
        pair, own = checked.pair(request.segment, request.target), checked.own_settings(request.segment)
        feedback_id = checked.feedback_id(request)
        if Content(pair.source).text.strip() and Content(pair.target).text.strip():
            profile.record(feedback_id, lambda: profile.confirmation(pair, own=own))
        return pb.ConfirmResponse()

    def RetractConfirmation(
        self, request: pb.RetractConfirmationRequest, call: Call
    ) -> pb.RetractConfirmationResponse:
        self.registry.get(request.segment.profile, call).unconfirm(
            checked.pair(request.segment, request.target)
        )
        return pb.RetractConfirmationResponse()

    def Learn(self, request: pb.LearnRequest, call: Call) -> pb.LearnResponse:
        checked.count(request.pairs, limits.BATCH, "pairs in one call")
        pairs = [checked.pair(pair, pair.target) for pair in request.pairs]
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
        before = self.registry.start_over(profile, checked.name(request.model, "model's name"), call.caller)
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
        with checked.upload(request.chunk for request in chain([first], requests)) as path:
            added = profile.take_in(lines.Incoming(path, profile.journal.log.identity, scale))
        fields = added._asdict()
        fields["scale"] = added.scale._asdict()
        return pb.ImportLogResponse(**fields)

    def _session(self, segment: pb.Segment, call: Call) -> Session:
        profile = self.registry.get(segment.profile, call)
        learner = self.registry.learner(profile)

        def make() -> Session:
            about = checked.pair(segment, pb.Content())
            return Session(profile, learner, about, checked.terms(segment), checked.own_settings(segment))

        return self._sessions.get(learner, checked.name(segment.handle, "segment handle", needed=True), make)

    def _drop(self, profile: Profile, delete: bool = False) -> None:
        self.registry.drop(profile, delete)
        self._sessions.close(profile)
        self.clients.disown(profile)
