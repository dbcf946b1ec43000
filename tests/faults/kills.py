"""Kills the server at random moments in rating, confirming, checkpointing and forgetting.

    python -m tests.faults.kills [KILLS [SEED]]

After each, the profile must hold just what was acknowledged, and all or none of the call that was cut off.
Feedback is then sent again, and must count once. Every ten kills the state must equal a replay, bit for bit.
"""

import random
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from itertools import count
from operator import methodcaller
from pathlib import Path
from threading import Timer

import bipcat
from bipcat import Pair, local
from bipcat_server.store import profiles
from tests.faults.servers import diagnostics, holders, scratch_home, serving
from tests.support import MODEL

KINDS = ("confirm", "rate", "checkpoint", "forget")
TARGETS = ("La pompe est vieille.", "La turbine est usée.")
"""One confirmation of each is never forgotten, so that no rating is erased as an echo of forgotten text."""


class Translator:
    """Sends simulated feedback, and keeps its own account of what the profile should hold."""

    def __init__(self, name, chance, export):
        self.name, self.chance, self.export = name, chance, export
        self.held = {}
        """The confirmed target by document, segment and None; and None by document, segment and reward."""
        self.hoped = {}
        """The same, if the call under way has counted."""
        self.sent = []
        self.numbers, self.documents = count(1), []
        self._next_document()

    def open(self, server):
        self.profile = server.profile(self.name, "en", "fr", model=MODEL)
        self.profile.learn([Pair("It is old.", target, "kept", str(n)) for n, target in enumerate(TARGETS)])

    def ready(self, kind):
        """Does all of a step but its last call, which it returns."""
        if kind in ("checkpoint", "forget"):
            self.ready("confirm")()
        if kind == "checkpoint":
            self.profile.wait_until_learned()
            return lambda: self.profile.export(self.export)
        if kind == "forget":
            document = self.chance.choice(sorted({key[0] for key in self.held})[-2:])
            self._next_document()
            self.hoped = {key: target for key, target in self.held.items() if key[0] != document}
            return lambda: self._acknowledged(self.profile.forget(document_id=document))
        place, name = (self.documents[-1], str(self.chance.randrange(3))), f"feedback-{next(self.numbers)}"
        segment = self._segment(*place)
        if kind == "confirm":
            key = (*place, None)
            target = self.chance.choice([each for each in TARGETS if each != self.held.get(key)])
            send, self.hoped = methodcaller("confirm", target, feedback_id=name), self.held | {key: target}
        else:
            reward = self.chance.random()
            send = methodcaller("rate", segment.suggest(), reward, feedback_id=name)
            self.hoped = self.held | {(*place, reward): None}
        self.sent.append((place, send))
        return lambda: self._acknowledged(send(segment))

    def check(self):
        found = self._found()
        assert found in (self.held, self.hoped), (found, self.held, self.hoped)
        if found != self.hoped and len(self.hoped) >= len(self.held):
            place, send = self.sent[-1]
            try:
                self._acknowledged(send(self._segment(*place)))
            except bipcat.NotFound:  # a rating that was never logged has lost its suggestion
                assert self.hoped.keys() - self.held.keys() != {(*place, None)}
                self.sent.pop()
        else:
            self.held = found
        self.hoped = self.held
        for place, send in self.sent[-3:] + self.sent[:1]:
            send(self._segment(*place))
        assert self._found() == self.held

    def check_files(self):
        """Before the profile is opened again: text that the log no longer lists is in no file."""
        with closing(
            sqlite3.connect(f"file:{profiles.folder_of(self.name)}/log.sqlite?mode=ro", uri=True)
        ) as log:
            listed = "".join(body for (body,) in log.execute("SELECT body FROM events"))
        for document in self.documents:
            assert document in listed or not holders(document), document

    def _acknowledged(self, _):
        self.held = self.hoped

    def _found(self):
        feedback = [each for each in self.profile.feedback() if each.document_id != "kept"]
        found = {
            (each.document_id, each.segment_id, each.reward): each.target.text
            if each.reward is None
            else None
            for each in feedback
        }
        assert len(found) == len(feedback), "counted twice"
        return found

    def _next_document(self):
        self.documents.append(f"{self.name}-{next(self.numbers):04}x")

    def _segment(self, document, segment):
        return self.profile.segment("The pump is old.", document_id=document, segment_id=segment)


def run(kills, seed, export):
    """Returns how many calls of each kind were cut off, and other counts."""
    chance, tally, seconds = (
        random.Random(seed),
        Counter(),
        dict(zip(KINDS, (0.004, 0.004, 0.1, 0.02), strict=True)),
    )
    translator = None
    for kill in range(kills + 1):
        with serving() as process, bipcat.connect(local.running().address) as server:
            if translator:
                translator.check_files()
                translator.open(server)
                translator.check()
            if translator and (kill % 10 == 0 or kill == kills):
                translator.profile.wait_until_learned()
                assert translator.profile.replay(), "the state differs from a replay"
                tally.update(replays=1, feedback=len(translator.sent))
                translator.profile.delete()
                translator = None
                print(kill, dict(tally), flush=True)
            if kill == kills:
                break
            if not translator:
                (translator := Translator(f"quorva{kill}", chance, export)).open(server)
            if chance.random() < 0.5:
                translator.ready(chance.choice(KINDS[:2]))()
            call = translator.ready(kind := KINDS[kill % len(KINDS)])
            # The moments close in on the length of the call, so that about half of them fall inside it.
            (timer := Timer(chance.uniform(0.3, 1.2) * seconds[kind], process.kill)).start()
            try:
                call()
                seconds[kind] /= 1.4
            except bipcat.ServerUnavailable:
                seconds[kind] *= 1.3
                tally[f"cut off in {kind}"] += 1
            timer.join()
    assert "ERROR" not in diagnostics(), diagnostics()
    return tally


if __name__ == "__main__":
    with scratch_home() as home, tempfile.TemporaryDirectory() as exports:
        kills, seed = [*map(int, sys.argv[1:]), *(200, 0)[len(sys.argv) - 1 :]]
        run(kills, seed, Path(exports) / "export.bipcat")
