"""Wall time from files on disk to a given test accuracy, in results/cold-start-<data>.md."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peer_cold_start import Outcome, with_our_recipe, with_tutorial_recipe
from benchmarks.processes import python_seconds
from benchmarks.tables import write_table
from fewbench.config.compose import load_settings
from fewbench.engine.hardware import choose_hardware

# Neither side has a choice of weights to validate.
RECIPE = (
    "method=protonet pretrain.enabled=false device=cpu episodes=600 "
    "train.validation.checks=1 train.validation.episodes=2"
)
PATIENCE = 5  # the tutorial's recipe is stopped at so many times our seconds
DOUBLINGS = 3


@dataclass(frozen=True)
class Goal:
    title: str
    accuracy: float
    overrides: str
    first_steps: int  # doubled until the goal is reached


GOALS = {
    "omniglot": Goal("Omniglot 5-way 1-shot", 0.98, "data=omniglot train.way=64", 300),
    "miniimagenet": Goal("miniImageNet 5-way 5-shot", 0.6, "data=miniimagenet shot=5", 400),
}


def ours(words: list[str], steps: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        empty = [f"{key}={folder}/{key}" for key in ("cache_dir", "output_dir", "results_dir")]
        seconds = python_seconds("run.py", *words, *empty, f"train.steps={steps}")
        [record] = Path(folder, "results_dir").glob("*.json")
        accuracy = json.loads(record.read_bytes())["metrics"]["accuracy"]["mean"]
    return Outcome(steps, seconds, accuracy)


def compare(goal: Goal) -> list[dict[str, str]]:
    words = f"{RECIPE} {goal.overrides}".split()
    for doubling in range(DOUBLINGS):
        if (own := ours(words, goal.first_steps * 2**doubling)).accuracy >= goal.accuracy:
            break
    settings = load_settings(*words, f"train.steps={own.steps}")
    imports = python_seconds("-c", "import easyfsl.datasets, easyfsl.methods, easyfsl.utils")
    sides = {
        "fewbench": (own, 0.0),
        "EasyFSL, our recipe": (with_our_recipe(settings), imports),
        "EasyFSL, its tutorial's": (
            with_tutorial_recipe(settings, goal.accuracy, PATIENCE * own.seconds),
            imports,
        ),
    }
    return [
        {
            "goal": f"{goal.accuracy:.0%} on {goal.title}",
            "side": side,
            "steps": f"{outcome.steps:,}",
            "accuracy %": f"{100 * outcome.accuracy:.1f}",
            "reached": "yes" if outcome.accuracy >= goal.accuracy else "no",
            "seconds": f"{outcome.seconds + start:.0f}",
            "ratio": f"{(outcome.seconds + start) / own.seconds:.1f}x",
        }
        for side, (outcome, start) in sides.items()
    ]


def main(names: list[str]) -> None:
    hardware = choose_hardware(load_settings("device=cpu")).describe()
    for name in names:
        rows = compare(GOALS[name])
        write_table(f"cold-start-{name}", "From a cold start", "make cold-start", rows, hardware)


if __name__ == "__main__":
    main(sys.argv[1:] or list(GOALS))
