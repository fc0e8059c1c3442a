"""Our side: the runner that a command uses, through Lightning, with the recipe's optimiser."""

from collections.abc import Callable

from benchmarks.features import cached_features
from benchmarks.jobs import Job
from fewbench.config.settings import Settings
from fewbench.engine.building import build_method
from fewbench.engine.hardware import choose_hardware
from fewbench.engine.runner import Runner
from fewbench.tracks import open_track


def prepare(job: Job, settings: Settings) -> Callable[[], object]:
    hardware = choose_hardware(settings)
    track = open_track(settings, hardware.device, cached_features() if job.cached else None)
    method = build_method(settings, track.info(settings.train))
    runner = Runner(track, hardware)
    if job.phase == "train":
        return lambda: runner.train(method, settings.train, settings.seed)
    return lambda: runner.test(
        method, track.episodes("test", settings, settings.episodes, settings.episode_seed)
    )
