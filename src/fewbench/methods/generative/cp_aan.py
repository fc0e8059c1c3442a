"""Covariance-preserving adversarial augmentation networks."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from fewbench.backbones.base import Backbone
from fewbench.backbones.flat import perceptron
from fewbench.method import Stage, Update
from fewbench.methods.generative.augmenter import Augmenter, MakeHead, Standardiser
from fewbench.methods.generative.examples import examples_of, label_rounds, rows_by_class
from fewbench.methods.generative.translation import Classes, Translator, covariance_distance
from fewbench.methods.ops import class_means, dot_products, squared_distances
from fewbench.task import Task

KEPT_EXAMPLES = 8  # of each stored base class


class CPAAN(Augmenter):
    """Translate examples of similar base classes into the new one, keeping their covariance.

    Gao et al. 2018, "Low-shot learning via covariance-preserving adversarial augmentation
    networks". Two translators, to new classes and back, are trained against a discriminator, to
    undo each other, and to keep the `rank` largest differences in covariance small.

    Departures: translators start as the shift from one prototype to the other. One discriminator
    serves both directions. In training, each class of an episode is a base class to the others.
    Base classes are the `neighbours` nearest, unweighted, among `base_classes` stored ones.
    """

    base: Tensor
    distinct: Tensor

    def __init__(
        self,
        backbone: Backbone,
        head: str,
        make_head: MakeHead,
        samples: PositiveInt,
        hidden: PositiveInt,
        base_classes: PositiveInt,
        neighbours: PositiveInt,
        rank: PositiveInt,
        cycle_weight: NonNegativeFloat,
        covariance_weight: NonNegativeFloat,
    ) -> None:
        super().__init__(backbone, head, make_head, samples)
        features = backbone.num_features
        self.neighbours, self.rank = neighbours, rank
        self.cycle_weight, self.covariance_weight = cycle_weight, covariance_weight
        self.standard = Standardiser(features)
        self.to_novel = Translator(features, hidden, noisy=False)
        self.to_base = Translator(features, hidden, noisy=True)
        self.discriminator = perceptron([features, hidden, hidden + 1])
        self.register_buffer("base", torch.zeros(base_classes, KEPT_EXAMPLES, features))
        self.register_buffer("distinct", torch.tensor(base_classes))  # the rest are repeats

    @torch.no_grad()
    def generate(self, task: Task, seeds: Tensor, labels: Tensor) -> Tensor:
        novel, prototypes = self.standard(class_means(task)), self.base.mean(dim=1)
        repeats = torch.arange(len(prototypes), device=novel.device) >= self.distinct
        distances = squared_distances(novel, prototypes[None]).masked_fill(repeats, torch.inf)
        nearest = distances.topk(min(self.neighbours, len(prototypes)), largest=False).indices
        turns = torch.arange(self.samples, device=novel.device)  # a neighbour's, then the next's
        places = turns // KEPT_EXAMPLES % self.distinct.clamp(max=nearest.shape[2])
        classes = nearest[..., places].mT  # (E, samples, way)
        examples = self.base[classes, turns[:, None] % KEPT_EXAMPLES].flatten(1, 2)
        source = Classes(examples[:, :, None], prototypes[classes.flatten(1)])
        made = self.to_novel(source, novel.repeat(1, self.samples, 1))
        return self.standard.undo(made.examples[:, :, 0])

    def pairs(self, task: Task, targets: Tensor) -> tuple[Classes, Classes]:
        """Each class as a new one, known by its support set, and a near one as its base class."""
        task = self.embedded(task).map_inputs(self.standard)
        labels = torch.cat([targets, task.support_labels], dim=1)
        whole = replace(
            task, support=torch.cat([task.query, task.support], 1), support_labels=labels
        )
        rounds = label_rounds(task, labels.shape[1] // task.way)
        examples = examples_of(whole, rounds).unflatten(1, (-1, task.way)).transpose(1, 2)
        novel = Classes(examples, class_means(task))
        distances = squared_distances(novel.prototypes, examples.mean(dim=2))
        distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
        nearest = distances.topk(min(self.neighbours, task.way - 1), largest=False).indices
        chosen = nearest.gather(2, torch.randint_like(nearest[..., :1], nearest.shape[2]))
        base = examples.take_along_dim(chosen[..., None], dim=1)
        return novel, Classes(base, base.mean(dim=2))

    def verdict(self, classes: Classes, real: bool) -> Tensor:
        """The loss of a classifier into the episode's classes and one more, which is "fake"."""
        own, fake = self.discriminator(classes.examples).float().tensor_split([-1], dim=3)
        keys = self.discriminator(classes.prototypes).float()[..., :-1]
        scores = dot_products(own, keys[:, None]) / keys.shape[2] ** 0.5
        chances = torch.cat([scores, fake], dim=3).log_softmax(dim=3)  # (E, way, N, way + 1)
        return -(chances.diagonal(dim1=1, dim2=3) if real else chances[..., -1]).mean()

    def translations(self, novel: Classes, base: Classes) -> tuple[Classes, Classes]:
        return self.to_novel(base, novel.prototypes), self.to_base(novel, base.prototypes)

    def discriminator_loss(self, task: Task, targets: Tensor) -> Tensor:
        with torch.no_grad():
            real = self.pairs(task, targets)
            fake = self.translations(*real)
        verdicts = [self.verdict(each, True) for each in real]
        return torch.stack(verdicts + [self.verdict(each, False) for each in fake]).sum()

    def loss(self, task: Task, targets: Tensor) -> Tensor:
        novel, base = self.pairs(task, targets)
        as_novel, as_base = self.translations(novel, base)
        novel_again, base_again = self.translations(as_novel, as_base)
        adversarial = self.verdict(as_novel, True) + self.verdict(as_base, True)
        cycle = F.mse_loss(novel_again.examples, novel.examples)
        cycle = cycle + F.mse_loss(base_again.examples, base.examples)
        covariance = covariance_distance(base.examples, as_novel.examples, self.rank).mean()
        covariance = covariance / base.examples.shape[3]  # as the cycle is a mean over features
        return adversarial + self.cycle_weight * cycle + self.covariance_weight * covariance

    def stages(self) -> list[Stage]:
        updates = [
            Update(self.discriminator_loss, [*self.discriminator.parameters()]),
            Update(self.loss, [*self.to_novel.parameters(), *self.to_base.parameters()]),
        ]
        return [*super().stages(), Stage("train", updates, fit=self.keep_base_classes)]

    def keep_base_classes(self, task: Task, targets: Tensor) -> None:
        self.standard.fit(task, targets)
        rows = rows_by_class(targets[0], len(self.base), KEPT_EXAMPLES)
        self.base.copy_(self.standard(task.query[0, rows]))
        self.distinct.fill_(min(task.way, len(self.base)))
