"""Wrong requests get the right status, and the server goes on. The bridge's are in tests/headless."""

import math
import random

import grpc
import pytest

from bipcat import InvalidInput, limits, local, wire
from bipcat.v1 import translator_pb2 as pb
from bipcat.v1.translator_pb2_grpc import TranslatorServiceStub
from tests.support import MODEL

Status = grpc.StatusCode
METHODS = pb.DESCRIPTOR.services_by_name["TranslatorService"].methods_by_name
ODD_NAMES = ("", " a", "a\0", "a\nb", "x" * 101, "\u202e")
NOT_NUMBERS = (math.nan, math.inf, -math.inf, -0.1, 1e300)


@pytest.fixture
def ask(server):
    """Calls as a client of another language would, past the checks of ours. Returns the status."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub, own = TranslatorServiceStub(channel), local.running().token

        def call(method, token=own, **fields):
            request = getattr(pb, f"{method}Request")(**fields)
            try:
                answer = getattr(stub, method)(
                    iter([request]) if METHODS[method].client_streaming else request,
                    metadata=[("authorization", f"Bearer {token}")] if token else (),
                    timeout=60,
                )
                if METHODS[method].server_streaming:
                    list(answer)
            except grpc.RpcError as error:
                assert "\n" not in error.details()
                return error.code()
            return Status.OK

        yield call


def segment(profile, source="Press Save.", **changes):
    return {"handle": "one", "profile": profile.name, "source": wire.pack_content(source)} | changes


def test_every_call_needs_the_token(ask):
    for token in ("", "wrong", local.running().token[:-1], "x" * 2000):
        assert {ask(method, token) for method in METHODS} == {Status.UNAUTHENTICATED}


def test_unknown_ids_are_not_found(ask, profile):
    for name in ("nobody", "../../run", "~gone"):
        for method in ("GetProfile", "DeleteProfile", "ExportProfile", "Translate", "Replay", "Learn"):
            assert ask(method, profile=name) is Status.NOT_FOUND
        assert ask("Suggest", segment=segment(profile) | {"profile": name}) is Status.NOT_FOUND
    assert {
        ask("Rate", segment=segment(profile), feedback_id="a", suggestion_id="none", reward=1),
        ask("RetractRating", segment=segment(profile), feedback_id="none"),
        ask("Forget", profile=profile.name, event=2**64 - 1),
        ask("Rollback", profile=profile.name, event=2**64 - 1),
        ask("Replay", profile=profile.name, model="no such\0model"),
    } == {Status.NOT_FOUND}


def test_odd_names_bad_numbers_and_oversized_requests_are_invalid(ask, profile):
    name, plain, long = profile.name, segment(profile), "x" * (limits.SEGMENT_CHARACTERS + 1)
    code = {"code": {"kind": pb.CODE_KIND_STANDALONE, "id": "1"}}
    sources = (
        {"runs": [{"text": long}]},
        {"runs": [{"text": ""}] * len(long)},
        {"runs": [code] * (limits.SEGMENT_CODES + 1)},
        {"runs": [{"code": {"kind": 9}}]},
        {"runs": [{"code": {"kind": pb.CODE_KIND_OPEN, "id": long}}]},
    )
    for method, fields in (
        *(("GetProfile", {"profile": odd}) for odd in ODD_NAMES),
        *(
            ("OpenProfile", {"name": odd, "source_language": "en", "target_language": "fr"})
            for odd in ODD_NAMES
        ),
        ("OpenProfile", {"name": "~a", "source_language": "en", "target_language": "fr", "model": MODEL}),
        ("OpenProfile", {"name": "a", "source_language": "en", "target_language": "fr", "model": long}),
        ("ListModels", {"source_language": long}),
        *(("Rate", {"segment": plain, "feedback_id": "a", "reward": bad}) for bad in NOT_NUMBERS),
        *(("Configure", {"profile": name, "settings": {"rating_rate": bad}}) for bad in NOT_NUMBERS),
        ("Rollback", {"profile": name, "time": math.nan}),
        ("Rollback", {"profile": name}),
        *(("ListAlternatives", {"segment": plain, "count": bad}) for bad in (0, 2**32 - 1)),
        ("Suggest", {"segment": plain, "mode": 7}),
        *(("Suggest", {"segment": plain, "prefix": bad}) for bad in sources),
        *(("Translate", {"profile": name, "sources": [bad]}) for bad in sources),
        *(("OpenSegment", {"segment": plain | {"handle": bad}}) for bad in ("", long)),
        *(("Confirm", {"segment": plain, "feedback_id": bad}) for bad in ("", long)),
        ("Translate", {"profile": name, "sources": [{}] * (limits.BATCH + 1)}),
        ("Translate", {"profile": name, "terms": [{}] * (limits.TERMS + 1)}),
        ("Learn", {"profile": name, "pairs": [{}] * (limits.BATCH + 1)}),
        ("ImportProfile", {"chunk": b"PK"}),
    ):
        assert ask(method, **fields) is Status.INVALID_ARGUMENT, (method, str(fields)[:200])
    assert ask("ImportProfile", chunk=bytes(limits.MESSAGE_BYTES)) is Status.RESOURCE_EXHAUSTED
    assert profile.translate(["Press Save."])[0]
    assert profile.feedback() == []


def test_no_mixture_of_odd_values_is_an_internal_error(ask, profile):
    chance = random.Random(0)
    texts = ("", " ", "a", "en", "\0", "😀", "\u0301", "%s{0}", "'\"\\", "Press Save.")

    def value(field):
        if field.message_type:
            return filled(field.message_type)
        if field.name == "profile":
            return profile.name
        if field.type == field.TYPE_STRING:
            return chance.choice(texts)
        if field.type == field.TYPE_BYTES:
            return chance.choice((b"\xff\xfe\0", b'{"source": 1', b"A b.\tC d.\t1", b""))
        if field.type == field.TYPE_DOUBLE:
            return chance.choice((0, 1e-300, *NOT_NUMBERS))
        return chance.choice((False, True) if field.type == field.TYPE_BOOL else (0, 1, 2, 2**31 - 1))

    def filled(message):
        return {
            field.name: [value(field) for _ in range(2)] if field.is_repeated else value(field)
            for field in message.fields
            if chance.random() < (0.1 if field.name == "code" else 0.9)
        }

    # Opening and replaying could ask the hub for a model.
    for method in sorted(
        set(METHODS) - {"Attach", "OpenProfile", "Replay", "DeleteProfile", "ImportProfile"}
    ):
        for _ in range(8):
            fields = filled(METHODS[method].input_type)
            assert ask(method, **fields) not in (Status.INTERNAL, Status.UNKNOWN), (method, fields)


def test_the_client_refuses_what_no_message_can_carry(profile):
    for attempt in (
        lambda: profile.configure(speed=1),
        lambda: profile.configure(mu="high"),
        lambda: profile.feedback(-1),
        lambda: profile.forget(event=-1),
        lambda: profile.rollback(2**64),
        lambda: profile.segment("Press Save.").alternatives(count=-1),
    ):
        with pytest.raises(InvalidInput):
            attempt()
