"""What stays in force when feedback is taken back."""

from bipcat_server.store.history import Header, History


def history(*events):
    """Each event is a kind, or a kind and the event that it refers to."""
    pairs = [event if isinstance(event, tuple) else (event, 0) for event in events]
    return History(
        Header(number, kind, "slot", str(number), True, refers_to)
        for number, (kind, refers_to) in enumerate(pairs, 1)
    )


def lessons(past, version=0):
    return [version := lesson for lesson in iter(lambda: past.next_lesson(version), None)]


def test_taking_a_confirmation_back_restores_the_one_before():
    past = history("confirmation", "confirmation", ("retraction", 2))
    assert past.in_force() == lessons(past) == [1]
    assert past.fingerprint(1) == history("confirmation").fingerprint(1)
    assert not history("confirmation", "confirmation", ("retraction", 2), ("retraction", 1)).in_force()


def test_a_retraction_ends_only_the_retrainings_that_knew_the_rating():
    events = "rating", ("adoption", 1), "rating", "rating", ("adoption", 3)
    assert [lessons(history(*events, ("retraction", event))) for event in (1, 3, 4, 5)] == [
        [3, 4],
        [1, 2, 4],
        [1, 2, 3, 5],
        [1, 2, 3, 4],
    ]


def test_correcting_a_confirmation_leaves_a_retraining_in_force():
    assert history("confirmation", ("adoption", 1), "confirmation").adoptions


def test_a_rating_serves_one_retraining_in_force():
    events = "rating", "rating", ("adoption", 1), "rating"
    assert [header.id for header in history(*events).unspent(4)] == [2, 4]
    assert [header.id for header in history(*events, ("retraction", 3)).unspent(5)] == [1, 2, 4]


def test_the_client_takes_back_only_the_confirmation_that_it_names(profile):
    with profile.segment("The pump is old.") as segment:
        segment.rate_text("La pompe est vieille.", 0.4, feedback_id="once")
        segment.rate_text("La pompe est vieille.", 0.4, feedback_id="once")
        for target in ("La turbinette est vieille.", "La turbinette est usée."):
            segment.confirm(target)
        segment.unconfirm("La turbinette est vieille.")
        assert profile.translate(["The pump is old."]) == ["La turbinette est usée."]
        segment.unconfirm("La turbinette est usée.")
        assert profile.translate(["The pump is old."]) == ["La turbinette est vieille."]
    assert (profile.info().ratings, profile.info().confirmations) == (1, 1)
