"""What the augmenters share: they enlarge the support set, and leave the rest to a head."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from fewbench.backbones.base import Backbone
from fewbench.backbones.flat import Pixels
from fewbench.errors import UserError
from fewbench.method import Method, Stage
from fewbench.methods.generative.examples import examples_of, label_rounds
from fewbench.task import DataInfo, Task

MakeHead = Callable[..., Method]  # given `backbone=`


class Augmenter(Method):
    """Adds `samples` examples of each class, on a frozen backbone. Subclasses write `generate`."""

    trains_head = False

    def __init__(self, backbone: Backbone, head: str, make_head: MakeHead, samples: int) -> None:
        super().__init__(backbone)
        self.samples, self.head = samples, make_head(backbone=backbone)
        backbone.requires_grad_(False)
        if (kind := type(self.head)).embed is not Method.embed:
            raise UserError(
                f"method.head={head} needs images or feature maps, and an augmenter gives feature "
                "vectors. Use a head such as protonet, simpleshot or rfs."
            )
        self.head.backbone = Pixels(DataInfo((backbone.num_features,), 0))  # it is given features
        plain = (kind.stages, kind.loss) == (Method.stages, Method.loss)
        if list(self.head.parameters()) and not (plain and self.trains_head):
            raise UserError(
                f"method.head={head} has weights that need a training of their own. Use a head "
                "without any, such as protonet, simpleshot or rfs."
            )
        self.setting = self.head.setting
        self.values_per_input = self.head.values_per_input + samples * backbone.num_features // 4

    def generate(self, task: Task, seeds: Tensor, labels: Tensor) -> Tensor:
        """(E, N, D): a new feature from each of the `seeds`, real examples with those `labels`."""
        raise NotImplementedError

    def enlarged(self, task: Task) -> Task:
        labels = label_rounds(task, self.samples)
        made = self.generate(task, examples_of(task, labels), labels)
        return self.joined(task, made, labels)

    def joined(self, task: Task, made: Tensor, labels: Tensor) -> Task:
        support = torch.cat([task.support, made.to(task.support.dtype)], dim=1)
        labels = torch.cat([task.support_labels, labels], dim=1)
        return replace(task, support=support, support_labels=labels)

    def forward(self, task: Task) -> Tensor:
        return self.head(self.enlarged(task))

    def stages(self) -> list[Stage]:
        """The head's closed-form fits, which see real features only."""
        return [replace(each, updates=(), share=0) for each in self.head.stages() if each.fit]

    def findings(self) -> dict[str, Any]:
        return self.head.findings()


class Standardiser(nn.Module):
    """Generators work where the training features have mean 0, and on average variance 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(()))

    def fit(self, task: Task, targets: Tensor) -> None:
        self.mean.copy_(task.query[0].mean(dim=0))
        self.deviation.copy_(task.query[0].var(dim=0).mean().sqrt().clamp(min=1e-12))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation

    def undo(self, features: Tensor) -> Tensor:
        return features * self.deviation + self.mean
