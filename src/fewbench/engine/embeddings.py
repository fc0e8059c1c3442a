"""The embeddings of the inputs that fixed episodes ask about, each computed once."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from fewbench.method import Method
from fewbench.progress import progress_bar

if TYPE_CHECKING:  # `predict` starts seconds sooner without the tracks' libraries
    from fewbench.tracks.base import Episodes

MAX_CACHE_VALUES = 2**29  # 2 GB of embeddings; beyond that, each batch embeds its own images
# Numbers in one call: on a CPU few enough to stay in cache, on a GPU enough to fill it.
INPUT_VALUES = {"cpu": 2**18, "cuda": 2**24}


def rows_at_once(method: Method, one_input: Tensor) -> int:
    fitting = math.ceil(INPUT_VALUES[one_input.device.type] / one_input.numel())
    return max(fitting, method.backbone.least_batch)


class Embeddings:
    """Row numbers -> embedded inputs. Call `reset` whenever the method's weights have changed."""

    seconds_spared = 0.0  # by another run's work, which this run's cost still counts

    def __init__(self, method: Method, sets: Sequence["Episodes"], device: torch.device) -> None:
        """The `sets` all number the same inputs."""
        self.method, self.load, self.device = method, sets[0].load, device
        self.index(torch.cat([task.inputs.flatten() for each in sets for task, _ in each.groups]))
        self.cache: Tensor | None = None

        probe = self.load(self.rows[:1])
        with torch.no_grad():
            embedded = method.to(device).eval().embed(probe)
        self.size = embedded.numel()
        self.rows_at_once = rows_at_once(method, probe)
        self.caches = len(self.rows) * self.size <= MAX_CACHE_VALUES and embedded is not probe

    def index(self, rows: Tensor) -> None:
        used = rows.bincount() > 0
        self.rows, self.slots = used.nonzero()[:, 0], used.cumsum(0) - 1

    def __call__(self, rows: Tensor) -> Tensor:
        if not self.caches:
            return self._embed(rows, iter)
        if self.cache is None:
            self.cache = self.embed_all()
        return self.cache.index_select(0, self.slots[rows].to(self.device))

    def embed_all(self) -> Tensor:
        return self._embed(self.rows, lambda pieces: progress_bar("embedding", pieces))

    def reset(self) -> None:
        self.cache = None

    def _embed(self, rows: Tensor, watch: Callable[..., Iterable[Tensor]]) -> Tensor:
        output, filled = None, 0
        for piece in watch(rows.split(self.rows_at_once)):
            embedded = self.method.embed(self.load(piece))
            if output is None:  # filled in place, as joining pieces would hold everything twice
                output = embedded.new_empty(len(rows), *embedded.shape[1:])
            output[filled : filled + len(piece)] = embedded
            filled += len(piece)
        assert output is not None
        return output
