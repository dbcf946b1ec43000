"""Retraining under torchrun. The server lays the work out, these processes do it, and the server judges it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import distributed

import bipcat
from bipcat import BipcatError, Retraining
from bipcat_server.learning.reading import Reader
from bipcat_server.models import download
from bipcat_server.models.model import Device, Model
from bipcat_server.retraining import objectives
from bipcat_server.retraining.crew import Crew, receive, send
from bipcat_server.retraining.job import Job
from bipcat_server.retraining.passes import Passes
from bipcat_server.store import profiles
from bipcat_server.store.work import Workbench, gone


def lead(name: str, objective: str, show: Callable[[Retraining], None]) -> None:
    chosen = objectives.named(objective)
    with bipcat.connect() as server, _group():
        profile = server.stored_profile(name)
        profile.lay_out_retraining()
        told = {
            "model": profile.model.name,
            "revision": profile.model.revision,
            "source": profile.source_language,
            "target": profile.target_language,
        }
        for rank in range(1, distributed.get_world_size()):
            send({key: np.frombuffer(text.encode(), np.uint8) for key, text in told.items()}, rank)
        crew, bench = _crew(**told), Workbench(profiles.folder_of(name))
        with bench.occupied():
            if not bench.work:
                raise gone()
            for news in Job(bench.work, chosen, crew).learn():
                show(news)
        crew.dismiss()


def follow() -> None:
    with _group():
        _crew(**{key: text.tobytes().decode() for key, text in receive(0).items()}).follow()


@contextmanager
def _group() -> Iterator[None]:
    """Gloo serves GPUs too, since what passes between the processes is in main memory."""
    if os.environ.get("LOCAL_WORLD_SIZE") == os.environ["WORLD_SIZE"]:
        # It would listen on the machine's own address, where others could reach the client's text.
        loopback = next(name for _, name in socket.if_nameindex() if name.lower().startswith("lo"))
        os.environ.setdefault("GLOO_SOCKET_IFNAME", loopback)
    distributed.init_process_group("gloo")
    try:
        yield
    except RuntimeError as error:
        if "gloo" not in str(error):
            raise
        raise BipcatError("another of the processes has stopped; the profile is as it was") from None
    finally:
        distributed.destroy_process_group()


def _crew(model: str, revision: str, source: str, target: str) -> Crew:
    if (device := Device.AUTO.resolve()) is Device.CUDA:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    loaded = Model(download.fetch(model, revision, lambda _: None), device, threads=1)
    return Crew(Passes(Reader(loaded.direction(source, target))), distributed.get_world_size())
