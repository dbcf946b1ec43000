"""Fits the weights that every profile's gate starts from, and writes them into the server's package.

python -m tests.benchmarks.gate_prior

The jobs are slices on which no figure is reported. In most of them, simulated house terms replace some of the
usual translations, since a public corpus seldom shows a translator who insists on a word of their own.
"""

import random
import re
from collections import Counter
from itertools import chain, product

import numpy as np
import safetensors.numpy
import torch

from bipcat import Content, Pair, Settings
from bipcat.pairs import read_pairs
from bipcat_server.decoding import batch
from bipcat_server.decoding.policy import Distribution, Frozen, predict
from bipcat_server.decoding.source import Source
from bipcat_server.learning import gate, objectives
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.neighbours import FEATURES, NEIGHBOURS
from bipcat_server.learning.remembered import TRAITS
from bipcat_server.learning.state import State
from bipcat_server.learning.updates import Updates
from bipcat_server.store.events import Confirmation
from tests.networks import t5
from tests.support import SHARED

BEHIND, WORD_SURPRISE = 3, FEATURES - TRAITS + 5  # places among the features


def words(text):
    return set(re.findall(r"\b[^\W\d]{4,}\b", text))


def house_terms(corpus):
    """For each source word that has one usual translation: that translation, and a rare word to use instead."""
    sides = [(words(pair.source.lower()), words(pair.target)) for pair in corpus]
    in_source, in_target = (
        Counter(word for each in side for word in each) for side in zip(*sides, strict=True)
    )
    together = Counter(both for source, target in sides for both in product(source, target))
    usual = sorted(
        (s, t) for (s, t), n in together.items() if n >= 3 and 2 * n > 0.7 * (in_source[s] + in_target[t])
    )
    rare = sorted(word for word, count in in_target.items() if count == 1)
    draw = random.Random(0)
    return {
        s: (t, (str.capitalize if t[0].isupper() else str.lower)(draw.choice(rare)))
        for s, t in usual
        if s != t.lower()
    }


def with_terms(pairs, terms):
    swaps = dict(terms.values())
    return [
        Pair(pair.source, re.sub(r"\w+", lambda word: swaps.get(word[0], word[0]), pair.target))
        for pair in pairs
    ]


def references(corpus, first, size, direction):
    return corpus[first : first + size]


def references_with_terms(corpus, first, size, direction):
    pairs = corpus[first : first + size]
    uses = Counter(word for pair in pairs for word in words(pair.source.lower()))
    return with_terms(
        pairs, {word: term for word, term in house_terms(corpus).items() if 2 <= uses[word] <= 4}
    )


def post_edits(corpus, seed, size, direction):
    """The model's own output with only its terms changed. Each term also has a sentence that differs in it alone."""
    terms, draw = house_terms(corpus), random.Random(seed)
    short = sorted({pair.source for pair in corpus if 4 <= len(pair.source.split()) <= 16})
    uses = {
        word: found for word in terms if len(found := [text for text in short if word in text.split()]) >= 2
    }
    chosen, sources = draw.sample(sorted(uses), size // 3), []
    for word in chosen:
        first, second = draw.sample(uses[word], 2)
        sources += [first, *draw.sample([second, first.replace(word, draw.choice(sorted(terms)))], 2)]
    outputs = batch.translate(direction, [Source(direction, Content(text)) for text in sources], Frozen())
    pairs = [Pair(sources[index], target.text) for index, target in sorted(chain.from_iterable(outputs))]
    return with_terms(pairs, {word: terms[word] for word in chosen})


# The corpus, its language, the first pair or a seed, how many pairs, and how the job is made.
JOBS = [
    ("calc.en-fr", "fr", 4000, 300, references),
    ("tico19.en-fr", "fr", 1600, 300, references),
    ("calc.en-de", "de", 5000, 250, references),
    ("nc.en-fr.train", "fr", 300, 150, references_with_terms),
    ("nc.en-fr.train", "fr", 2000, 150, references_with_terms),
    ("calc.en-de", "de", 300, 150, references_with_terms),
    ("calc.en-fr", "fr", 6000, 150, references_with_terms),
    ("nc.en-fr.train", "fr", 1, 210, post_edits),
    ("nc.en-fr.train", "fr", 2, 210, post_edits),
    ("emea.en-fr.train", "fr", 3, 180, post_edits),
    ("jrc.en-de.train", "de", 4, 120, post_edits),
]


def work_through(name, language, first, size, make):
    """Each confirmation with its lessons, and the steps of the adapter before it learned them."""
    corpus = read_pairs(SHARED / "corpora" / f"{name}.tsv")
    direction, job = t5().direction("en", language), []

    class Watching(Updates):
        def _score_gate(self, gating, lesson, memory, number, steps, log_probabilities):
            job[-1][1].append((lesson, steps))

    updates, memory, state = Watching(direction), Memory(direction), State(t5().shape)
    for number, pair in enumerate(make(corpus, first, size, direction), 1):
        event = Confirmation(Content(pair.source), Content(pair.target), "", str(number), 0, Settings(), True)
        job.append((event, []))
        memory.add(number, event)
        state = updates.learn(state, number, event, memory)
    return direction, job


def cases(direction, job, adapted=True):
    """For each lesson, its tokens, the model's distributions and the evidence of the memory before it."""
    memory = Memory(direction)
    for number, (event, lessons) in enumerate(job, 1):
        memory.add(number, event)
        for lesson, steps in lessons:
            steps = steps if adapted else lesson.steps
            if neighbourhood := memory.neighbourhood(lesson.part, number):
                distributions = predict(direction.model.network, steps.states)
                paths = [lesson.tokens[:size] for size in range(len(lesson.tokens))]
                evidence = neighbourhood.evidence(paths, steps, distributions)
                if evidence.tokens.shape[1] == NEIGHBOURS:
                    yield lesson.tokens, distributions, evidence


def examples(direction, job, has_terms):
    """Jobs with terms count twice: also as the model reads them before the adapter has taken its step."""
    for adapted in (True, False) if has_terms else (True,):
        for tokens, distributions, evidence in cases(direction, job, adapted):
            own = np.array(list(map(Distribution.probability, distributions, tokens)), np.float32)
            proposes = evidence.tokens == np.array(tokens)[:, None]
            # A house term matters more to a translator than any other word, whether it is missed or out of place.
            startling = has_terms & (evidence.features[:, :, WORD_SURPRISE] > 0.85)
            tempting = (startling & (evidence.features[:, :, BEHIND] > -0.05)).any(axis=1)
            needed = (startling & proposes).any(axis=1) & (own < 0.3)
            yield evidence.features, proposes, own, 1.0 + tempting + 4 * needed


def fit(found, steps=4000):
    features, proposes, own, worth = (
        torch.from_numpy(np.concatenate(column)) for column in zip(*found, strict=True)
    )
    torch.manual_seed(0)
    spreads = {"hidden": 0.4, "score": 0.1}
    weights = {name: torch.randn(size) * spreads.get(name, 0) for name, size in gate.LAYOUT.items()}
    weights["bias"] -= 5
    optimiser = torch.optim.AdamW(
        [each.requires_grad_() for each in weights.values()], 0.03, weight_decay=0.03
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps)
    for rows in torch.multinomial(worth, steps * 256, replacement=True).view(steps, 256):
        shaken = features[rows]
        shaken[:, :, :2] += 0.15 * torch.randn(256, 1, 2)  # the cosines will differ with other models
        optimiser.zero_grad()
        objectives.gate_loss(gate.scores(weights, shaken), proposes[rows], own[rows]).backward()
        optimiser.step()
        schedule.step()
    return {name: value.detach().numpy() for name, value in weights.items()}


def main():
    found = [each for job in JOBS for each in examples(*work_through(*job), job[-1] is not references)]
    gate.PRIOR.write_bytes(safetensors.numpy.save(fit(found)))


if __name__ == "__main__":
    main()
