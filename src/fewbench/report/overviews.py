"""Tables that read across leaderboards: mean ranks, two methods head to head, and the leaders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean

import numpy as np

from fewbench.errors import UserError, suggest
from fewbench.report import adaptation, few_shot, label_embedding, neural_process
from fewbench.report.boards import Board, Column
from fewbench.report.cells import Entry
from fewbench.report.formats import Grid
from fewbench.report.grids import ASPECTS, training_note
from fewbench.report.significance import Field, shared_ranks

TRACK_GRIDS = {
    "adaptation": adaptation.grids,
    "few_shot": few_shot.grids,
    "label_embedding": label_embedding.grids,
    "neural_process": neural_process.grids,
}


def across(boards: Sequence[Board]) -> Iterator[Grid]:
    """The tables that follow the boards of one track."""
    if own := TRACK_GRIDS.get(boards[0].league.track):
        yield from own(boards)
    yield from mean_ranks(boards)


def mean_ranks(boards: Sequence[Board]) -> Iterator[Grid]:
    """For each league in which some rows have met on two data sets or more."""
    leagues = defaultdict(list)
    for board in boards:
        leagues[board.league].append(board)
    for league, members in leagues.items():
        entries, met = _rivals(members)
        if not met:
            continue
        ranks = np.array([np.mean([_mid_ranks(c, entries) for c in cs], axis=0) for _, cs in met]).T
        rows = [
            [entry.label, entry.backbone, *(f"{rank:.2f}" for rank in [fmean(own), *own])]
            for entry, own in sorted(zip(entries, ranks, strict=True), key=lambda x: fmean(x[1]))
        ]
        names = [board.title.replace(f", {league.label}", "", 1) for board, _ in met]
        yield Grid(
            f"Mean rank, {league.label}",
            ["method", "backbone", "mean rank", *names],
            rows,
            "Ranks among these rows alone, on the tests that all of them ran; rows that cannot be "
            "told apart get the mean of their places. Each data set counts once.",
        )


def _rivals(boards: Sequence[Board]) -> tuple[list[Entry], list[tuple[Board, list[Column]]]]:
    """Rows that all share tests on two data sets or more, and those tests.

    Ranks in fields of different sizes cannot be averaged. So rows join, the most widely run
    first, for as long as that much common ground is left.
    """
    ran: dict[Entry, set[tuple[int, int]]] = defaultdict(set)
    for position, board in enumerate(boards):
        for index, column in enumerate(board.columns):
            for entry in column.order:
                ran[entry].add((position, index))
    entries: list[Entry] = []
    common: set[tuple[int, int]] = set()
    for entry in sorted(ran, key=lambda entry: (-len(ran[entry]), entry)):
        left = common & ran[entry] if entries else ran[entry]
        if len({position for position, _ in left}) > 1:
            entries, common = [*entries, entry], left
    met = [
        (board, [column for index, column in enumerate(board.columns) if (at, index) in common])
        for at, board in enumerate(boards)
    ]
    return entries, [each for each in met if each[1] and len(entries) > 1]


def _mid_ranks(column: Column, entries: list[Entry]) -> list[float]:
    wanted = set(entries)
    kept = [index for index, entry in enumerate(column.order) if entry in wanted]
    ranks = shared_ranks(column.separated[np.ix_(kept, kept)])
    middle = np.add(ranks, (np.bincount(ranks)[ranks] - 1) / 2).tolist()
    by_entry = dict(zip((column.order[index] for index in kept), middle, strict=True))
    return [by_entry[entry] for entry in entries]


def comparison(boards: Sequence[Board], first: str, second: str) -> Grid:
    """Every row of one method against every row of the other that answered the same episodes."""
    known = {entry.method for board in boards for entry in board.entries}
    for name in (first, second):
        if name not in known:
            raise UserError(f"compare: there is no run of '{name}'. {suggest(name, known)}")
    rows, compared = [], []
    for board in boards:
        for column in board.columns:
            sides = ([e for e in sorted(column.order) if e.method == n] for n in (first, second))
            for pair in product(*sides):
                if first == second and pair[0] >= pair[1]:
                    continue
                cells = [column.cells[entry] for entry in pair]
                gap = Field([cell.sample for cell in cells]).differences(0, 1)
                interval = board.metric.interval({"mean": float(gap.mean), "ci95": float(gap.ci95)})
                names = [f"{entry.label} on {entry.backbone}" for entry in pair]
                place = [board.title, column.label, *names, board.metric.label]
                rows.append([*place, interval, f"{float(gap.p):.2g}"])
                compared += cells
    if not rows:
        raise UserError(
            f"compare: {first} and {second} have no comparable runs on the same test episodes."
        )
    return Grid(
        f"{first} against {second}",
        ["data", "test", "first", "second", "metric", "first - second", "p"],
        rows,
        "± is half the 95% interval of the paired difference. The p values are two-sided, and not "
        f"corrected for the number of rows. {training_note(compared)}",
    )


def _headlines(boards: Sequence[Board]) -> Iterator[tuple[Board, list[Column]]]:
    """The fullest test of each few-shot table and of each other data set.

    An inductive few-shot table adds the other ways and shots under that test's protocol.
    """
    for board in boards:
        main = board.parts[0]
        fullest = main.fullest_first[0]
        if board.league.track != "few_shot":
            rivals = (each for each in boards if each.data == board.data)
            if board is max(rivals, key=lambda each: len(each.fullest_first[0].order)):
                yield board, [fullest]
        elif board.league.setting == "inductive":
            yield board, [c for c in main.columns if c.test.protocol == fullest.test.protocol]
        else:
            yield board, [fullest]


def leaders(boards: Sequence[Board]) -> Grid:
    """A row for each of the headline tests."""
    rows = []
    for board, columns in _headlines(boards):
        for column in (each for each in columns if each.order):
            entry = column.order[0]
            cell, metric = column.cells[entry], board.metric
            tied = sum(each.rank == 1 for each in column.cells.values()) - 1
            best = f"{entry.label} on {entry.backbone}" + (f" (tied with {tied})" if tied else "")
            aspects = [ASPECTS[name](cell, metric) for name in ("seed sd", "disjoint", "published")]
            value = (
                f"{metric.interval(cell.estimate)} {'%' if metric.scale == 100 else metric.name}"
            )
            rows.append([board.title, column.label, str(len(column.order)), best, value, *aspects])
    return Grid(
        "Leaders",
        ["data", "test", "rows", "best", "score", "seed sd", "disjoint", "published"],
        rows,
        "± is half the 95% interval: over the usual episodes (in label embedding, resampled "
        "images), and under disjoint over episodes that share no image. Seed sd is over n "
        "training seeds. Published figures are the best row's paper's, quoted and not measured.",
    )
