"""A model that the command trained, behind a real server."""

from pathlib import Path

import pytest

import bipcat
from bipcat import Code, CodeKind, Content, InvalidInput, Mode, Term
from bipcat_desktop.headless.rater import Rater
from tests.pretraining import toy
from tests.support import private_home

SOURCE, TARGET = "The child finds a red hat, today.", "L'enfant trouve un chapeau rouge, aujourd'hui."


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    result = toy.pretrain(toy.write(folder / "pairs.tsv"), folder / "model", "--width", "64", "--passes", "8")
    assert result.returncode == 0, result.stderr
    assert "Pass 8 of 8" in result.stderr
    with pytest.MonkeyPatch.context() as patch, private_home(folder / "home"):
        patch.setenv("BIPCAT_MODELS", str(folder / "models"))
        yield folder / "model"


@pytest.fixture
def server(model):
    with bipcat.connect() as connection:
        yield connection


@pytest.fixture
def profile(server, model):
    return server.profile(None, "en-GB", "fr", model=model)


def test_unseen_sentences_come_back_cased_and_detokenised(profile):
    sources, targets = map(list, zip(*toy.UNSEEN, strict=True))
    assert profile.translate(sources) == targets


def test_a_model_of_format_1_still_translates(server):
    profile = server.profile(None, "en", "fr", model=Path(__file__).parent / "fixtures/format-1")
    assert profile.translate([SOURCE]) == [TARGET]


def test_a_low_rating_in_complete_mode_brings_other_words(profile):
    profile.configure(prompts_per_segment=3)
    with profile.segment("The doctor sells a wheelbarrow without wheels.") as segment:
        first = segment.suggest("")
        assert first.request
        segment.rate(first, 0)
        assert segment.suggest("").text != first.text


def test_another_language_pair_is_refused(server, model):
    with pytest.raises(InvalidInput, match="does not translate fr to en"):
        server.profile(None, "fr", "en", model=model)


def test_every_prefix_is_completed(profile):
    with profile.segment(SOURCE) as segment:
        for size in range(len(TARGET)):
            assert TARGET[:size] + segment.suggest(TARGET[:size]).text == TARGET
        assert segment.suggest("L'enfant trouve un mant").text.startswith("eau ")
        assert segment.suggest("Ωж ☃ trouve un chap").text.startswith("eau")


@pytest.mark.parametrize("literal", ["{item}", "https://example.org/a", "Ωμέγα", "%s", "Kathmandu"])
def test_what_the_model_cannot_read_is_kept_in_its_place(profile, literal):
    assert profile.translate([f"The baker sells a red {literal} in Paris."]) == [
        f"Le boulanger vend un {literal} rouge à Paris."
    ]


def test_unknown_words_do_not_derail_the_rest(profile):
    [translation] = profile.translate(["The doctor sells a red wheelbarrow in Paris."])
    assert translation.startswith("Le médecin vend un ")
    assert translation.endswith(" à Paris.")
    assert "<unk>" not in translation


def test_a_glossary_term_is_used(profile):
    assert "béret" in profile.translate([SOURCE], terms=[Term("hat", "béret")])[0].lower()


def test_tags_follow_their_words(profile):
    opening, closing = Code(CodeKind.OPEN, "b"), Code(CodeKind.CLOSE, "b")
    source = Content("The baker sells a green ", opening, "coat", closing, " in Paris.")
    target = Content("Le boulanger vend un ", opening, "manteau", closing, " vert à Paris.")
    assert profile.translate([source]) == [target]


def test_a_confirmed_word_is_suggested_in_another_sentence(profile):
    with profile.segment("The baker sells a green coat.") as segment:
        segment.confirm("Le boulanger vend un pardessus vert.")
    profile.wait_until_learned()
    with profile.segment("The painter hides a black coat.") as segment:
        assert segment.suggest("Le peintre cache un par").text.startswith("dessus")


@pytest.mark.parametrize(
    ("learner", "mode"),
    [("default", Mode.GUIDED), ("published", Mode.GUIDED), ("sentence", Mode.GUIDED), ("default", None)],
)
def test_ratings_and_confirmations_replay_to_the_bit(server, model, learner, mode):
    profile = server.profile(f"{learner}-{mode}", "en", "fr", model=model)
    profile.configure(learner=learner)
    for source, target in toy.UNSEEN[:3]:
        with profile.segment(source.replace(" a ", " a spare ")) as segment:
            assert Rater().rate_segment(profile, segment, target, mode, 0.8)
            segment.confirm(target)
    profile.wait_until_learned()
    info = profile.info()
    assert info.ratings >= 3
    assert info.critic_error > 0
    assert not info.notice
    assert profile.replay()
