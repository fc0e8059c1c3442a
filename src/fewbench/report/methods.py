"""The catalogue of few-shot methods, from their YAML files and docstrings, which are never run."""

import ast
import textwrap
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fewbench.config.catalogue import content, names
from fewbench.report.formats import Grid, as_text, one_line

OURS = "fewbench.methods."
WIDTH = 100


class Entry(NamedTuple):
    family: str
    name: str
    paper: str
    setting: str
    mechanism: str
    departures: str
    module: str

    @classmethod
    def of(cls, name: str) -> "Entry":
        config = content("method", name)
        about, (module, _, target) = config.get("about", {}), config["_target_"].rpartition(".")
        family = module.split(".")[2] if module.startswith(OURS) else "plug-ins"
        paragraphs = _docstring(module, target).split("\n\n") if family != "plug-ins" else []
        stated = [each.partition(":")[2] for each in paragraphs if each.startswith("Departure")]
        departures = " ".join(" ".join([*stated, about.get("departures", "")]).split())
        setting = about.get("setting", "inductive")
        paper, mechanism = (str(about.get(key, "")) for key in ("paper", "mechanism"))
        return cls(family, name, paper, setting, mechanism, departures, module)

    def described(self) -> str:
        facts = ", ".join(filter(None, [self.family, self.paper, self.setting]))
        departures = f"Departures: {self.departures or 'none stated.'}"
        lines = [f"{self.name} ({facts}): {self.mechanism}", departures]
        return "\n".join(textwrap.fill(one_line(line), WIDTH) for line in lines)


def entries() -> list[Entry]:
    tracks = {name: content("method", name).get("tracks", []) for name in names("method")}
    return sorted(Entry.of(name) for name in tracks if "few_shot" in tracks[name])


def table() -> str:
    """For a terminal, and so without the departures."""
    return as_text(Grid("", list(Entry._fields[:5]), [list(each[:5]) for each in entries()], ""))


def page() -> Iterator[str]:
    """The lines of docs/catalogue.md."""
    yield "# Few-shot methods\n"
    yield (
        "Written by `make tables` from each method's YAML file and docstring. The setting is the "
        "default one. [Methods](methods.md) says how each family is used."
    )
    for family, members in groupby(entries(), lambda entry: entry.family):
        summary = "" if family == "plug-ins" else _docstring(OURS + family)
        yield f"\n## {family.capitalize()}\n\n{summary}\n"
        yield "| `method=` | paper | setting | mechanism | departures |\n" + "| --- " * 5 + "|"
        for each in members:
            link = f"[`{each.name}`](../src/{each.module.replace('.', '/')}.py)"
            cells = [link, each.paper, each.setting, each.mechanism, each.departures]
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _docstring(module: str, name: str | None = None) -> str:
    """Of one of our modules, or of what it defines under `name`."""
    spec = find_spec(module)
    assert spec and spec.origin
    tree = ast.parse(Path(spec.origin).read_text(encoding="utf-8"))
    defined = (node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef))
    return ast.get_docstring(next((node for node in defined if node.name == name), tree)) or ""
