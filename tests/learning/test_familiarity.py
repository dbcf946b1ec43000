"""An adapter holds back on text unlike that which it learned from."""

from bipcat_server.learning.familiarity import having_seen, is_unfamiliar

LEARNED = [f"Open the {part} and check the {other}." for part in ("valve", "pump", "lid") for other in "abcd"]


def test_only_text_unlike_what_was_learned_is_unfamiliar():
    arrays = having_seen({}, LEARNED)
    assert not is_unfamiliar(arrays, "Open the lid and check the pump.")
    assert is_unfamiliar(arrays, "Parliament voted on Tuesday to delay the budget.")
    assert not is_unfamiliar({}, "Parliament voted on Tuesday to delay the budget.")


def test_a_segment_counts_once_however_often_it_is_rated_and_the_earlier_state_is_left_alone():
    before = having_seen({}, LEARNED[:1])
    after = having_seen(before, [LEARNED[0], "Close it.", "Close it."])
    assert after["seen_shares"].tolist() == [0, 0]
    assert after["seen"].sum() > before["seen"].sum()
