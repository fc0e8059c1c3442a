"""The words of a leaderboard, before any format has been chosen for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from fewbench.report.boards import Board, Column
from fewbench.report.cells import BOOTSTRAPPED, Cell, Entry
from fewbench.report.formats import Bold, Grid
from fewbench.report.metrics import Metric

MISSING, FAILED = "not run", "failed"


def score(cell: Cell, metric: Metric) -> str:
    if not cell.runs:
        return FAILED
    failed = f" ({len(cell.failures)} {FAILED})" if cell.failures else ""
    return (Bold if cell.rank == 1 else str)(metric.interval(cell.estimate) + failed)


def stated_mean(cell: Cell, name: str) -> str:
    """Of any metric, and empty unless every seed has it."""
    known = all(name in run.record["metrics"] for run in cell.runs)
    return Metric(name).number(cell.stated(name)["mean"]) if known else ""


def _seed_sd(cell: Cell, metric: Metric) -> str:
    return "" if cell.seed_sd is None else f"{metric.number(cell.seed_sd)} (n={len(cell.runs)})"


# What may stand beside a score, by heading.
ASPECTS: dict[str, Callable[[Cell, Metric], str]] = {
    "rank": lambda cell, _: str(cell.rank or ""),
    "seed sd": _seed_sd,
    "disjoint": lambda cell, metric: metric.interval(cell.disjoint) if cell.disjoint else "",
    "published": lambda cell, _: cell.published.figure if cell.published else "",
}


def leaderboard(board: Board, columns: Sequence[Column], aspects: Iterable[str] = ASPECTS) -> Grid:
    """The `columns` side by side, each followed by those of the `aspects` that it has."""
    entries = board.entries
    if len(columns) == 1:
        entries = list(dict.fromkeys([*columns[0].order, *entries]))
    stripes = _names(entries)
    for column in columns:
        cells = [column.cells.get(entry) for entry in entries]
        stripes.append([column.label, *(score(c, board.metric) if c else MISSING for c in cells)])
        for name in aspects:
            texts = [ASPECTS[name](cell, board.metric) if cell else "" for cell in cells]
            stripes += [[name, *texts]] if any(texts) else []
    return _grid(board.title, stripes, caption(board, [stripe[0] for stripe in stripes]))


def disjoint_board(board: Board) -> Grid | None:
    columns = [c for c in board.columns if any(cell.disjoint for cell in c.cells.values())]
    if not columns:
        return None
    stripes = _names(board.entries)
    for column in columns:
        cells = [column.cells.get(entry) for entry in board.entries]
        texts = [ASPECTS["disjoint"](cell, board.metric) if cell else MISSING for cell in cells]
        stripes.append([column.label, *(text or "-" for text in texts)])
    text = f"{board.metric.label}. {_disjoint_note(board)}"
    return _grid(f"{board.title}: disjoint episodes", stripes, text)


def source_boards(board: Board) -> Iterator[Grid]:
    """For each column on a mix, its score on each source."""
    for column in board.columns:
        cells = [column.cells[entry] for entry in column.order]
        if cells and cells[0].sources:
            stripes = _names(column.order) + [
                [name, *(board.metric.interval(cell.sources[name]) for cell in cells)]
                for name in cells[0].sources
            ]
            text = f"Mean {board.metric.label} ± half the 95% t interval over a source's episodes."
            yield _grid(f"{board.title}: {column.label}, by source", stripes, text)


def caption(board: Board, headings: Sequence[str]) -> str:
    """Says what each of the `headings` means."""
    cells = [cell for cell in board.cells() if cell.runs]
    if not cells:
        return "Every run failed."
    notes = [
        interval_note(board),
        "Ranks come from paired tests with Holm's correction at 5%, and rows that cannot be told "
        "apart share one. Bold, or rank 1, means not significantly worse than any row.",
        training_note(cells),
    ]
    if "seed sd" in headings:
        notes.append("Seed sd is the standard deviation over n training seeds.")
    if "disjoint" in headings:
        notes.append(_disjoint_note(board))
    sources = {(cell.record["method"], cell.published.citation) for cell in cells if cell.published}
    if "published" in headings:
        cited = "; ".join(f"{method}, {citation}" for method, citation in sorted(sources))
        notes.append(f"Published figures are quoted, not measured: {cited}.")
    return " ".join(notes)


def interval_note(board: Board) -> str:
    direction = "" if board.metric.sign > 0 else " (lower is better)"
    counts = _numbers(column.test.episodes for column in board.columns if column.order)
    interval = f"t interval over {counts} episodes"
    if board.league.track in BOOTSTRAPPED:
        interval = "bootstrap interval over each class's test images; classes count alike"
    return f"Mean {board.metric.label}{direction} ± half the 95% {interval}."


def training_note(cells: Sequence[Cell]) -> str:
    several = [len(cell.runs) > 1 for cell in cells]
    if all(several):
        return "The tests allow for the variation between training seeds."
    if any(several):
        return (
            "The tests allow for training noise where there are several seeds; between rows with "
            "one, they compare these trained models, not the methods."
        )
    return "With one seed a row, the tests compare these trained models, not the methods."


def _disjoint_note(board: Board) -> str:
    sets = (cell.record["disjoint"] for cell in board.cells() if cell.runs)
    counts = _numbers(each["count"] for each in sets if each)
    return (
        f"Disjoint is the mean and 95% t interval over {counts} episodes that share no image, "
        "which also reflects the luck of the test images."
    )


def _numbers(counts: Iterable[int]) -> str:
    low, *higher = sorted(set(counts))
    return f"{low:,} to {higher[-1]:,}" if higher else f"{low:,}"


def _names(entries: Sequence[Entry]) -> list[list[str]]:
    return [
        ["method", *(entry.label for entry in entries)],
        ["backbone", *(entry.backbone for entry in entries)],
    ]


def _grid(title: str, stripes: list[list[str]], text: str) -> Grid:
    header, *rows = map(list, zip(*stripes, strict=True))
    return Grid(title, header, rows, text)
