"""The config folder, which is also the registry of methods, data and backbones."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from fewbench.errors import UserError

PACKAGE_DIR = Path(__file__).resolve().parents[1]
CLONE_DIR = PACKAGE_DIR.parents[1]
# A wheel carries these inside the package; a clone has them at the top.
IN_CLONE = not (PACKAGE_DIR / "conf").is_dir()
CONF_DIR = (CLONE_DIR if IN_CLONE else PACKAGE_DIR) / "conf"
REFERENCE_DIR = CONF_DIR.parent / "results" / "reference"

CONTRACTS = CONF_DIR.parent / "tests" / "test_contracts.py"
PLUGINS = "FEWBENCH_PLUGINS"
GROUPS = ("method", "data", "backbone", "budget", "rules", "logger", "benchmark")


def names(group: str) -> list[str]:
    """The choices of a config group. Files that start with `_` are only there to be extended."""
    folders = [CONF_DIR, *plugin_folders()]
    return sorted({path.stem for each in folders for path in (each / group).glob("[!_]*.yaml")})


def content(group: str, name: str) -> dict[str, Any]:
    """One choice's plain values, over those of what it extends. Composing takes far longer."""
    paths = (folder / group / f"{name}.yaml" for folder in [CONF_DIR, *plugin_folders()])
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return {}
    own, merged = _parsed(path.read_bytes()), dict[str, Any]()
    extended = [content(group, each) for each in own.get("defaults", []) if isinstance(each, str)]
    for layer in [*extended, own]:
        for key, value in layer.items():
            below = merged.get(key)
            both_nest = isinstance(below, dict) and isinstance(value, dict)
            merged[key] = below | value if both_nest else value
    return merged


@cache
def _parsed(text: bytes) -> Any:
    return yaml.load(text, yaml.CSafeLoader)


def plugin_folders() -> list[Path]:
    """The user's own, laid out like conf/. Their Python files become importable."""
    listed = filter(None, os.environ.get(PLUGINS, "").split(os.pathsep))
    folders = [Path(each).expanduser().resolve() for each in listed]
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"There is no folder of plug-ins {folder}.")
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
    return folders
