"""The further tables of the few-shot track."""

from collections.abc import Iterator, Sequence

from fewbench.report.boards import Board
from fewbench.report.formats import Grid
from fewbench.report.grids import stated_mean
from fewbench.report.metrics import Metric

CAPTION = (
    "Means over episodes and seeds. NLL is in nats for each query, and the calibration error is "
    "the expected gap between confidence and accuracy; for both, lower is better. Only rows of "
    "one test saw the same episodes."
)


def grids(boards: Sequence[Board]) -> Iterator[Grid]:
    """For each board, every score on its tests of the smallest shape."""
    for board in boards:
        columns = [column for column in board.columns if column.order]
        alike = [column for column in columns if column.test.shape == columns[0].test.shape]
        tests = [(column, entry, column.cells[entry]) for column in alike for entry in column.order]
        names = list(dict.fromkeys(name for *_, cell in tests for name in cell.record["metrics"]))
        if len(tests) < 2 or len(names) < 2:
            continue
        rows = [
            [entry.label, entry.backbone, column.label, *(stated_mean(cell, n) for n in names)]
            for column, entry, cell in tests
        ]
        header = ["method", "backbone", "test", *(Metric(name).label for name in names)]
        yield Grid(f"{board.title}: all scores", header, rows, CAPTION)
