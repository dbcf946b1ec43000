"""Short, seeded forms of the two long scripts."""

from tests.faults import crowd, kills


def test_kills_lose_nothing_and_count_nothing_twice(own_home, tmp_path):
    assert kills.run(4, 0, tmp_path / "export.bipcat")["replays"] == 1


def test_eight_clients_on_four_profiles_see_only_their_own_text(own_home):
    outcome, _ = crowd.run(8, seconds=0, pace=0)
    assert outcome.confirmed == 8
    assert outcome.own_word_offered
