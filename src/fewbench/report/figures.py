"""A leaderboard's charts as one figure, in PNG and PDF."""

import io
import os
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from fewbench.report.boards import Board
from fewbench.report.charts import COLOURS, Chart, charts
from fewbench.report.formats import one_line

# Over the default style, so that a user's own cannot change the files or read names as TeX.
STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "pdf.fonttype": 42,
}
PANEL, LEGEND, HEIGHT = 3.4, 2.6, 3.2  # inches
GREY = "#c4c4c4"
NO_DATES = {"png": {}, "pdf": {"CreationDate": None}}
FIGURES_A_WORKER = 4  # fewer would not repay its imports


class Sheet(NamedTuple):
    """All that a figure shows: small enough, unlike a board, to send to another process."""

    title: str
    rows: list[str]
    panels: list[Chart]

    @classmethod
    def of(cls, board: Board) -> "Sheet":
        rows = [f"{entry.label}, {entry.backbone}" for entry in board.entries]
        return cls(board.title, rows, [fullest for fullest, *_ in charts(board).values()])


def figure_files(sheets: Sequence[Sheet]) -> Iterator[dict[str, bytes]]:
    """For each sheet, by file extension."""
    workers = min(len(sheets) // FIGURES_A_WORKER, os.process_cpu_count() or 1)
    if workers < 2:
        yield from map(_files, sheets)
        return
    with ProcessPoolExecutor(workers) as pool:
        yield from pool.map(_files, sheets)


def _files(sheet: Sheet) -> dict[str, bytes]:
    files = {}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # names may be in any script
        figure = _figure(*sheet)
        for extension, metadata in NO_DATES.items():
            figure.savefig(file := io.BytesIO(), format=extension, dpi=150, metadata=metadata)
            files[extension] = file.getvalue()
    return files


def _figure(title: str, rows: list[str], panels: list[Chart]) -> Figure:
    width = PANEL * len(panels) + LEGEND
    figure = Figure((width, HEIGHT))
    # Large and not bold: each font takes time to embed in the PDF.
    figure.text(0.1 / width, 0.94, one_line(title), size=12)
    for position, chart in enumerate(panels):  # placed by hand: a layout engine draws twice more
        box = ((position * PANEL + 0.7) / width, 0.15, (PANEL - 0.8) / width, 0.69)
        _draw(figure.add_axes(box), chart)
    labels = rows[: len(COLOURS)]
    others = len(rows) - len(labels)
    labels += [f"{others} more"] if others else []
    handles = [Line2D([], [], color=colour, marker="o", ms=4) for colour in [*COLOURS, GREY]]
    # The space keeps a label that starts with an underscore, which would otherwise be dropped.
    labels = [" " + textwrap.fill(one_line(label), 32, max_lines=2) for label in labels]
    figure.legend(
        handles[: len(labels)], labels, loc=(1 - LEGEND / width, 0.1), frameon=False, fontsize=8
    )
    return figure


def _draw(axes: Axes, chart: Chart) -> None:
    rest = [np.array(points)[:, :2] for row, points in chart.series.items() if row >= len(COLOURS)]
    if rest:
        axes.add_collection(LineCollection(rest, colors=GREY, linewidths=0.6, zorder=1))
        axes.plot(*np.concatenate(rest).T, ".", color=GREY, ms=3, zorder=1)
    for row, colour in enumerate(COLOURS):
        if row in chart.series:
            x, y, error = np.array(chart.series[row]).T
            axes.plot(x, y, "o-", color=colour, ms=3.5, lw=1.2)
            if error.any():
                axes.vlines(x, y - error, y + error, color=colour, lw=1)
    axes.yaxis.set_major_locator(MaxNLocator(5))
    if chart.kind == "cost":
        seconds = np.log10([points[0][0] for points in chart.series.values()])
        decades = 10 ** np.arange(np.floor(seconds.min() - 0.05), np.ceil(seconds.max() + 0.05) + 1)
        axes.set_xscale("log")
        axes.set_xticks(decades, [f"{each:g}" for each in decades])
        axes.xaxis.set_minor_locator(NullLocator())
    elif chart.kind == "shots":
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        axes.plot([0, 100], [0, 100], "k:", lw=0.8)
    axes.set(title=one_line(chart.title), xlabel=chart.x_label, ylabel=one_line(chart.y_label))
