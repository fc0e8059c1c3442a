"""Learning from imaginary data."""

import torch
from pydantic import PositiveInt
from torch import Tensor

from fewbench.backbones.base import Backbone
from fewbench.errors import UserError
from fewbench.method import Method, Stage, Update
from fewbench.methods import noise
from fewbench.methods.generative.augmenter import Augmenter, MakeHead, Standardiser
from fewbench.methods.layers import silent_perceptron
from fewbench.task import Task


class Hallucinator(Augmenter):
    """A network turns a support example and noise into another, trained through the head's answers.

    Wang et al. 2018, "Low-shot learning from imaginary data". The examples need only be useful,
    not realistic. A head's own weights are trained together with the generator.

    Departures: the generator starts as a copy of its seed by being residual, not by identity
    weights, and has no final ReLU, since features may be negative. It adds `samples` examples to
    a class at any shot. The default head, `simpleshot`, is a ProtoNet with no learned layers.
    """

    trains_head = True

    def __init__(
        self,
        backbone: Backbone,
        head: str,
        make_head: MakeHead,
        samples: PositiveInt,
        hidden: PositiveInt,
        noise_size: PositiveInt,
    ) -> None:
        super().__init__(backbone, head, make_head, samples)
        features = backbone.num_features
        if not passes_gradients(self.head, features):
            raise UserError(
                f"The hallucinator learns through its head, and method.head={head} passes no true "
                "gradient to its support set. Use a head such as protonet or simpleshot."
            )
        self.standard, self.noise_size = Standardiser(features), noise_size
        self.generator = silent_perceptron([features + noise_size, hidden, hidden, features])

    def generate(self, task: Task, seeds: Tensor, labels: Tensor) -> Tensor:
        seeds, shape = self.standard(seeds), (labels.shape[1], self.noise_size)
        random = noise.normal(task, *shape, fresh=self.training)
        return self.standard.undo(seeds + self.generator(torch.cat([seeds, random], dim=2)))

    def loss(self, task: Task, targets: Tensor) -> Tensor:
        self.head.progress = self.progress
        return super().loss(task, targets)

    def stages(self) -> list[Stage]:
        trained = [each for each in self.parameters() if each.requires_grad]
        stage = Stage("train", [Update(self.loss, trained)], fit=self.standard.fit)
        return [*super().stages(), stage]


def passes_gradients(head: Method, features: int, step: float = 3e-3) -> bool:
    """Whether a small step along the gradient moves the head's answers as much as it promises."""
    generator = torch.Generator().manual_seed(0)
    support, query = torch.rand(2, 1, 6, features, generator=generator)
    labels = torch.arange(6)[None] % 3

    def score(support: Tensor) -> Tensor:
        return head.eval()(Task(support, labels, query, 3)).log_softmax(dim=2)[..., 0].sum()

    try:
        with torch.enable_grad():
            [slope] = torch.autograd.grad(score(support.requires_grad_()), support)
    except (RuntimeError, ValueError):  # it keeps no graph, or its own optimiser trips on ours
        return False
    with torch.no_grad():
        change = step * slope / slope.norm()
        measured = (score(support + change) - score(support - change)) / (2 * step)
    return bool((measured - slope.norm()).abs() < 0.1 * slope.norm())
