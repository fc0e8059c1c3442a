"""Transductive propagation networks."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from fewbench.backbones.base import Backbone
from fewbench.method import Method
from fewbench.methods.layers import silent_perceptron
from fewbench.methods.ops import neighbour_graph, propagate_labels, squared_distances
from fewbench.precision import full_precision
from fewbench.task import Task

HIDDEN = 8
FARTHEST = 60.0  # squared distance; lighter edges would bring denormal numbers, which are slow


class TPN(Method):
    """Labels propagate over a graph of support and queries, with a learned length scale an image.

    Liu et al. 2019, "Learning to propagate labels: transductive propagation network for few-shot
    learning". Edges are Gaussian in the embeddings, each divided by its own scale, and a node
    keeps its `neighbours` heaviest. The loss covers the support's scores as well as the queries'.

    Departures: the scales come from a perceptron on the embedding, not from convolutions on the
    feature map, so that any backbone serves. They are positive, and start at `length_scale`.
    """

    setting = "transductive"

    def __init__(
        self,
        backbone: Backbone,
        neighbours: Annotated[PositiveInt, Field(ge=2)],  # the first is the node itself
        alpha: Annotated[float, Field(gt=0, lt=1)],
        length_scale: PositiveFloat,
    ) -> None:
        super().__init__(backbone)
        self.neighbours, self.alpha, self.length_scale = neighbours, alpha, length_scale
        self.log_scale = silent_perceptron([backbone.num_features, HIDDEN, 1])
        self.values_per_input = 2**10  # rows of the graph, for a typical number of queries

    def scores(self, task: Task) -> Tensor:
        """(E, S + Q, way)."""
        nodes = torch.cat([task.support, task.query], dim=1)
        with full_precision(nodes):
            nodes = nodes / (self.length_scale * self.log_scale(nodes).exp())
        distances = squared_distances(nodes, nodes) / nodes.shape[2]
        graph = neighbour_graph((-distances.clamp(0, FARTHEST) / 2).exp(), self.neighbours)
        return propagate_labels(graph, task, self.alpha)

    def forward(self, task: Task) -> Tensor:
        return self.scores(task)[:, task.support.shape[1] :]

    def loss(self, task: Task, targets: Tensor) -> Tensor:
        labels = torch.cat([task.support_labels, targets], dim=1)
        return F.cross_entropy(self.scores(self.embedded(task)).mT, labels)
