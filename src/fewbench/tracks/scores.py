"""From predictions and targets to per-episode scores, and from those to means and intervals."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.distributions import Distribution
from torchmetrics.functional import mean_squared_error
from torchmetrics.functional.classification import multiclass_accuracy

from fewbench.errors import UserError
from fewbench.predictive import joint_log_prob
from fewbench.record import CALIBRATION_BINS, ConfidenceBin, Estimate
from fewbench.statistics import jackknife_estimate, mean_estimate

PADDING = -1  # where an episode has fewer queries than the longest


@dataclass(frozen=True)
class Scores:
    per_episode: dict[str, NDArray[np.float32]]
    metrics: dict[str, Estimate]
    reliability: list[ConfidenceBin]


class Scorer(ABC):
    """Collects one evaluation. Values stay on the device until `collected`."""

    objective: str  # the metric that validation maximises

    def __init__(self, answer_key: Mapping[str, Tensor] | None = None) -> None:
        self.answer_key = answer_key or {}  # the episodes' own
        self.values: dict[str, list[Tensor]] = defaultdict(list)

    @abstractmethod
    def score(self, prediction: Any, targets: Tensor) -> dict[str, Tensor]:
        """A score for each episode, (E,), or a value for each query, (E, Q)."""

    def pooled_metrics(self, values: dict[str, Tensor]) -> dict[str, Estimate]:
        """Metrics that are not a mean over episodes."""
        return {}

    def reliability(self, values: dict[str, Tensor]) -> list[ConfidenceBin]:
        return []

    def update(self, prediction: Any, targets: Tensor) -> None:
        self.add(self.score(prediction, targets))

    def add(self, scores: dict[str, Tensor]) -> None:
        for name, value in scores.items():
            self.values[name].append(value.detach())

    def collected(self) -> dict[str, Tensor]:
        return {name: _joined(parts).cpu() for name, parts in self.values.items()}

    def finish(self, shares: Sequence[tuple[Tensor, dict[str, Tensor]]]) -> Scores:
        """A share is what one rank `collected`, after the number of each episode in it."""
        return self.summarised(self._in_order(shares))

    def _in_order(self, shares: Sequence[tuple[Tensor, dict[str, Tensor]]]) -> dict[str, Tensor]:
        orders, parts = zip(*(share for share in shares if len(share[0])), strict=True)
        position = torch.cat(orders).argsort()
        values = {name: _joined([part[name] for part in parts])[position] for name in parts[0]}
        for name, value in values.items():
            if not value.isfinite().all():
                raise UserError(f"The method's predictions give a {name} that is not finite.")
        return values

    def summarised(self, values: dict[str, Tensor]) -> Scores:
        """From what `score` gave for all episodes, in their order."""
        per_episode = {name: v.float().numpy() for name, v in values.items() if v.ndim == 1}
        metrics = {name: mean_estimate(scores) for name, scores in per_episode.items()}
        return Scores(per_episode, metrics | self.pooled_metrics(values), self.reliability(values))


def _joined(parts: list[Tensor]) -> Tensor:
    if parts[0].ndim == 2:
        longest = max(part.shape[1] for part in parts)
        parts = [F.pad(part, (0, longest - part.shape[1]), value=PADDING) for part in parts]
    return torch.cat(parts)


class ClassificationScorer(Scorer):
    objective = "accuracy"

    def score(self, prediction: Tensor, targets: Tensor) -> dict[str, Tensor]:
        # (E, way, Q), as a CPU's vectors would stay half empty along so few classes.
        log_probabilities = prediction.float().mT.contiguous().log_softmax(dim=1)
        top, labels = log_probabilities.max(dim=1)
        way = prediction.shape[2]
        return {
            "accuracy": multiclass_accuracy(
                labels, targets, way, "micro", multidim_average="samplewise", validate_args=False
            ),
            "nll": F.nll_loss(log_probabilities, targets, reduction="none").mean(dim=1),
            "confidence": top.exp(),
            "correct": (labels == targets).char(),
        }

    def pooled_metrics(self, values: dict[str, Tensor]) -> dict[str, Estimate]:
        confidence, correct = values["confidence"].double(), values["correct"]
        real = correct != PADDING
        # As in torchmetrics, a confidence of exactly 1 has a further bin to itself.
        bins = (confidence * CALIBRATION_BINS).long().clamp(min=0)
        excess = confidence.new_zeros(len(correct), CALIBRATION_BINS + 1)
        excess.scatter_add_(1, bins, (confidence - correct) * real)
        queries = real.sum(dim=1).numpy()

        def calibration_error(episodes: NDArray[np.bool_]) -> float:
            return float(abs(episodes @ excess.numpy()).sum() / (episodes @ queries))

        return {"calibration_error": jackknife_estimate(calibration_error, len(correct))}

    def reliability(self, values: dict[str, Tensor]) -> list[ConfidenceBin]:
        real = values["correct"] != PADDING
        confidence, correct = (values[key][real].double() for key in ("confidence", "correct"))
        bins = (confidence * CALIBRATION_BINS).long().clamp(max=CALIBRATION_BINS - 1)
        totals = (bins.bincount(weights).tolist() for weights in (None, confidence, correct))
        return [
            {"queries": count, "confidence": sure / count, "accuracy": right / count}
            for count, sure, right in zip(*totals, strict=True)
            if count
        ]


class RegressionScorer(Scorer):
    """An answer key holds the exact GP's `log_likelihoods`, whose lead estimates the KL from it."""

    objective = "log_likelihood"

    def score(self, prediction: Distribution, targets: Tensor) -> dict[str, Tensor]:
        means, truths = prediction.mean.flatten(1).T, targets.flatten(1).T  # a column an episode
        rmse = mean_squared_error(means, truths, squared=False, num_outputs=len(targets))
        inside = (prediction.cdf(targets) - 0.5).abs() <= 0.95 / 2
        return log_likelihoods(prediction, targets) | {
            "rmse": rmse.view(-1).float(),
            "coverage": inside.float().mean(dim=(1, 2)),
        }

    def summarised(self, values: dict[str, Tensor]) -> Scores:
        for name, exact in self.answer_key.items():
            values[name.replace("log_likelihood", "kl")] = exact - values[name]
        return super().summarised(values)


def log_likelihoods(prediction: Distribution, targets: Tensor) -> dict[str, Tensor]:
    """For each point: with each value scored on its own, and with all of them together."""
    return {
        "log_likelihood": prediction.log_prob(targets).sum(dim=2).mean(dim=1).float(),
        "joint_log_likelihood": joint_log_prob(prediction, targets).float() / targets.shape[1],
    }
