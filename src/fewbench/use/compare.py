"""`fewbench compare`: which method works on a user's images."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field

from fewbench.config.components import build_data
from fewbench.config.compose import load_settings, quoted
from fewbench.config.fitting import fitted
from fewbench.config.settings import Place, Settings
from fewbench.data.image_set import ImageSet
from fewbench.errors import UserError
from fewbench.progress import progress_bar, say
from fewbench.report.formats import Bold, Grid, as_text, inert
from fewbench.report.significance import Field as Rivals
from fewbench.report.significance import Sample, shared_ranks
from fewbench.storage import atomic_csv
from fewbench.use.options import split_options

if TYPE_CHECKING:
    from fewbench.use.cross_validation import Folds, Verdict


class Options(BaseModel):
    path: Annotated[Place, Field(alias="data.path")]
    data: str = "folder"
    out: Place = Path("comparison")
    method: str = "protonet,baseline_pp,baseline,matchingnet,nearest_neighbor"
    backbone: str | None = None
    folds: Annotated[int, Field(ge=2)] = 5


def compare(arguments: Sequence[str]) -> None:
    options, keys = split_options(Options, arguments)
    if options.data != "folder":
        raise UserError("compare works on your own data: give data.path=DIR.")
    keys += ["data=folder", f"data.path={quoted(str(options.path))}", "data.split_classes=false"]
    backbones = (
        [[f"backbone={name}"] for name in options.backbone.split(",")] if options.backbone else [[]]
    )
    grid = [
        [load_settings(*keys, *backbone, f"method={name}") for name in options.method.split(",")]
        for backbone in backbones
    ]
    from fewbench.use.cross_validation import Folds
    from fewbench.use.pages import write_comparison

    opened = [build_data(heads[0]) for heads in grid]
    data, folds = opened[0], Folds.of(opened[0], options.folds)
    if any(each.files != data.files for each in opened):
        raise UserError(
            "These backbones crop differently, and so find other duplicates. Set data.crop."
        )
    for note in data.notes:
        say(note)
    verdicts = [v for pair in zip(grid, opened, strict=True) for v in _verdicts(*pair, folds)]
    verdicts.sort(key=lambda verdict: -verdict.correct.mean())
    table, best = _table(verdicts, folds), verdicts[0]
    words = [
        f"support={options.path}",
        "query=DIR",
        f"method={best.method}",
        f"backbone={best.backbone}",
    ]
    own = [
        key for key in keys if key.startswith(("method.", "backbone.", "data.size", "data.crop"))
    ]
    command = shlex.join(["fewbench", "predict", *words, *own]) if data.decoder else ""
    _write_answers(options.out / "predictions.csv", best, folds, data.files)
    write_comparison(options.out / "comparison.html", table, best, folds.classes, data, command)
    print(as_text(table))
    print(f"Confusion matrix and mistakes: {options.out / 'comparison.html'}")
    if command:
        print(f"To label new images: {command}")


def _verdicts(heads: list[Settings], data: ImageSet, folds: "Folds") -> Iterator["Verdict"]:
    import torch

    from fewbench.engine.hardware import tune_process
    from fewbench.method import Method
    from fewbench.use.cross_validation import cross_validate
    from fewbench.use.model import Model

    first = fitted(heads[0], data)[0]
    tune_process(first)
    base = Model.untrained(first)
    models = [base.with_head(settings.method) for settings in heads]
    embedded: dict[object, torch.Tensor] = {}  # once for all the heads that embed plainly
    for model in progress_bar("cross-validating", models):
        kind = None if type(model.method).embed is Method.embed else model.method
        if kind not in embedded:
            images = progress_bar("embedding", data.images, unit="image")
            embedded[kind] = torch.cat([*model.embed(images)])
        yield cross_validate(model, embedded[kind], folds)


def _table(verdicts: list["Verdict"], folds: "Folds") -> Grid:
    ranks = shared_ranks(Rivals([Sample.of(each.correct[None]) for each in verdicts]).separated())
    rows = [
        [
            each.method,
            each.backbone,
            (Bold if rank == 1 else str)(f"{100 * each.correct.mean():.1f}"),
            "{:.1f} to {:.1f}".format(*(100 * end for end in each.interval)),
            f"{100 * each.class_mean:.1f}",
            str(rank),
        ]
        for each, rank in zip(verdicts, ranks, strict=True)
    ]
    return Grid(
        f"{len(folds.labels):,} examples of {len(folds.classes)} classes, in {folds.count} folds",
        ["method", "backbone", "accuracy %", "95% interval", "mean over classes %", "rank"],
        rows,
        "Each example is labelled once, from the other folds. The interval is Wilson's. Rows that "
        "paired tests cannot tell apart share a rank. Being the best of several, the top figure "
        "is a little hopeful.",
    )


def _write_answers(path: Path, best: "Verdict", folds: "Folds", files: list[str]) -> None:
    answers = zip(files, best.truth, best.predicted, best.probability, strict=True)
    with atomic_csv(path) as writer:
        writer.writerow(["file", "label", "predicted", "probability"])
        for name, truth, predicted, probability in sorted(answers):
            texts = name, folds.classes[truth], folds.classes[predicted]
            writer.writerow([*map(inert, texts), f"{probability:.4f}"])
