"""What a predictor may know about a batch of episodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class DataInfo:
    """Sizes that a method or backbone needs before it sees a task."""

    input_shape: tuple[int, ...]  # (channels, height, width) or (features,)
    outputs: int  # classes of a training task, or dimensions of a regression target
    class_embedding_size: int = 0
    details: dict[str, Any] = field(default_factory=dict)  # the track's own, as plain values
    regression: bool = False


@dataclass(frozen=True)
class Task:
    """E episodes of one shape. The answers to the queries travel separately, as `targets`.

    Inputs are raw (images in [0, 1], or vectors), or embedded, as the callee states.
    """

    support: Tensor  # (E, S, ...), where S may be 0
    support_labels: Tensor  # (E, S) in [0, way), or (E, S, outputs) in regression
    query: Tensor  # (E, Q, ...)
    way: int = 0  # 0 in regression
    unlabelled: Tensor | None = None  # (E, U, ...)
    class_embeddings: Tensor | None = None  # (E, way, A), row k describing label k
    seeds: Tensor | None = None  # (E,), for `methods.noise`
    embedded: bool = False  # true where training is handed cached embeddings for raw inputs
    support_classes: Tensor | None = None  # (E, S) among all training classes; in training only

    def __len__(self) -> int:
        return len(self.query)

    def __getitem__(self, episodes: slice) -> "Task":
        return self._map_tensors(lambda tensor: tensor[episodes])

    def to(self, device: torch.device) -> "Task":
        return self._map_tensors(lambda tensor: tensor.to(device, non_blocking=True))

    def _map_tensors(self, function: Callable[[Tensor], Tensor]) -> "Task":
        tensors = {name: value for name, value in vars(self).items() if torch.is_tensor(value)}
        return replace(self, **{name: function(value) for name, value in tensors.items()})  # type: ignore[arg-type]

    @property
    def inputs(self) -> Tensor:
        """Support, query and unlabelled inputs side by side: (E, S + Q + U, ...)."""
        extra = [] if self.unlabelled is None else [self.unlabelled]
        return torch.cat([self.support, self.query, *extra], dim=1)

    def map_inputs(self, function: Callable[[Tensor], Tensor]) -> "Task":
        """Pass all inputs through `function` as one flat batch, (N, ...) -> (N, ...)."""
        inputs = self.inputs
        outputs = function(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        sizes = [self.support.shape[1], self.query.shape[1]]
        support, query, rest = outputs.split([*sizes, inputs.shape[1] - sum(sizes)], dim=1)
        unlabelled = None if self.unlabelled is None else rest
        return replace(self, support=support, query=query, unlabelled=unlabelled)


def as_inputs(rows: Tensor) -> Tensor:
    """Stored rows as methods take them: channels first, and uint8 scaled to [0, 1]."""
    inputs = rows.permute(0, 3, 1, 2) if rows.ndim == 4 else rows
    return inputs.float().div_(255) if inputs.dtype == torch.uint8 else inputs
