"""A benchmark's figures as a page of results/."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fewbench.report.formats import Grid, as_markdown

LIBRARIES = ("torch", "pytorch-lightning", "easyfsl", "learn2learn")

Rows = list[dict[str, str]]


def write_table(
    name: str, title: str, command: str, rows: Rows, hardware: dict[str, Any], note: str = ""
) -> None:
    processor = "{processor}, {threads} threads, {precision}".format(**hardware)
    machine = ", ".join(filter(None, [hardware["gpu"], processor]))
    versions = ", ".join(f"{library} {version(library)}" for library in LIBRARIES)
    caption = f"{machine}; {versions}. {note}".strip()
    grid = Grid("", list(rows[0]), [list(row.values()) for row in rows], caption)
    source = f"Written by `{command}`; [the method](../docs/speed.md)."
    text = f"# {title}\n\n{source}\n\n{as_markdown(grid)}\n"
    Path(f"results/{name}.md").write_text(text, encoding="utf-8")
    print(text)
