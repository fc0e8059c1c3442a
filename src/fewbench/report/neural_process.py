"""The further tables of the neural process track."""

from collections.abc import Iterator, Sequence

from fewbench.report.boards import Board
from fewbench.report.cells import Cell
from fewbench.report.formats import Grid
from fewbench.report.grids import stated_mean
from fewbench.report.metrics import Metric
from fewbench.report.published import published_figure

METRICS = ("log_likelihood", "joint_log_likelihood", "kl", "joint_kl", "rmse", "coverage")
CAPTION = (
    "Means over episodes and seeds; log-likelihoods and KL are in nats for each held-out point. "
    "The joint scores take an episode's points together, and the others one by one. KL is from the "
    "exact GP. Coverage is of the 95% band. With latent samples, which come from the context "
    "alone, likelihoods are underestimates."
)


def grids(boards: Sequence[Board]) -> Iterator[Grid]:
    for board in boards:
        tests = [(c, entry, c.cells[entry]) for c in board.columns for entry in c.order]
        if not tests:
            continue
        names = [n for n in METRICS if all(n in cell.record["metrics"] for *_, cell in tests)]
        header = ["method", "test", *(Metric(name).label for name in names), "samples"]
        rows = [
            [entry.label, column.label, *(stated_mean(cell, n) for n in names), _samples(cell)]
            for column, entry, cell in tests
        ]
        caption, quoted = CAPTION, [published_figure(c.record, "joint_kl") for *_, c in tests]
        if cited := sorted({each.citation for each in quoted if each}):
            header.append("published joint_kl")
            rows = [[*r, each.figure if each else ""] for r, each in zip(rows, quoted, strict=True)]
            caption += f" Published figures are quoted, not measured: {'; '.join(cited)}."
        yield Grid(f"{board.title}: all scores", header, rows, caption)


def _samples(cell: Cell) -> str:
    return str(cell.record.get("findings", {}).get("samples", ""))
