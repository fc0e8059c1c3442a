"""Bayesian one-shot learning."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fewbench.backbones.base import Backbone
from fewbench.method import Method, Stage
from fewbench.methods.ops import class_means, identity, membership
from fewbench.precision import full_precision
from fewbench.task import Task

STRENGTHS = [2 ** (power / 2) for power in range(25)]  # that the prior on covariances may have


class BayesianOneShot(Method):
    """Old classes give a prior over class models, and a query's logit is its posterior predictive.

    Fei-Fei, Fergus and Perona 2006, "One-shot learning of object categories". A class is a Gaussian
    over principal components, under a normal-Wishart prior, so the predictive is a Student's t.
    The prior expects the old classes' mean and average covariance. It holds to the first as firmly
    as their spread suggests, and to the second as firmly as makes them likeliest.

    Departures: one Gaussian over a backbone's length-1 features stands for the mixture over the
    places and looks of parts, so the posterior is exact, not variational. Classes compete with
    each other, not with a background model. `ridge` widens the prior's covariance, and logits are
    divided by `temperature`.
    """

    mean: Tensor
    projection: Tensor  # to where the prior expects mean 0 and covariance I
    mean_strength: Tensor  # both in examples' worth
    covariance_strength: Tensor

    def __init__(
        self,
        backbone: Backbone,
        components: PositiveInt,
        ridge: PositiveFloat,
        temperature: PositiveFloat,
    ) -> None:
        super().__init__(backbone.requires_grad_(False))
        self.ridge, self.temperature = ridge, temperature
        size = min(components, backbone.num_features)
        self.values_per_input = size**2
        self.register_buffer("mean", torch.zeros(backbone.num_features))
        self.register_buffer("projection", torch.eye(backbone.num_features, size))
        self.register_buffer("mean_strength", torch.ones(()))
        self.register_buffer("covariance_strength", torch.ones(()))

    def whitened(self, features: Tensor) -> Tensor:
        return (F.normalize(features, dim=-1) - self.mean) @ self.projection

    def forward(self, task: Task) -> Tensor:
        with full_precision(task.query):
            task = task.map_inputs(self.whitened)
            members = membership(task).to(task.support.dtype)
            counts, size = members.sum(dim=2, keepdim=True), task.support.shape[2]
            certainty = self.mean_strength + counts
            centres = counts * class_means(task) / certainty
            moments = (members @ _outer(task.support).flatten(2)).unflatten(2, (size, size))
            scatter = moments - certainty[..., None] * _outer(centres)
            scatter = scatter + self.covariance_strength * identity(scatter)
            freedom = self.covariance_strength + counts + 2
            spread = scatter * ((certainty + 1) / (certainty * freedom))[..., None]
            offsets = task.query[:, None] - centres[:, :, None]
            return student_log_density(offsets, spread, freedom).mT / self.temperature

    def stages(self) -> list[Stage]:
        return [Stage("prior", fit=self.fit_prior)]

    def fit_prior(self, task: Task, targets: Tensor) -> None:
        features, labels, size = F.normalize(task.query[0]), targets[0], self.projection.shape[1]
        self.mean.copy_(features.mean(dim=0))
        axes = torch.pca_lowrank(features, min(size, len(features)), niter=3)[2]
        axes = F.pad(axes, (0, size - axes.shape[1]))
        points, counts = (features - self.mean) @ axes, labels.bincount()
        means = points.new_zeros(len(counts), size).index_add(0, labels, points) / counts[:, None]
        deviations = points - means[labels]
        variances, turn = torch.linalg.eigh(deviations.T @ deviations / len(points))
        whitening = turn * (variances + self.ridge * points.var(dim=0).mean()).rsqrt()
        self.projection.copy_(axes @ whitening)
        means, deviations = means @ whitening, deviations @ whitening
        self.mean_strength.copy_(1 / means.square().mean())

        by_class = pad_sequence([*deviations[labels.argsort()].split(counts.tolist())], True)
        weights = self.mean_strength * counts / (self.mean_strength + counts)
        pulls = weights.sqrt()[:, None] * means
        scatters = torch.linalg.svdvals(torch.cat([by_class, pulls[:, None]], dim=1)).square()
        best = max(STRENGTHS, key=lambda strength: log_evidence(scatters, counts, size, strength))
        self.covariance_strength.fill_(best)

    def findings(self) -> dict[str, Any]:
        return {
            name: float(getattr(self, name)) for name in ("mean_strength", "covariance_strength")
        }


def student_log_density(offsets: Tensor, spread: Tensor, freedom: Tensor) -> Tensor:
    """(..., Q, D) offsets from the centre, a (..., D, D) scale and (..., 1) freedom -> (..., Q)."""
    size, root = offsets.shape[-1], torch.linalg.cholesky_ex(spread).L
    squares = torch.linalg.solve_triangular(root, offsets.mT, upper=False).square().sum(dim=-2)
    volume = root.diagonal(dim1=-2, dim2=-1).log().sum(dim=-1, keepdim=True)
    gammas = ((freedom + size) / 2).lgamma() - (freedom / 2).lgamma()
    height = gammas - volume - size / 2 * (math.pi * freedom).log()
    return height - (freedom + size) / 2 * (squares / freedom).log1p()


def log_evidence(scatters: Tensor, counts: Tensor, size: int, strength: float) -> float:
    """Of classes whose scatter matrices have these eigenvalues, less what `strength` leaves be."""
    scatters, counts, freedom = scatters.double(), counts.double(), strength + size + 1
    before, after = torch.full_like(counts, freedom / 2), (freedom + counts) / 2
    growth = (scatters / strength).log1p().sum(dim=1)
    volumes = after * growth + counts * size / 2 * math.log(strength)
    return float((after.mvlgamma(size) - before.mvlgamma(size) - volumes).sum())


def _outer(vectors: Tensor) -> Tensor:
    return vectors[..., :, None] * vectors[..., None, :]
