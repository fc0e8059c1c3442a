"""How a prediction's cost grows with its points: `python -m benchmarks.scaling`."""

import multiprocessing
import resource
import timeit
from pathlib import Path

import torch

from fewbench.config.compose import load_settings
from fewbench.engine.building import build_method
from fewbench.report.formats import Grid, as_markdown
from fewbench.task import Task
from fewbench.tracks import open_track

OUTPUT = Path("results/scaling.md")
POINTS = (100, 1000, 2000, 4000, 8000, 30_000, 100_000)
METHODS = {"cnp": POINTS[-1], "np": POINTS[-1], "gp": 8000}  # and the most that each is given


def measure(name: str, points: int) -> tuple[float, float]:
    """Seconds, and the kilobytes by which the process's peak grew."""
    settings = load_settings(
        f"method={name}", "data=gp_rbf", *["method.samples=64"] * (name == "np")
    )
    info = open_track(settings, torch.device("cpu")).info(settings.train)
    method = build_method(settings, info).eval().requires_grad_(False)

    def predict(size: int) -> None:
        x, y, at = torch.rand(3, 1, size, 1) * 4 - 2
        prediction = method.predict(Task(x, y, at))
        assert (prediction.mean + prediction.stddev).isfinite().all()

    predict(10)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = timeit.timeit(lambda: predict(points), number=1)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    if seconds < 1:
        seconds = min(timeit.repeat(lambda: predict(points), number=1, repeat=3))
    return seconds, grown


def main() -> None:
    rows = []
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as fresh:
        for points in POINTS:
            rows.append([f"{points:,}"])
            for name, most in METHODS.items():
                found = fresh.apply(measure, (name, points)) if points <= most else None
                rows[-1] += (
                    [f"{1000 * found[0]:,.1f}", f"{found[1] / 1000:,.0f}"] if found else ["", ""]
                )
    header = ["n = m", *(f"{name} {unit}" for name in METHODS for unit in ("ms", "MB"))]
    caption = (
        "The mean and deviation at m inputs from n context points, in float32 (gp: float64) on "
        f"{torch.get_num_threads()} threads; np draws 64 samples. MB is the growth of peak memory."
    )
    table = as_markdown(Grid("", header, rows, caption))
    OUTPUT.write_text(
        f"# Cost by points\n\nWritten by `make bench`.\n\n{table}\n", encoding="utf-8"
    )
    print(table)


if __name__ == "__main__":
    main()
