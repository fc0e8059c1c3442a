"""A grid as terminal text, Markdown or LaTeX. In each, whatever a user named stays text."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tabulate import tabulate

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~#$]|\b_|_\b|:(?=//)|(?<=www)\.")
LATEX_SYMBOLS = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*-"}  # options, stars and ligatures
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
    }
)
ROWS_IN_A_FLOAT = 36  # a float cannot break across pages


class Bold(str):
    """Not significantly worse than any other row."""


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str


def one_line(text: str) -> str:
    """Without the control characters by which a name could break a row or drive a terminal."""
    return CONTROLS.sub(" ", text)


def inert(text: str) -> str:
    """For a CSV cell. Spreadsheets take a leading apostrophe to mean text, and not a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_text(grid: Grid, styled: bool = False) -> str:
    header, *rows = _written(grid, one_line, "\x1b[1m{}\x1b[0m" if styled else "{}")
    table = tabulate(rows, header, disable_numparse=True)
    return "\n".join(filter(None, [one_line(grid.title), table, one_line(grid.caption)]))


def markdown_text(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))


def as_markdown(grid: Grid) -> str:
    """Without the title, whose level is the page's to choose."""
    header, *rows = _written(grid, markdown_text, "**{}**")
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([*lines, "", markdown_text(grid.caption)])


def latex_text(text: str) -> str:
    escaped = one_line(text).translate(LATEX_SYMBOLS)
    return re.sub(r"^\{-\}(?=\d)", "$-$", escaped)


def as_latex(grid: Grid) -> str:
    """Needs booktabs and graphicx. A table wider than the text is scaled down to it."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in _written(grid, latex_text, r"\textbf{{{}}}")
    )
    floats = []
    for start in range(0, len(rows), ROWS_IN_A_FLOAT):
        caption = f"{grid.title}, continued." if start else f"{grid.title}. {grid.caption}"
        lines = [
            r"\begin{table}[!htbp]",
            r"\centering\small",
            rf"\caption{{{latex_text(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{ll{'r' * (len(grid.header) - 2)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows[start : start + ROWS_IN_A_FLOAT],
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines))
    return "\n\n".join(floats)


def _written(grid: Grid, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [bold.format(escape(text)) if isinstance(text, Bold) else escape(text) for text in row]
        for row in [grid.header, *grid.rows]
    ]
