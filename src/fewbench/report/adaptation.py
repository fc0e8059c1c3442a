"""The adaptation track's tables: a column for each pair of domains, their mean, and the gain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fewbench.record import Record
from fewbench.report.boards import Board
from fewbench.report.cells import Cell, Entry
from fewbench.report.formats import Grid
from fewbench.report.grids import FAILED, MISSING
from fewbench.report.metrics import Metric
from fewbench.statistics import mean_estimate
from fewbench.storage import digest

BASELINE = "source_only"
LEAST_SEEDS = 3  # for an interval
PAIR_KEYS = ("source", "target", "source_path", "target_path")

BySeed = dict[int, float]


def grids(boards: Sequence[Board]) -> Iterator[Grid]:
    """From all the boards of this track: one for each data set, protocol and shot."""
    families: dict[Any, list[Board]] = defaultdict(list)
    for board in boards:
        if record := _any_record(board):
            arguments = record["config"]["data"]["arguments"]
            protocol = {key: value for key, value in arguments.items() if key not in PAIR_KEYS}
            families[board.league, board.data, digest(protocol)].append(board)
    for family in families.values():
        for shot in sorted({column.test.shot for board in family for column in board.columns}):
            yield _grid(family, shot)


def _any_record(board: Board) -> Record | None:
    return next((cell.record for cell in board.cells() if cell.runs), None)


def _grid(family: list[Board], shot: int) -> Grid:
    metric, pairs = family[0].metric, {}
    for name, board in sorted(_named(family).items()):
        # The fullest column is the last to be entered, and so wins.
        columns = [each for each in reversed(board.fullest_first) if each.test.shot == shot]
        if cells := {entry: cell for each in columns for entry, cell in each.cells.items()}:
            pairs[name] = board, cells
    rows = []
    for entry in sorted({entry for _, cells in pairs.values() for entry in cells}):
        own = [cells.get(entry) for _, cells in pairs.values()]
        bases = [_baseline(board, entry, cells.get(entry)) for board, cells in pairs.values()]
        means, base = _mean_over_pairs(own), _mean_over_pairs(bases)
        gains = {seed: means[seed] - base[seed] for seed in means if seed in base}
        texts = [_interval(_by_seed(c), metric) or (FAILED if c else MISSING) for c in own]
        texts += [_interval(means, metric)] * (len(pairs) > 1)
        texts += [_interval(gains, metric, signed=True), _verdict(gains, metric)]
        seeds = "-".join(map(str, _extremes([len(cell.runs) for cell in own if cell])))
        place = -metric.sign * float(np.mean([*means.values()])) if means else np.inf
        rows.append((place, [entry.label, entry.backbone, seeds, *texts]))
    header = ["method", "backbone", "seeds", *pairs, *["mean"] * (len(pairs) > 1), "gain", "effect"]
    caption = (
        f"Mean {metric.label} ± half the 95% t interval over training seeds, where there are "
        f"{LEAST_SEEDS} or more. The mean counts each pair once. Gain is the mean's difference, "
        f"seed by seed, from {BASELINE} with the same backbone, training keys and test images. A "
        "method helps, or hurts, if that interval leaves out zero, with no correction for the "
        "number of rows."
    )
    title = f"{_title(family[0])}: {shot} target labels a class, by pair of domains"
    return Grid(title, header, [row for _, row in sorted(rows)], caption)


def _named(family: list[Board]) -> dict[str, Board]:
    def name(board: Board) -> str:
        record = _any_record(board)
        assert record is not None
        arguments = record["config"]["data"]["arguments"]
        return " → ".join(str(arguments[key]) for key in PAIR_KEYS if key in arguments)

    names = [name(board) for board in family]
    return {
        f"{each}, copy {board.fingerprint[:8]}" if names.count(each) > 1 else each: board
        for each, board in zip(names, family, strict=True)
    }


def _title(board: Board) -> str:
    record = _any_record(board)
    assert record is not None
    typed = (word for word in record["command"] if word.startswith("data."))
    keys = [word for word in typed if word.partition("=")[0][len("data.") :] not in PAIR_KEYS]
    return f"{' '.join([board.data, *keys])}, {board.league.label}"


def _baseline(board: Board, entry: Entry, cell: Cell | None) -> Cell | None:
    """Of any shot, since it uses no target label, if it was asked about the same images."""
    if not (cell and cell.runs) or entry.method == BASELINE:
        return None
    variant = tuple(word for word in entry.variant if not word.startswith("method."))
    wanted = [Entry(BASELINE, entry.backbone, variant, mark) for mark in (entry.marked, False)]
    alike = [each for each in board.columns if each.test.hash == cell.record["episodes"]["hash"]]
    return next((each.cells[one] for one in wanted for each in alike if one in each.cells), None)


def _by_seed(cell: Cell | None) -> BySeed:
    runs = cell.runs if cell else []
    return {run.record["seed"]: float(run.scores.usual.mean(dtype=float)) for run in runs}


def _mean_over_pairs(cells: list[Cell | None]) -> BySeed:
    """For the seeds that ran on every pair."""
    tables = [_by_seed(cell) for cell in cells]
    seeds = [seed for seed in tables[0] if all(seed in table for table in tables)]
    return {seed: float(np.mean([table[seed] for table in tables])) for seed in seeds}


def _extremes(counts: list[int]) -> list[int]:
    return sorted({min(counts), max(counts)})


def _interval(scores: BySeed, metric: Metric, signed: bool = False) -> str:
    if not (values := [*scores.values()]):
        return ""
    mean, enough = float(np.mean(values)), len(values) >= LEAST_SEEDS
    text = metric.interval(mean_estimate(values)) if enough else metric.number(mean)
    return f"+{text}" if signed and mean >= 0 else text


def _verdict(gains: BySeed, metric: Metric) -> str:
    if len(gains) < LEAST_SEEDS:
        return "too few seeds" if gains else ""
    gain = mean_estimate([*gains.values()])
    if abs(gain["mean"]) <= gain["ci95"]:
        return "no clear effect"
    return "helps" if metric.sign * gain["mean"] > 0 else "hurts"
