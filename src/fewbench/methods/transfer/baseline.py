"""Baseline and Baseline++."""

from functools import reduce

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor

from fewbench.backbones.base import Backbone
from fewbench.method import Method
from fewbench.methods.ops import cosine_similarities, dot_products, membership
from fewbench.precision import full_precision
from fewbench.task import Task

MOMENTUM = 0.9


class Baseline(Method):
    """Pretrain a backbone, freeze it, and fit a new linear or cosine head to each support set.

    Chen et al. 2019, "A closer look at few-shot classification". The cosine head is Baseline++,
    whose similarities are multiplied by `scale`.

    Departures: the head takes full-batch steps, not batches of 4, and starts from zero (linear)
    or the class means (cosine), not at random.
    """

    def __init__(
        self,
        backbone: Backbone,
        cosine: bool,
        scale: PositiveFloat,
        steps: NonNegativeInt,
        lr: PositiveFloat,
        weight_decay: NonNegativeFloat,
    ) -> None:
        super().__init__(backbone.requires_grad_(False))
        self.cosine, self.scale = cosine, scale
        self.steps, self.lr, self.weight_decay = steps, lr, weight_decay

    def forward(self, task: Task) -> Tensor:
        if self.cosine:
            task = task.map_inputs(F.normalize)
        with full_precision(task.support):
            weight, bias = self.fit_head(task)
        if self.cosine:
            return self.scale * cosine_similarities(task.query, weight)
        return dot_products(task.query, weight) + bias.mT

    @torch.no_grad()
    def fit_head(self, task: Task) -> tuple[Tensor, Tensor]:
        """Gradient descent keeps the weights a mix of the support features, so it moves the mix."""
        features, members = task.support, membership(task).to(task.support.dtype)
        supports, size = features.shape[1:]
        gram = [features @ features.mT] if supports <= 2 * size else [features, features.mT]
        mix, bias = torch.zeros_like(members), members.new_zeros(len(task), task.way, 1)
        if self.cosine:
            mix = members / (members @ features).norm(dim=2, keepdim=True).clamp(min=1e-12)
        optimizer = torch.optim.SGD([mix, bias], self.lr, MOMENTUM, weight_decay=self.weight_decay)
        for _ in range(self.steps):
            dots = reduce(torch.bmm, gram, mix)  # (E, way, S)
            if self.cosine:
                squared_lengths = (dots * mix).sum(dim=2, keepdim=True).clamp(min=1e-24)
                gain = self.scale * squared_lengths.rsqrt()
                on_dots = ((gain * dots).softmax(dim=1) - members) * (gain / supports)
                shrinkage = (on_dots * dots).sum(dim=2, keepdim=True) / squared_lengths
                mix.grad = on_dots.addcmul_(shrinkage, mix, value=-1)
            else:
                mix.grad = on_dots = ((dots + bias).softmax(dim=1) - members) / supports
                bias.grad = on_dots.sum(dim=2, keepdim=True)
            optimizer.step()
        return mix @ features, bias
