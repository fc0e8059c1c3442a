"""The two pages of pictures: a comparison's mistakes, and a prediction's contact sheet."""

import base64
import heapq
import io
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from fewbench.data.decode import Decoder
from fewbench.data.image_set import ImageSet, Pixels
from fewbench.report.formats import Grid
from fewbench.report.page import render
from fewbench.storage import atomic

if TYPE_CHECKING:
    from fewbench.use.cross_validation import Verdict
    from fewbench.use.labelling import Prediction

THUMBNAIL = 112
MOST_MISTAKES = 200
MOST_IN_MATRIX = 40  # classes; beyond, the most confused ones
MOST_OF_A_LABEL = 40


class ContactSheet:
    """Keeps each label's least certain images, which are the ones worth a look."""

    def __init__(self) -> None:
        self.doubtful: dict[str, list[tuple[float, str]]] = defaultdict(list)

    def add(self, label: str, prediction: "Prediction") -> None:
        heap = self.doubtful[label]
        push = heapq.heappush if len(heap) < MOST_OF_A_LABEL else heapq.heappushpop
        push(heap, (-prediction.probability, str(prediction.image)))

    def write(self, path: Path, counts: Mapping[str, int]) -> None:
        galleries = {}
        for label, heap in sorted(self.doubtful.items()):
            chosen = sorted(heap, reverse=True)
            pictures = Decoder(THUMBNAIL, crop=1).all(Path(name) for _, name in chosen)
            title = f"{label}: {counts[label]:,}"
            title += f", of which the {len(heap)} least certain" * (counts[label] > len(heap))
            galleries[title] = [
                _tile(pixels, name, f"{-negative:.0%}")
                for pixels, (negative, name) in zip(pictures, chosen, strict=True)
            ]
        _write(path, title="Predictions", galleries=galleries, table=None)


def write_comparison(
    path: Path, table: Grid, best: "Verdict", classes: list[str], data: ImageSet, command: str
) -> None:
    wrong = np.flatnonzero(~best.correct)
    surest = wrong[np.argsort(-best.probability[wrong], kind="stable")][:MOST_MISTAKES]
    tiles = [
        _tile(
            data.images[row] if data.decoder else None,
            data.files[row],
            f"{classes[best.truth[row]]} taken for {classes[best.predicted[row]]}, "
            f"{best.probability[row]:.0%}",
        )
        for row in surest
    ]
    confused = np.bincount([*best.truth[wrong], *best.predicted[wrong]], minlength=len(classes))
    shown = sorted(np.argsort(-confused, kind="stable")[:MOST_IN_MATRIX].tolist())
    pairs, sizes = (
        Counter(zip(best.truth.tolist(), best.predicted.tolist(), strict=True)),
        np.bincount(best.truth),
    )
    _write(
        path,
        title="Which method works on these images",
        table=table,
        command=command,
        notes=data.notes,
        best=f"{best.method} on {best.backbone}",
        classes=[classes[label] for label in shown],
        left_out=len(classes) - len(shown),
        matrix=[[(pairs[a, b], pairs[a, b] / sizes[a]) for b in shown] for a in shown],
        galleries={f"{len(tiles)} of {len(wrong):,} mistakes, the surest first": tiles},
    )


def _tile(pixels: Pixels | None, name: str, caption: str) -> dict[str, str]:
    picture = io.BytesIO()
    if pixels is not None:
        Image.fromarray(pixels).resize((THUMBNAIL, THUMBNAIL)).save(picture, "JPEG", quality=80)
    encoded = base64.b64encode(picture.getvalue()).decode()
    return {"jpeg": encoded, "name": "/".join(Path(name).parts[-2:]), "caption": caption}


def _write(path: Path, **content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(render("pictures.html", **content), "utf-8", "backslashreplace")
