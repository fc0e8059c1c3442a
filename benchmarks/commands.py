"""Each command's wall time on a small and a large input, in results/commands.md."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.processes import python_seconds
from benchmarks.tables import write_table
from fewbench.config.compose import load_settings
from fewbench.engine.hardware import choose_hardware

CLASSES, SIDE = 20, 84
# What no command of that kind can do without, as Python.
BARE = "pass"
TORCH = "import torch, pytorch_lightning"
DECODE = (
    "import pathlib, PIL.Image\n"
    "for path in pathlib.Path({!r}).rglob('*.jpg'): PIL.Image.open(path).load()"
)
NETWORK = (
    "import timm, torch\n"
    "network = timm.create_model('resnet18').eval().to(memory_format=torch.channels_last)\n"
    "for rows in torch.arange({}).split(16):\n"
    "    with torch.no_grad(), torch.autocast('cpu', enabled={}):\n"
    "        network(torch.zeros(len(rows), 3, 224, 224))"
)
API = (
    "import fewbench, torch\n"
    "fewbench.evaluate(torch.nn.Flatten(), data='glyphs', shot=5, episodes={})"
)


def photos(folder: Path, count: int) -> str:
    random = np.random.default_rng(count)
    for index in range(count):
        path = folder / str(count) / f"class{index % CLASSES}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).resize((SIDE, SIDE)).save(
            path
        )
    return str(folder / str(count))


def commands(folder: Path, bf16: bool) -> Iterator[tuple[str, list[str], str]]:
    """A title, Python's arguments, and the floor."""
    run = ["run.py", "budget=smoke", f"results_dir={folder}/r", f"output_dir={folder}/o"]
    yield "--help", ["run.py", "--help"], BARE
    yield "list", ["run.py", "list"], BARE
    for again in ("", ", again"):
        yield f"a smoke run{again}", run, TORCH
        sweep = [*run, "-m", "seed=range(1,5)", "shot=range(1,6)"]
        yield f"a sweep of 20 smoke runs{again}", sweep, TORCH
    for records in (folder / "r", Path("results/reference")):
        count, report = len([*records.glob("*.json")]), ["run.py", "report", "smoke=true"]
        yield f"report, {count:,} records", [*report, f"results_dir={records}"], BARE
    yield "the same, with out=", [*report, f"results_dir={records}", f"out={folder}/page"], BARE
    for count in (2000, 20_000):
        path = photos(folder, count)
        data = ["data=folder", f"data.path={path}", f"data.size={SIDE}", f"cache_dir={folder}/c"]
        yield f"prepare, {count:,} files", ["run.py", "prepare", *data], DECODE.format(path)
    support = 2 * CLASSES
    predict = ["run.py", "predict", f"support={photos(folder, support)}"]
    for count in (1, 1000):
        files = [f"query={photos(folder, count)}", f"out={folder}/{count}.csv"]
        floor = NETWORK.format(support + count, bf16)
        yield f"predict, {count:,} files", [*predict, *files, "backbone=resnet18_imagenet"], floor
    for count in (20, 20_000):
        yield f"fewbench.evaluate, {count:,} episodes", ["-c", API.format(count)], TORCH


def main() -> None:
    hardware, rows = choose_hardware(load_settings("device=cpu")), []
    floor_seconds = cache(python_seconds)
    with tempfile.TemporaryDirectory() as folder:
        for title, arguments, floor in commands(Path(folder), hardware.precision != "32-true"):
            cells = {"seconds": python_seconds(*arguments), "floor s": floor_seconds("-c", floor)}
            rows.append({"command": title} | {name: f"{x:.2f}" for name, x in cells.items()})
    write_table("commands", "Every command's cost", "make survey", rows, hardware.describe())


if __name__ == "__main__":
    main()
