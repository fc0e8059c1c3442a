"""Putting the tables together: for the terminal, a folder of files, and a README."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewbench.errors import UserError
from fewbench.report.boards import Board
from fewbench.report.formats import Grid, as_latex, as_markdown, as_text, markdown_text
from fewbench.report.grids import ASPECTS, caption, disjoint_board, leaderboard, source_boards
from fewbench.report.overviews import across, leaders
from fewbench.storage import atomic

README_TABLE = re.compile(rb"(<!-- leaders -->).*?(<!-- /leaders -->)", re.DOTALL)
BESIDE_THE_SCORE = [name for name in ASPECTS if name != "disjoint"]


def by_track(boards: Sequence[Board]) -> dict[str, list[Board]]:
    tracks: dict[str, list[Board]] = {}
    for board in boards:
        tracks.setdefault(board.league.track, []).append(board)
    return tracks


def _shown(boards: Sequence[Board]) -> Iterator[Board]:
    return (part for board in boards for part in board.parts)


def terminal_text(boards: Sequence[Board]) -> str:
    """A column at a time, which keeps the lines short."""
    grids = []
    for board in _shown(boards):
        parts = [leaderboard(board, [column]) for column in board.columns]
        text = caption(board, [heading for part in parts for heading in part.header])
        grids += [replace(part, caption="") for part in parts[:-1]]
        grids += [replace(parts[-1], caption=text), *source_boards(board)]
    grids += [grid for members in by_track(boards).values() for grid in across(members)]
    return "\n\n".join(as_text(grid, sys.stdout.isatty()) for grid in grids)


def write_folder(folder: Path, boards: Sequence[Board], extra: Grid | None) -> None:
    for name, content in _files(boards, extra):
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content if isinstance(content, bytes) else content.encode())


def _files(boards: Sequence[Board], extra: Grid | None) -> Iterator[tuple[str, str | bytes]]:
    from fewbench.report.figures import Sheet, figure_files
    from fewbench.report.frame import as_csv, as_frame
    from fewbench.report.page import as_page

    tracks, sheets = by_track(boards), dict[str, Sheet]()
    markdown = ["# Leaderboards"]
    latex = [r"% Needs \usepackage{booktabs,graphicx}."]

    def add(*grids: Grid | None) -> None:
        for grid in filter(None, grids):
            markdown.extend([f"### {markdown_text(grid.title)}", as_markdown(grid)])
            latex.append(as_latex(grid))

    for track, members in tracks.items():
        markdown.append(f"## {markdown_text(track)}")
        for board in _shown(members):
            add(leaderboard(board, board.columns, BESIDE_THE_SCORE), disjoint_board(board))
            add(*source_boards(board))
            if (sheet := Sheet.of(board)).panels:
                sheets[stem := _new_stem(board.title, sheets)] = sheet
                markdown.append(f"![Charts](figures/{stem}.png)")
        add(*across(members))
    if extra:
        markdown.append("## Comparison")
        add(extra)
    for stem, files in zip(sheets, figure_files([*sheets.values()]), strict=True):
        yield from ((f"figures/{stem}.{extension}", each) for extension, each in files.items())
    yield "leaderboards.md", "\n\n".join(markdown) + "\n"
    yield "leaderboards.tex", "\n\n".join(latex) + "\n"
    yield "leaderboards.csv", as_csv(as_frame(boards))
    yield "leaderboards.html", as_page(tracks)


def _new_stem(title: str, taken: Collection[str]) -> str:
    stem = "-".join(re.findall("[a-z0-9_]+", title.lower()))[:100]
    while not stem or stem in taken:
        stem += f"-{len(taken)}"
    return stem


def update_readme(path: Path, boards: Sequence[Board]) -> None:
    table = f"\n{as_markdown(leaders(boards))}\n".encode()
    text, found = README_TABLE.subn(lambda match: match[1] + table + match[2], path.read_bytes())
    if not found:
        raise UserError(f"{path} has no <!-- leaders --> and <!-- /leaders --> to write between.")
    with atomic(path) as scratch:
        scratch.write_bytes(text)
