"""Every method's training step and test episode beside its floor, in results/survey.md.

`python -m benchmarks.survey PATTERN` only prints the cases that match.
"""

import math
import re
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from unittest import mock

import numpy as np
import torch

from benchmarks.floors import Flops, Rates, measure_rates
from benchmarks.tables import write_table
from fewbench.config.catalogue import content, names
from fewbench.config.compose import load_settings
from fewbench.config.settings import Settings
from fewbench.engine.building import build_method
from fewbench.engine.embeddings import Embeddings
from fewbench.engine.hardware import choose_hardware, keep_freed_memory
from fewbench.engine.module import EpisodeModule
from fewbench.engine.runner import Runner
from fewbench.errors import UserError
from fewbench.method import Method
from fewbench.tracks import open_track

DATA = {
    "few_shot": "glyphs",
    "neural_process": "gp_rbf shot=20",  # one shape, or a short test would not fill its batches
    "label_embedding": "glyphs_attributes",
    "adaptation": "glyphs_domains",
}
FAMILIES = ("protonet", "feat", "tim", "finetune", "maml", "memn2n", "hallucinator")
FEW_IMAGES = "data.images_per_class=4 query=3 train.way=5 train.shot=1 train.query=3 train.tasks=1"
FEW_IMAGES += " train.validation.query=3"
SIZES = (
    "way=20",
    "data=omniglot way=100 query=5",
    "shot=50 data.images_per_class=65",
    "data.size=32",
    f"data.size=224 {FEW_IMAGES}",
    f"backbone=resnet12 {FEW_IMAGES}",
)
OTHER_TRACKS = (
    "method=np data=gp_rbf shot=1000",
    "method=ale data=awa",
    "method=dann data=glyphs_domains data.size=64",
)
STEPS = 5
MOST_EPISODES = 2000
LEAST_SECONDS = 0.25  # of a test, so that starting Lightning counts for little


@dataclass(frozen=True)
class Cost:
    seconds: float
    floor: float

    def cells(self, name: str) -> dict[str, str]:
        gap = f"{self.seconds / self.floor:,.1f}x" if self.floor else ""
        time = f"{1000 * self.seconds:,.2f}" if self.seconds else ""
        return {f"{name} ms": time, f"{name} over floor": gap}


def cases() -> Iterator[str]:
    for name in names("method"):
        for track in content("method", name)["tracks"]:
            yield f"method={name} data={DATA[track]}"
    yield from (f"method={name} {size}" for name in FAMILIES for size in SIZES)
    yield from OTHER_TRACKS


def each_step(train: Callable[[], object], gauge: Callable[[], float]) -> float:
    """The median rise of `gauge` from one step to the next."""
    readings: list[float] = []
    with mock.patch.object(
        EpisodeModule, "on_train_batch_start", lambda *_: readings.append(gauge())
    ):
        train()
    rises = np.diff(readings)
    return float(np.median(rises)) if len(rises) else 0


def step_cost(runner: Runner, method: Method, settings: Settings, rates: Rates) -> Cost:
    recipe = settings.train.model_copy(update={"steps": min(settings.train.steps, STEPS)})
    seconds = each_step(lambda: runner.train(method, recipe, 0), time.perf_counter)
    if not seconds:
        return Cost(0, 0)
    with Flops() as flops:
        each = each_step(lambda: runner.train(method, recipe, 0), lambda: flops.total)
    return Cost(seconds, rates.floor(each))


def episode_cost(runner: Runner, method: Method, settings: Settings, rates: Rates) -> Cost:
    """Without embedding the images, which a test does once for all its episodes."""
    wanted = 2
    while True:
        episodes = runner.track.episodes("test", settings, wanted, 0)
        embeddings = Embeddings(method, [episodes], runner.hardware.device)
        with torch.no_grad(), runner.hardware.autocast():
            row = embeddings(embeddings.rows[:1])  # fills the cache
        test = partial(runner.test, method, episodes, embeddings)
        count = sum(len(task) for task, _ in episodes.groups)
        seconds = timeit.timeit(test, number=1)
        if seconds > LEAST_SECONDS or count != wanted or wanted == MOST_EPISODES:
            break
        wanted = min(math.ceil(2 * wanted * LEAST_SECONDS / seconds), MOST_EPISODES)
    with Flops() as flops:
        test()
    seconds = min(seconds, timeit.timeit(test, number=1))  # the first call also chose kernels
    size = row.nbytes * sum(task.inputs.numel() for task, _ in episodes.groups)
    return Cost(seconds / count, rates.floor(flops.total, size) / count)


def measure(case: str, rates: Rates) -> dict[str, str]:
    settings = load_settings(*case.split(), "device=cpu")
    hardware = choose_hardware(settings)
    runner = Runner(open_track(settings, hardware.device), hardware)
    method = build_method(settings, runner.track.info(settings.train))
    step, episode = (cost(runner, method, settings, rates) for cost in (step_cost, episode_cost))
    title = case.removeprefix("method=").removesuffix(FEW_IMAGES).strip()
    return {"case": title, **step.cells("step"), **episode.cells("episode")}


def main(pattern: str = "") -> None:
    keep_freed_memory()
    hardware = choose_hardware(load_settings("device=cpu"))
    rates, rows = measure_rates(hardware), []
    for case in filter(re.compile(pattern).search, cases()):
        try:
            rows.append(measure(case, rates))
        except UserError as refusal:
            print(f"{case}: {refusal}", file=sys.stderr)
        else:
            print(*rows[-1].values(), sep="\t", file=sys.stderr, flush=True)
    if not pattern:
        note = f"Floors are at {rates.flops / 1e9:.0f} GFLOP/s and {rates.bytes / 1e9:.0f} GB/s."
        write_table("survey", "Every method's cost", "make survey", rows, hardware.describe(), note)


if __name__ == "__main__":
    main(*sys.argv[1:])
