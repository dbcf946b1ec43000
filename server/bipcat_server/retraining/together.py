"""Retraining under torchrun. The server lays the work out, these processes do it, and the server judges it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import distributed

import bipcat
from bipcat import BipcatError, Retraining
from bipcat_server.learning.reading import Reader
from bipcat_server.models import download
from bipcat_server.models.model import Device, Model
from bipcat_server.retraining import objectives
from bipcat_server.retraining.crew import Crew
from bipcat_server.retraining.job import Job
from bipcat_server.retraining.passes import Passes
from bipcat_server.store import profiles
from bipcat_server.store.work import Workbench, gone


def lead(name: str, objective: str, show: Callable[[Retraining], None]) -> None:
    chosen = objectives.named(objective)
    with bipcat.connect() as server, _group():
        profile = server.stored_profile(name)
        profile.lay_out_retraining()
        told = [profile.model.name, profile.model.revision, profile.source_language, profile.target_language]
        distributed.broadcast_object_list(told, src=0)
        crew, bench = _crew(*told), Workbench(profiles.folder_of(name))
        with bench.occupied():
            if bench.work is None:
                raise gone()
            for news in Job(bench.work, chosen, crew).learn():
                show(news)
        crew.dismiss()


def follow() -> None:
    with _group():
        told: list[Any] = [None] * 4
        distributed.broadcast_object_list(told, src=0)
        _crew(*told).follow()


@contextmanager
def _group() -> Iterator[None]:
    distributed.init_process_group(
        "gloo"
    )  # what passes between the processes is in main memory, even with GPUs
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
