import random
from datetime import UTC, datetime

from rapidfuzz.distance import Levenshtein

from bipcat import Code, CodeKind, Content, Feedback, Pair
from bipcat_desktop.assist import Band, Change, Count, Edit, Side, TranslationMemory, count_words
from bipcat_desktop.documents import Segment, State


def bold(text, id="1"):
    return Content(Code(CodeKind.OPEN, id), text, Code(CodeKind.CLOSE, id))


def memory_of(*pairs, origin=""):
    memory = TranslationMemory()
    memory.add([Pair(*pair) for pair in pairs], origin)
    return memory


def test_a_match_has_a_score_and_a_diff():
    memory = memory_of(("Press the red button.", "Appuyez sur le bouton rouge."), ("Go away.", "Partez."))
    [match] = memory.matches("Press the green button.")
    assert match.score == 86  # 3 edits in 23 characters
    assert match.target == Content("Appuyez sur le bouton rouge.")
    assert match.diff == (
        Edit(Change.SAME, "Press the "),
        Edit(Change.REMOVED, "red"),
        Edit(Change.ADDED, "green"),
        Edit(Change.SAME, " button."),
    )


def test_scores_are_those_of_a_plain_scan():
    rng = random.Random(3)

    def sentence():
        return " ".join(rng.choices(["a", "to", "the", "cell", "value", "formula"], k=rng.randint(1, 12)))

    sources = list({sentence(): None for _ in range(600)})
    memory = memory_of(*((source, source.upper()) for source in sources))
    for query in [sentence() for _ in range(100)]:
        sizes = [(max(len(query), len(source)), Levenshtein.distance(query, source)) for source in sources]
        scores = sorted((100 * (size - edits) // size for size, edits in sizes), reverse=True)
        matches = memory.matches(query, minimum=70)
        assert [match.score for match in matches] == [score for score in scores[:5] if score >= 70]
        for match in matches:
            assert "".join(e.text for e in match.diff if e.change is not Change.REMOVED) == query
            assert (
                "".join(e.text for e in match.diff if e.change is not Change.ADDED) == match.entry.source.text
            )


def test_only_the_same_text_and_codes_are_exact_and_codes_are_the_new_sources():
    memory = memory_of(
        (Content("Press ", bold("Save", "7")), Content("Appuyez sur ", bold("Enregistrer", "7")))
    )
    [tagged] = memory.matches(Content("Press ", bold("Save")))
    assert (tagged.score, tagged.target) == (100, Content("Appuyez sur ", bold("Enregistrer")))
    [plain] = memory.matches("Press Save")
    assert (plain.score, plain.target) == (99, Content("Appuyez sur Enregistrer"))
    assert memory.matches(Content(bold("Press"), " Save"))[0].score == 99
    assert memory.matches("") == []


def test_confirming_again_replaces_and_confirmed_work_comes_first():
    memory = memory_of(("Save", "Sauver", "job", "1"), ("Save", "Enregistrer", "job", "1"))
    memory.add([Pair("Save", "Sauvegarder"), Pair("Save", "Garder"), Pair("Save", "Enregistrer")], "old.tmx")
    found = [(match.target.text, match.entry.origin) for match in memory.matches("Save")]
    assert found == [("Enregistrer", ""), ("Garder", "old.tmx"), ("Sauvegarder", "old.tmx")]
    memory.remove("old.tmx")
    assert len(memory) == 1


def test_the_profiles_feedback_replaces_confirmed_work_and_ratings_are_left_out():
    def feedback(source, target, reward=None):
        return Feedback(1, datetime.now(UTC), Content(source), Content(target), "", "", reward)

    memory = memory_of(("Secret plan", "Plan secret"))
    memory.set_confirmed([feedback("Open", "Ouvert", 0.2), feedback("Open", "Ouvrir")])
    assert memory.matches("Secret plan") == memory.concordance("secret") == []
    assert [match.target.text for match in memory.matches("Open")] == ["Ouvrir"]


def test_concordance_searches_either_side_through_case_codes_and_apostrophes():
    memory = memory_of(
        (Content("The ", bold("User"), " name"), "Le nom de l’utilisateur\xa0:"),
        ("A user", "Un usager (1+1)"),
    )
    assert [hit.entry.source.text for hit in memory.concordance("USER")] == ["A user", "The User name"]
    assert memory.concordance("user name")[0].spans == ((5, 15),)
    assert memory.concordance("l'utilisateur :", Side.TARGET)[0].spans == ((10, 25),)
    assert len(memory.concordance("(1+1", Side.TARGET)) == len(memory.concordance("user", limit=1)) == 1
    assert memory.concordance("usager") == memory.concordance(" ") == []


def test_each_segment_is_counted_in_one_band():
    memory = memory_of(("Press the red button.", "Appuyez sur le bouton rouge."))
    sources = [
        "Press the red button.",
        "Press the green button.",
        "Wait - 3.5 h",
        "Wait - 3.5 h",
        "请稍等 OK",
    ]
    segments = [Segment(str(number), Content(source)) for number, source in enumerate(sources)]
    segments += [
        Segment("l", Content("Acme"), locked=True),
        Segment("c", Content("Go"), Content("Va"), State.CONFIRMED),
    ]
    assert {band: count for band, count in count_words(segments, memory).items() if count.segments} == {
        Band.EXACT: Count(1, 4, 18),
        Band.FROM_85: Count(1, 4, 20),
        Band.NEW: Count(2, 7, 14),
        Band.REPETITIONS: Count(1, 3, 9),
        Band.LOCKED: Count(1, 1, 4),
        Band.FINISHED: Count(1, 1, 2),
    }
