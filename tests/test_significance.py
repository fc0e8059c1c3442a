"""The tests behind ranks, against scipy and against simulated benchmarks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fewbench.data.sampling import disjoint_episodes, few_shot_episodes
from fewbench.report.significance import Field, Sample, holm_threshold, shared_ranks
from fewbench.statistics import mean_estimate
from tests.test_sampling import split_of

EPISODES, TRIALS = 100, 2000
SLACK = 2.5 * (0.05 * 0.95 / TRIALS) ** 0.5  # for the simulation's own error


def simulated(random, luck, seeds, training_sd, mean=0.0):
    training = random.normal(mean, training_sd, (seeds, 1))
    return Sample.of(training + luck + random.normal(0, 0.05, (seeds, EPISODES)))


@given(st.integers(0, 2**32), st.integers(2, 40))
def test_single_seeds_get_the_paired_t_test(seed, episodes):
    first, second = np.random.default_rng(seed).normal(size=(2, 1, episodes))
    ours = Field([Sample.of(first), Sample.of(second)]).differences(0, 1)
    theirs = stats.ttest_rel(first[0], second[0])
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.mean + ours.ci95 == pytest.approx(theirs.confidence_interval().high)


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_seeds_alone_get_welchs_and_students_tests(seed, seeds):
    means = np.random.default_rng(seed).normal(size=(2, seeds, 1))
    ours = Field([Sample.of(each.repeat(50, axis=1)) for each in means]).differences(0, 1)
    assert ours.p == pytest.approx(stats.ttest_ind(*means[..., 0], equal_var=False).pvalue)
    assert ours.p_if_alike == pytest.approx(stats.ttest_ind(*means[..., 0]).pvalue)


@given(st.lists(st.floats(0, 0.1), max_size=8))
def test_holm_steps_down(values):
    rejected = []
    for position, p in enumerate(sorted(values)):
        if p * (len(values) - position) > 0.05:
            break
        rejected.append(p)
    assert sorted(p for p in values if p < holm_threshold(np.array(values))) == rejected


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (2, 10), (1, 3), (10, 10)])
@pytest.mark.parametrize("training_sd", [0, 0.005, 0.1])
def test_a_method_differs_from_itself_at_most_5_percent_of_the_time(seeds, training_sd):
    random, called = np.random.default_rng(0), []
    for _ in range(TRIALS):
        luck = random.normal(0, 0.1, EPISODES)
        pair = Field([simulated(random, luck, count, training_sd) for count in seeds])
        called.append(pair.separated()[0, 1])
    assert np.mean(called) <= 0.05 + SLACK


@pytest.mark.parametrize(("seeds", "sd"), [(1, 0), (3, 0.01)])
def test_twelve_equal_methods_share_a_rank_and_a_better_one_stands_out(seeds, sd):
    random, split, found = np.random.default_rng(1), [], []
    for _ in range(400):
        luck = random.normal(0, 0.1, EPISODES)
        equal = [simulated(random, luck, seeds, sd) for _ in range(12)]
        split.append(Field(equal).separated().any())
        better = simulated(random, luck, seeds, sd, mean=0.05 + 20 * sd)
        found.append(shared_ranks(Field([better, *equal]).separated()).count(1) == 1)
    assert np.mean(split) <= 0.05 and np.mean(found) > 0.95


@pytest.mark.parametrize(("seeds", "sds"), [(1, (0, 0)), (10, (0.05, 0.05)), (5, (0.1, 0.001))])
def test_the_interval_of_a_difference_covers_95_percent(seeds, sds):
    random, covered = np.random.default_rng(2), []
    for _ in range(TRIALS):
        lucks = random.normal(0, 0.1, EPISODES) + random.normal(0, 0.03, (2, EPISODES))
        first = simulated(random, lucks[0], seeds, sds[0], mean=0.3)
        gap = Field([first, simulated(random, lucks[1], seeds, sds[1])]).differences(0, 1)
        covered.append(abs(gap.mean - 0.3) < gap.ci95)
    assert 0.95 - SLACK <= np.mean(covered) <= 0.975  # with few seeds it errs on the wide side


def test_only_the_disjoint_interval_covers_the_luck_of_the_test_images():
    split, random, covered = split_of([40] * 10, first_row=0), np.random.default_rng(3), []
    usual = few_shot_episodes(split, 5, 1, 3, ("a",), range(2000))
    apart = disjoint_episodes(split, 5, 1, 3, ("a",), 2000)
    for _ in range(TRIALS):
        easy = random.random(split.count) < 0.7  # another test set from the same classes
        estimates = [mean_estimate(easy[rows.query].mean(axis=1)) for rows in (usual, apart)]
        covered.append([abs(each["mean"] - 0.7) < each["ci95"] for each in estimates])
    narrow, wide = np.mean(covered, axis=0)
    assert narrow < 0.3 and wide == pytest.approx(0.95, abs=SLACK)


def test_a_rank_is_shared_with_its_best_row_and_not_along_a_chain():
    neighbours_alike = np.triu(np.ones((5, 5), bool), k=2)
    assert shared_ranks(neighbours_alike) == [1, 1, 3, 3, 5]


def test_a_row_that_the_second_beats_does_not_tie_with_an_uncertain_best():
    separated = np.zeros((3, 3), bool)
    separated[1, 2] = True
    assert shared_ranks(separated) == [1, 1, 3]


def test_identical_scores_are_not_separated_and_a_constant_gap_is():
    scores = np.random.default_rng(4).random((1, 30)).repeat(3, axis=0)
    field = Field([Sample.of(scores + 0.1), Sample.of(scores), Sample.of(scores)])
    assert shared_ranks(field.separated()) == [1, 2, 2]
