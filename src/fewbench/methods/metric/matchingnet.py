"""Matching networks."""

from dataclasses import replace
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from fewbench.backbones.base import Backbone
from fewbench.method import Method
from fewbench.methods.ops import cosine_similarities, dot_products, membership
from fewbench.precision import lstm_states
from fewbench.task import Task

CosineScale = Annotated[float, Field(gt=0, le=40)]  # beyond, exp(-2 * scale) leaves float32


class MatchingNet(Method):
    """A class's probability is the cosine attention that the query pays to its support images.

    Vinyals et al. 2016, "Matching networks for one shot learning". With `full_context`, both
    sides are first re-embedded in view of the whole support set.

    Departures: similarities are multiplied by `scale` before the softmax. At the paper's 1, no
    class of a 5-way task can get more than 65%. The standard miniImageNet recipe starts from a
    pretrained backbone; the paper's starts from scratch.
    """

    def __init__(
        self,
        backbone: Backbone,
        scale: CosineScale,
        full_context: bool,
        reads: PositiveInt,
    ) -> None:
        super().__init__(backbone)
        self.scale = scale
        self.context = FullContext(backbone.num_features, reads) if full_context else None

    def forward(self, task: Task) -> Tensor:
        support, query = task.support, task.query
        if self.context is not None:
            support, query = self.context(support, query)
        return attention_by_class(replace(task, support=support, query=query), self.scale)


def attention_by_class(task: Task, scale: float) -> Tensor:
    """(E, Q, way): the log of the cosine attention that a query pays to each class's images."""
    attention = (scale * cosine_similarities(task.query, task.support)).softmax(dim=2)
    return dot_products(attention, membership(task).to(attention.dtype)).log()


class FullContext(nn.Module):
    """The paper's appendix A: a bidirectional LSTM for the support, an attending one for queries.

    The paper makes [h, r] the reader's recurrent state, which does not fit an output as wide as
    h. Here the read-out r joins the cell's input, which gives the gates the same terms.
    """

    def __init__(self, features: int, reads: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(features, features, batch_first=True, bidirectional=True)
        self.reader = nn.LSTMCell(2 * features, features)
        self.reads = reads

    def forward(self, support: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        support = self.encode(support)
        return support, self.read(query, support)

    def encode(self, support: Tensor) -> Tensor:
        forwards, backwards = lstm_states(self.encoder, support).chunk(2, dim=2)
        return support + forwards + backwards

    def read(self, query: Tensor, support: Tensor) -> Tensor:
        hidden, cell = query, torch.zeros_like(query).flatten(0, 1)
        for _ in range(self.reads):
            read = dot_products(hidden, support).softmax(dim=2) @ support  # (E, Q, D)
            inputs = torch.cat([query, read], dim=2).flatten(0, 1)
            output, cell = self.reader(inputs, (hidden.flatten(0, 1), cell))
            hidden = query + output.view_as(query)
        return hidden
