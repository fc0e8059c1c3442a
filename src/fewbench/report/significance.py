"""Which differences are real, between methods that answered the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

LEVEL = 0.05

Values = NDArray[np.float64]


class Sample(NamedTuple):
    """One method's scores, over its training seeds."""

    scores: Values  # (episodes,), averaged over the seeds
    seeds: int
    seed_variance: float  # of the seeds' means; 0 for one seed

    @classmethod
    def of(cls, scores: ArrayLike) -> "Sample":
        """From (seeds, episodes)."""
        table = np.asarray(scores, np.float64)
        means = table.mean(axis=1)
        varies = np.ptp(means) > 0  # equal means could still get a variance from rounding
        return cls(table.mean(axis=0), len(table), float(means.var(ddof=1)) if varies else 0.0)


@dataclass(frozen=True)
class Differences:
    mean: Values
    error: Values
    freedom: Values
    pooled_freedom: Values

    @property
    def ci95(self) -> Values:
        return stdtrit(self.freedom, 0.975) * self.error

    @property
    def p(self) -> Values:
        """If the means are equal, however much noisier one's training is than the other's."""
        return self._two_sided(self.freedom)

    @property
    def p_if_alike(self) -> Values:
        """If the two are one method. With few seeds only this can pass Holm's correction."""
        return self._two_sided(self.pooled_freedom)

    def _two_sided(self, freedom: Values) -> Values:
        return 2 * stdtr(freedom, -np.abs(self.mean) / np.maximum(self.error, 1e-12))


class Field:
    """Samples on the same episodes."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        scores, self.seeds, self.seed_variances = map(np.array, zip(*samples, strict=True))
        self.means, self.episodes = scores.mean(axis=1), scores.shape[1]
        scores -= self.means[:, None]
        self.covariances = scores @ scores.T
        self.covariances /= self.episodes * (self.episodes - 1)  # of the means

    def differences(self, one: int, others: slice | int) -> Differences:
        """Between single seeds, the paired t test. Several seeds add the variance of training.

        That variance is the larger of Welch's and the pooled one, by which a single seed borrows
        its rival's. The degrees of freedom are then the seeds' alone: counting the
        episodes' too would call a method different from itself more often than `LEVEL`.
        """
        own = self.covariances.diagonal()
        paired = np.maximum(own[one] + own[others] - 2 * self.covariances[one, others], 0)
        n, m = self.seeds[one], self.seeds[others]
        u, v = self.seed_variances[one], self.seed_variances[others]
        welch = u / n + v / m
        pooled = ((n - 1) * u + (m - 1) * v) / np.maximum(n + m - 2, 1) * (1 / n + 1 / m)
        spread = (u / n) ** 2 / max(n - 1, 1) + (v / m) ** 2 / np.maximum(m - 1, 1)
        freedoms = welch**2 / np.maximum(spread, 1e-300), (n - 1) * (u > 0) + (m - 1) * (v > 0)
        return Differences(
            self.means[one] - self.means[others],
            np.sqrt(paired + np.maximum(welch, pooled)),
            *(np.minimum(np.where(welch > 0, f, np.inf), self.episodes - 1) for f in freedoms),
        )

    def separated(self) -> NDArray[np.bool_]:
        """(i, j) for i < j: whether they differ, with Holm's correction over all pairs.

        All pairs, because the best method is picked by the same scores that then test it.
        """
        count = len(self.means)
        rows = [self.differences(one, slice(one + 1, None)).p_if_alike for one in range(count)]
        kept = holm_threshold(np.concatenate(rows))
        separated = np.zeros((count, count), bool)
        for one, p in enumerate(rows):
            separated[one, one + 1 :] = p < kept
        return separated


def holm_threshold(p: Values) -> float:
    """The smallest p value that Holm's step-down procedure does not reject."""
    ordered = np.sort(p[p <= LEVEL])
    stands = ordered * (len(p) - np.arange(len(ordered))) > LEVEL
    return float(ordered[stands.argmax()] if stands.any() else np.nextafter(LEVEL, 1))


def shared_ranks(separated: NDArray[np.bool_]) -> list[int]:
    """For methods in order, best first: those left that none of them beats share the next rank.

    Asking only the best would let one with few seeds, which beats little, tie with a whole table.
    """
    ranks = np.zeros(len(separated), int)
    while (left := ranks == 0).any():
        ranks[left & ~separated[left].any(axis=0)] = np.count_nonzero(ranks) + 1
    return ranks.tolist()
