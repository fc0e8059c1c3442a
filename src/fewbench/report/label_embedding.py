"""The further tables of the label embedding track."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from fewbench.report.boards import Board, Column
from fewbench.report.cells import Cell
from fewbench.report.formats import Grid
from fewbench.report.grids import MISSING, interval_note
from fewbench.report.metrics import Metric
from fewbench.storage import digest

GENERALISED = ("seen", "unseen", "harmonic_mean")
COMPARED_BY_AUC = ("ale", "dap")


class Pivot(NamedTuple):
    """A table of the runs that differ in these keys of `method.phi` alone."""

    title: str
    down: tuple[str, ...]
    across: str
    applies: Callable[[dict[str, Any]], bool]


PIVOTS = [
    Pivot("encodings", ("centre", "normalise"), "encoding", lambda phi: True),
    Pivot("reductions", ("dimensions",), "reduction", lambda phi: bool(phi["reduction"])),
]


def grids(boards: Sequence[Board]) -> Iterator[Grid]:
    """From all the boards of this track."""
    for board in boards:
        for column in board.columns:
            title = f"{board.title}: {column.label}"
            for pivot in PIVOTS:
                yield from _pivoted(pivot, board, column, title)
            yield from _seen_and_unseen(board, column, title)
            yield from _attribute_auc(column, title)


def _pivoted(pivot: Pivot, board: Board, column: Column, title: str) -> Iterator[Grid]:
    tables: dict[str, dict[tuple[Any, Any], Cell]] = defaultdict(dict)
    for entry in column.order:
        cell = column.cells[entry]
        config = cell.record["config"]
        arguments = config["method"]["arguments"]
        if isinstance(phi := arguments.get("phi"), dict) and pivot.applies(phi):
            rest = {key: phi[key] for key in phi if key not in (*pivot.down, pivot.across)}
            alike = digest(
                entry[:2], entry.marked, config | {"method": arguments | {"phi": rest}, "seed": 0}
            )
            tables[alike][tuple(phi[key] for key in pivot.down), phi[pivot.across]] = cell
    for cells in tables.values():
        downs, acrosses = (sorted(set(each)) for each in zip(*cells, strict=True))
        if len(downs) > 1 and len(acrosses) > 1:
            texts = {place: board.metric.interval(cell.estimate) for place, cell in cells.items()}
            rows = [
                [
                    *(str(each).lower() for each in down),
                    *(texts.get((down, each), MISSING) for each in acrosses),
                ]
                for down in downs
            ]
            record = next(iter(cells.values())).record
            name = f"{title}, {pivot.title} of {record['method']} on {record['backbone']}"
            yield Grid(name, [*pivot.down, *acrosses], rows, interval_note(board))


def _seen_and_unseen(board: Board, column: Column, title: str) -> Iterator[Grid]:
    cells = {entry: column.cells[entry] for entry in column.order}
    rows = [
        [
            entry.label,
            entry.backbone,
            *(Metric(name).interval(cell.stated(name)) for name in GENERALISED),
        ]
        for entry, cell in cells.items()
        if set(GENERALISED) <= set(cell.record["metrics"])
    ]
    if rows:
        yield Grid(
            f"{title}, seen and unseen classes",
            ["method", "backbone", *(Metric(name).label for name in GENERALISED)],
            rows,
            "Each is a mean over seeds, ± half the 95% bootstrap interval of one trained model.",
        )


def _attribute_auc(column: Column, title: str) -> Iterator[Grid]:
    """For each backbone, the plainest row of each method."""
    backbones: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for entry in sorted(column.order, key=lambda entry: (len(entry.variant), entry)):
        runs = [run.record.get("findings", {}) for run in column.cells[entry].runs]
        found = [each["attribute_auc"] for each in runs if each.get("attribute_auc")]
        if found and entry.method in COMPARED_BY_AUC:
            auc = {name: fmean(each[name] for each in found if name in each) for name in found[0]}
            backbones[entry.backbone].setdefault(entry.method, auc)
    for backbone, methods in backbones.items():
        first, second = (methods.get(name, {}) for name in COMPARED_BY_AUC)
        if names := sorted(set(first) & set(second), key=lambda name: (-first[name], name)):
            table = [(name, first[name], second[name]) for name in names]
            _, ours, theirs = zip(*table, strict=True)
            table.insert(0, ("mean of all", fmean(ours), fmean(theirs)))
            yield Grid(
                f"{title}, attribute AUC on {backbone}",
                ["attribute", *COMPARED_BY_AUC],
                [[name, f"{ale:.3f}", f"{dap:.3f}"] for name, ale, dap in table],
                "How well each column of ale's W, and each of dap's classifiers, tells its "
                "attribute on images of the new classes: the area under the ROC curve, as a mean "
                "over seeds. 0.5 is chance. An attribute on which they all agree is left out.",
            )
