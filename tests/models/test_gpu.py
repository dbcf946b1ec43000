"""The GPU's network on random weights. All but the capture itself also runs on the CPU."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from bipcat import BipcatError, Content, Settings
from bipcat_server.learning.learner import Learner
from bipcat_server.learning.state import State, adapter_layout, unflatten
from bipcat_server.models import download
from bipcat_server.models.eager import EagerNetwork, GpuMemoryError
from bipcat_server.models.model import Device, Model
from bipcat_server.models.pooled import PooledNetwork, captured
from bipcat_server.store.events import Confirmation
from bipcat_server.store.journal import Journal
from bipcat_server.store.log import Identity
from tests.networks import SENTENCES, complete, open_segment, stored_marian

pytestmark = pytest.mark.usefixtures("own_models")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=[Device.CPU, pytest.param(Device.CUDA, marks=needs_gpu)])
def model(request, tmp_path):
    """With the network that a GPU decodes with, on either device."""
    model = Model(download.find(str(stored_marian(tmp_path / "marian"))), request.param, threads=1)
    if request.param is Device.CPU:
        model.network = PooledNetwork(model.eager("float16"))
    return model


def adapter(model, seed):
    size = len(State(model.shape).vector("adapter"))
    vector = 0.1 * np.random.default_rng(seed).standard_normal(size, np.float32)
    return unflatten(vector, adapter_layout(model.shape))


def replayed(run):
    """Like a captured pass, it is run once beforehand, and answers in the same tensors each time."""
    first = run()

    def replay():
        decoded = run()
        for old, new in zip(*([d.states, *d.read, *d.attention] for d in (first, decoded)), strict=True):
            old.copy_(new)
        return first

    return replay


def at_once(network, queue, calls):
    """Makes the calls while the device is taken, so that they all wait together."""
    with ThreadPoolExecutor(len(calls)) as threads:
        with network._device:
            answers = [threads.submit(*call) for call in calls]
            while len(queue.waiting) < len(calls):
                time.sleep(0.01)
        return [answer.result() for answer in answers]


@pytest.mark.parametrize("capture", [None, replayed, pytest.param(captured, marks=needs_gpu)])
def test_translators_who_share_passes_get_what_they_would_get_alone(model, capture):
    exact, random = model.eager("float32"), np.random.default_rng(0)
    if capture is captured and exact.device.type != "cuda":
        pytest.skip("only a GPU captures")
    network, adapters = PooledNetwork(exact, capture), [adapter(model, 1), {}, adapter(model, 2)]
    sources = [random.integers(2, 80, size).tolist() for size in (5, 70, 12)]
    pooled, alone = (
        [each.encode([s], a) for s, a in zip(sources, adapters, strict=True)] for each in (network, exact)
    )
    # Each goes on, goes back, and outgrows its cache at its own times.
    rounds = (
        [(0, 1), (0, 9), (0, 4)],
        [(1, 40), (3, 2), (4, 1)],
        [(41, 1), (5, 1), (2, 70)],
        [(7, 3), (6, 1), (72, 2)],
    )
    for places in rounds:
        reads = [(random.integers(2, 80, (1, count)), np.array([start])) for start, count in places]
        got = at_once(
            network, network._reads, [(c.read, *read) for c, read in zip(pooled, reads, strict=True)]
        )
        rows = at_once(network, network._predictions, [(network.predict, steps.states[0]) for steps in got])
        for context, read, steps, predicted in zip(alone, reads, got, rows, strict=True):
            expected = context.read(*read)
            for one, other in zip(
                [*steps, *predicted], [*expected, *exact.predict(expected.states[0])], strict=True
            ):
                np.testing.assert_allclose(one, other, atol=1e-3)
    staged = network._stage.cache_info()
    assert staged.hits + staged.misses == len(rounds)


def test_half_precision_is_close_to_float32(model):
    source, ids = model.direction("en", "fr").source_tokens(SENTENCES[1]), np.arange(2, 40)[None]
    half, exact = (
        network.predict(
            network.encode([source], adapter(model, 1)).read(ids, np.zeros(1, np.int64)).states[0]
        )[0]
        for network in (model.network, model.eager("float32"))
    )
    assert np.abs(half - exact).sum(axis=1).mean() < 0.02


def exhaust(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory")


def test_running_out_of_memory_is_explained_and_the_segment_goes_on(model):
    direction = model.direction("en", "fr")
    segment = open_segment("Press Save.", direction)
    complete(segment)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "softmax", exhaust)
        with pytest.raises(GpuMemoryError, match=r"out of memory; no feedback is lost.*--device cpu"):
            complete(segment, "The pump ")
    assert complete(segment, "The pump ") == complete(open_segment("Press Save.", direction), "The pump ")


def test_feedback_that_met_a_full_gpu_is_learned_later(model):
    journal = Journal(None, Identity("", "en", "fr", model.info, Settings()))
    learner = Learner(model.direction("en", "fr"), journal)
    event = Confirmation(Content(SENTENCES[0]), Content(SENTENCES[3]), "", "", 0, Settings(), True)

    def confirm(event):
        with journal.lock:
            for logged in journal.append([(None, event)]):
                learner.follow(*logged)
        learner.wait()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EagerNetwork, "forward", exhaust)
        with pytest.raises(BipcatError, match="OutOfMemoryError; no feedback is lost"):
            confirm(event)
    assert learner.policy.memory.exact(event.source) == event.target
    confirm(replace(event, source=Content(SENTENCES[1])))
    assert (learner.pending, learner.policy.state.version, learner.problem) == (0, 2, "")
    assert learner.policy.state.adapter
    journal.log.close()
