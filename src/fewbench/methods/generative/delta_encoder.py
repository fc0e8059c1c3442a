"""The delta-encoder."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from fewbench.backbones.base import Backbone
from fewbench.backbones.flat import perceptron
from fewbench.method import Stage, Update
from fewbench.methods import noise
from fewbench.methods.generative.augmenter import Augmenter, MakeHead, Standardiser
from fewbench.methods.generative.examples import examples_of, rows_by_class
from fewbench.methods.layers import silent_perceptron
from fewbench.task import Task


class DeltaEncoder(Augmenter):
    """Encode what turns one example of an old class into another, and apply that to new classes.

    Schwartz et al. 2018, "Delta-encoder: an effective sample synthesis method for few-shot object
    recognition". The `code` is too short to carry an example, so it carries the difference.

    Departures: the decoder gives a change to its anchor, not the whole feature, so that hundreds
    of hidden units do for 8,192. Equal examples are made to encode as no change, or the code would
    carry the old class with it. A few examples are made for a class, not 1,024, from a stored
    sample of `pairs` training pairs, and by the same deformations for all classes of an episode.
    """

    pairs: Tensor

    def __init__(
        self,
        backbone: Backbone,
        head: str,
        make_head: MakeHead,
        samples: PositiveInt,
        hidden: PositiveInt,
        code: PositiveInt,
        pairs: PositiveInt,
    ) -> None:
        super().__init__(backbone, head, make_head, samples)
        features = backbone.num_features
        self.standard = Standardiser(features)
        self.encoder = perceptron([2 * features, hidden, code])
        self.decoder = silent_perceptron([features + code, hidden, features])
        self.register_buffer("pairs", torch.zeros(pairs, 2, features))

    def delta(self, wanted: Tensor, anchors: Tensor) -> Tensor:
        return _effect(self.encoder, anchors, wanted - anchors)

    def deformed(self, anchors: Tensor, deltas: Tensor) -> Tensor:
        return anchors + _effect(self.decoder, anchors, deltas.to(anchors.dtype))

    @torch.no_grad()
    def generate(self, task: Task, seeds: Tensor, labels: Tensor) -> Tensor:
        picks = (noise.uniform(task, self.samples) * len(self.pairs)).long()
        deltas = self.delta(*self.pairs.unbind(dim=1))[picks.repeat_interleave(task.way, dim=1)]
        return self.standard.undo(self.deformed(self.standard(seeds), deltas))

    def loss(self, task: Task, targets: Tensor) -> Tensor:
        """Each query is rebuilt from a support example of its class, under a weighted L1 loss."""
        task = self.embedded(task)
        wanted, anchors = self.standard(task.query), self.standard(examples_of(task, targets))
        errors = (self.deformed(anchors, self.delta(wanted, anchors)) - wanted).abs()
        weights = errors.square() / (errors.square().sum(dim=2, keepdim=True) + 1e-7)
        return (weights * errors).sum(dim=2).mean()

    def stages(self) -> list[Stage]:
        update = Update(self.loss, [*self.encoder.parameters(), *self.decoder.parameters()])
        return [*super().stages(), Stage("train", [update], fit=self.keep_pairs)]

    def keep_pairs(self, task: Task, targets: Tensor) -> None:
        self.standard.fit(task, targets)
        rows = rows_by_class(targets[0], len(self.pairs), 2)
        self.pairs.copy_(self.standard(task.query[0, rows]))


def _effect(layers: nn.Module, anchors: Tensor, cause: Tensor) -> Tensor:
    """What `layers` give for the anchors and `cause`, beyond what they give for anchors alone."""
    given, idle = (torch.cat([anchors, each], dim=-1) for each in (cause, torch.zeros_like(cause)))
    return layers(given).float() - layers(idle).float()
