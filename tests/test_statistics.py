import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from torch.distributions import Normal
from torchmetrics.functional.classification import multiclass_calibration_error

from fewbench.errors import UserError
from fewbench.statistics import jackknife_estimate, mean_estimate
from fewbench.tracks.scores import ClassificationScorer, RegressionScorer

samples = st.lists(st.integers(0, 75), min_size=2, max_size=10).filter(lambda v: len(set(v)) > 1)


@given(samples)
def test_interval_is_students(values):
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_estimate(values) == pytest.approx(
        {"mean": (low + high) / 2, "ci95": (high - low) / 2}
    )


@given(samples)
def test_jackknife_of_a_mean_is_its_usual_interval(values):
    estimate = jackknife_estimate(lambda kept: np.array(values)[kept].mean(), len(values))
    assert estimate == pytest.approx(mean_estimate(values))


def test_interval_covers_95_percent():
    runs = np.random.default_rng(0).binomial(75, 0.6, (3000, 12)) / 75
    covered = [abs(each["mean"] - 0.6) < each["ci95"] for each in map(mean_estimate, runs)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


def test_classification_scores_by_hand():
    scorer = ClassificationScorer()
    scorer.update(torch.tensor([[[0.9, 0.1], [0.9, 0.1]]]).log(), torch.tensor([[0, 1]]))
    scorer.update(torch.tensor([[[0.3, 0.7], [0.7, 0.3]]]).log(), torch.tensor([[1, 0]]))
    scores = scorer.finish([(torch.tensor([1, 0]), scorer.collected())])
    assert scores.per_episode["accuracy"].tolist() == [1, 0.5]
    assert scores.per_episode["nll"] == pytest.approx([-math.log(0.7), -math.log(0.09) / 2])
    assert scores.metrics["calibration_error"]["mean"] == pytest.approx((0.4 + 0.3) / 2)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=12), st.sampled_from([0.5, 3, 40]))
def test_calibration_error_is_torchmetrics_on_the_pooled_queries(queries, sharpness):
    random, scorer = torch.Generator().manual_seed(sum(queries)), ClassificationScorer()
    logits = sharpness * torch.randn(1, sum(queries), 3, generator=random)
    targets = torch.randint(3, logits.shape[:2], generator=random)
    for episode in zip(logits.split(queries, 1), targets.split(queries, 1), strict=True):
        scorer.update(*episode)
    scores = scorer.finish([(torch.arange(len(queries)), scorer.collected())])
    chances = logits[0].log_softmax(dim=1).exp()
    expected = multiclass_calibration_error(chances, targets[0], 3, n_bins=15)
    assert scores.metrics["calibration_error"]["mean"] == pytest.approx(float(expected), abs=1e-5)


def test_regression_scores_by_hand():
    scorer = RegressionScorer()
    scorer.update(Normal(torch.zeros(2, 2, 1), 1), torch.tensor([[[0.0], [0]], [[1], [7]]]))
    scores = scorer.finish([(torch.arange(2), scorer.collected())]).per_episode
    peak = -math.log(2 * math.pi) / 2
    assert scores["log_likelihood"] == pytest.approx([peak, peak - 12.5])
    assert scores["rmse"] == pytest.approx([0, 5])


def test_a_nan_fails_the_run():
    scorer = ClassificationScorer()
    scorer.update(torch.tensor([[[0, 1.0]], [[math.nan, 1]]]), torch.tensor([[0], [1]]))
    with pytest.raises(UserError, match="not finite"):
        scorer.finish([(torch.arange(2), scorer.collected())])
