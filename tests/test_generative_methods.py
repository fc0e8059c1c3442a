"""The generative models and augmenters, against hand-worked values or a plain version."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import stats
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from fewbench.backbones.flat import Pixels
from fewbench.config.compose import load_settings
from fewbench.config.keys import stage_keys
from fewbench.engine.building import build_method
from fewbench.engine.job import Job
from fewbench.errors import UserError
from fewbench.methods.generative.bayesian_one_shot import BayesianOneShot
from fewbench.methods.generative.diffusion import FLOOR, Diffusion
from fewbench.methods.generative.examples import examples_of, label_rounds
from fewbench.methods.generative.neural_statistician import NeuralStatistician
from fewbench.methods.generative.translation import covariance_distance
from fewbench.task import DataInfo, Task
from fewbench.use.model import Model

PLANE, SPACE, SQUARES = DataInfo((2,), 2), DataInfo((6,), 2), DataInfo((1, 4, 4), 2)
LABELS = torch.tensor([[1, 0, 1, 1]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def built(overrides, data=SPACE):
    return build_method(load_settings("backbone=pixels", *overrides.split()), data)


def as_training_set(examples):
    """From (classes, examples, D)."""
    classes, count, _ = examples.shape
    labels, features = torch.arange(classes).repeat_interleave(count), examples.flatten(0, 1)[None]
    return Task(features[:, :0], labels[None, :0], features, classes), labels[None]


def test_each_class_takes_its_examples_in_turn():
    task = Task(torch.tensor([[10, 20, 30, 40]]), LABELS, torch.zeros(1, 1), 2)
    assert examples_of(task, label_rounds(task, 4)).tolist() == [[20, 10, 20, 30, 20, 40, 20, 10]]


def test_bayesian_one_shot_gives_the_posterior_predictive():
    method = BayesianOneShot(Pixels(SPACE), components=3, ridge=0.1, temperature=1.0)
    method.mean_strength.fill_(0.5)
    method.covariance_strength.fill_(4)
    task = Task(torch.randn(1, 4, 6), LABELS, torch.randn(1, 5, 6), 2)
    support, query = (F.normalize(each[0])[:, :3].numpy() for each in (task.support, task.query))
    for label in (0, 1):
        own = support[LABELS[0].numpy() == label]
        n, mean = len(own), own.mean(axis=0)
        kappa, freedom = 0.5 + n, (4 + 3 + 1) + n - 3 + 1
        scatter = 4 * np.eye(3) + (own - mean).T @ (own - mean)
        scatter += 0.5 * n / kappa * np.outer(mean, mean)
        t = stats.multivariate_t(n * mean / kappa, scatter * (kappa + 1) / kappa / freedom, freedom)
        assert_close(method(task)[0, :, label], torch.tensor(t.logpdf(query)).float())


def test_bayesian_one_shot_learns_its_prior_from_the_old_classes():
    def prior(spreads):
        method = BayesianOneShot(Pixels(SPACE), components=6, ridge=1e-6, temperature=1.0)
        examples = 2 * torch.randn(200, 1, 6) + spreads * torch.randn(200, 30, 6)
        method.projection = method.projection[:, :5]  # length 1 leaves five directions free
        method.fit_prior(*as_training_set(examples + 1000 * torch.eye(6)[0]))
        return method.findings()

    alike, unlike = prior(torch.ones(())), prior(torch.randn(200, 1, 6).exp())
    assert alike["mean_strength"] == pytest.approx(1 / 4, rel=0.2)
    assert alike["covariance_strength"] > 100 > 10 > unlike["covariance_strength"]


def test_diffusion_carries_a_label_along_a_chain_to_a_query_nearer_the_other_class():
    def points(*degrees):
        angles = torch.tensor([degrees]).deg2rad()
        return torch.stack([angles.cos(), angles.sin()], dim=2)

    chain = [20.0, 39, 57, 74, 125]
    pool = points(*chain, *(180 + each for each in [0, 120, *chain]))  # so that the mean is 0
    task = Task(points(0.0, 120), torch.tensor([[0, 1]]), points(80.0), 2, pool)
    method = Diffusion(Pixels(PLANE), neighbours=2, steps=3, sharpness=0.0, scale=1.0)
    assert_close(method(task).exp(), torch.tensor([[[1.0, 0]]]) + FLOOR)
    method.sharpness = 5.0
    assert method(replace(task, unlabelled=None)).argmax() == 1


def test_diffusion_gives_each_class_the_same_total():
    support = torch.tensor([[[1.0, 0], [0, 1], [-1, 0], [0, -1]]])
    method = Diffusion(Pixels(PLANE), neighbours=4, steps=2, sharpness=0.0, scale=1.0)
    logits = method(Task(support, LABELS, support[:, :1], 2))
    assert_close(logits.softmax(dim=2), torch.full((1, 1, 2), 0.5))


@torch.no_grad()
def test_neural_statistician_classifies_by_the_divergence_between_contexts():
    method = NeuralStatistician(Pixels(SQUARES), SQUARES, 3, 2, 8, 0.5, 1.0)
    task = Task(torch.rand(1, 4, 16), LABELS, torch.rand(1, 2, 16), 2)

    def context(examples):
        pooled = torch.cat([examples.mean(dim=0), torch.tensor([1 / len(examples)])])
        mean, log_deviation = method.statistic(pooled).chunk(2)
        return Normal(mean, (log_deviation - 2).exp())

    sets = [context(task.support[label == LABELS]) for label in (0, 1)]
    expected = [[kl_divergence(c, context(x[None])).sum() for c in sets] for x in task.query[0]]
    assert_close(method(task)[0], -torch.tensor(expected) / 3, rtol=1e-3, atol=1e-3)


def test_neural_statistician_maximises_the_variational_bound():
    method = NeuralStatistician(Pixels(SQUARES), SQUARES, 3, 2, 8, 0.5, context_weight=0.5)
    for weights in method.parameters():
        nn.init.zeros_(weights)
    method.decoder.draw[-1].bias.data.fill_(1)
    method.latent_posterior[-1].bias.data[0] = torch.e**-2  # one deviation from the prior
    images, context = torch.rand(1, 4, 1, 4, 4), Normal(torch.ones(1, 2, 3), 1)
    chance = torch.tensor(1.0).sigmoid()
    likelihood = (images * chance.log() + (1 - images) * (1 - chance).log()).sum()
    assert_close(method.bound(context, images, LABELS), likelihood - 4 * 0.5 - 0.5 * 6 * 0.5)


def test_neural_statistician_learns_nothing_but_its_temperature_from_classifying():
    method = NeuralStatistician(Pixels(SQUARES), SQUARES, 3, 2, 8, 0.5, 1.0)
    method.bound = lambda *_: torch.zeros(())
    images = torch.rand(2, 1, 4, 1, 4, 4)
    method.loss(Task(images[0], LABELS, images[1], 2), LABELS).backward()
    assert [n for n, p in method.named_parameters() if p.grad is not None] == ["log_temperature"]


def test_a_run_writes_the_examples_that_its_method_draws(configure):
    settings = configure("method=neural_statistician backbone=pixels train.steps=1 train.way=4")
    record = Job(settings).run()
    assert list(record["pictures"]) == ["samples"]
    assert (settings.results_dir / f"{record['id']}.samples.png").stat().st_size > 1000


def test_delta_encoder_applies_the_old_classes_deformation_to_a_new_one():
    method, direction = (
        built("method=delta_encoder method.code=1 method.hidden=32"),
        torch.eye(6)[0],
    )
    examples = torch.randn(200, 1, 6) + torch.tensor([[-1.0], [1]]) * direction
    method.keep_pairs(*as_training_set(examples))
    task = Task(examples[None, :, 0], torch.arange(200)[None], examples[None, :, 1], 200)
    both = replace(task, support=task.query, query=task.support)
    optimizer = torch.optim.Adam(method.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        sum(method.loss(each, task.support_labels) for each in (task, both)).backward()
        optimizer.step()
    new = Task(torch.randn(1, 2, 6), torch.tensor([[0, 1]]), torch.zeros(1, 1, 6), 2)
    enlarged = method.enlarged(new)
    changes = (enlarged.support - new.support[0, enlarged.support_labels])[0, 2:]
    assert_close(changes.abs(), 2 * direction.expand_as(changes), atol=0.4, rtol=0)
    assert changes[:, 0].min() < 0 < changes[:, 0].max()


def test_hallucinator_learns_from_the_loss_of_its_head():
    method = built("method=hallucinator method.head=protonet method.samples=3").eval()
    task, targets = Task(torch.randn(1, 4, 6), LABELS, torch.randn(1, 4, 6), 2), LABELS
    method.loss(task, targets).backward()
    shift = torch.zeros(6, requires_grad=True)  # of every imagined example
    classes = [task.support[label == LABELS] for label in (0, 1)]
    means = torch.stack([x.mean(dim=0) + shift * 3 / (3 + len(x)) for x in classes])
    F.cross_entropy(-torch.cdist(task.query[0], means).square(), targets[0]).backward()
    assert_close(method.generator[-1].bias.grad, shift.grad)
    nn.init.normal_(method.generator[-1].weight)
    assert len(method.enlarged(task).support[0].unique(dim=0)) == 4 + 2 * 3  # by the noise


def test_the_covariance_distance_and_its_gradient_equal_those_in_the_full_space():
    a, b = torch.randn(4, 20), torch.randn(4, 20, requires_grad=True)
    difference = a.T.cov(correction=0) - b.T.cov(correction=0)
    plain, ours = torch.linalg.svdvals(difference)[:3].sum(), covariance_distance(a, b, 3)
    assert_close(ours, plain)
    assert_close(*(torch.autograd.grad(each, b)[0] for each in (ours, plain)))


def test_cp_aan_starts_by_lending_the_nearest_base_class_its_covariance():
    method = built("method=cp_aan method.neighbours=1 method.samples=8")
    base = torch.tensor([-9.0, 9])[:, None, None] + torch.randn(2, 8, 6)
    method.keep_base_classes(*as_training_set(base))
    task = Task(torch.tensor([[[8.0] * 6, [-7] * 6]]), torch.tensor([[0, 1]]), base[:1], 2)
    enlarged = method.enlarged(task)
    for label in (0, 1):
        made = enlarged.support[enlarged.support_labels == label][1:]
        assert_close(made.mean(dim=0), task.support[0, label])
        assert_close(made.T.cov(), base[1 - label].T.cov(), atol=1e-4, rtol=0)


def test_cp_aan_has_adversarial_cycle_and_covariance_losses():
    method = built("method=cp_aan method.neighbours=1")
    task = Task(torch.randn(1, 4, 6), LABELS, torch.randn(1, 4, 6), 2)

    def loss(cycle, covariance):
        method.cycle_weight, method.covariance_weight = cycle, covariance
        torch.manual_seed(1)
        return method.loss(task, 1 - LABELS)

    assert_close(loss(1, 1), loss(0, 0))  # a shift can be undone, and keeps the covariance
    nn.init.normal_(method.to_novel.change[-1].weight)
    assert loss(1, 0) > loss(0, 0) + 0.1 < loss(0, 1)
    nn.init.zeros_(method.discriminator[-1].weight)
    method.discriminator[-1].bias.data = torch.tensor(2.0).log() * torch.eye(129)[-1]
    real, fake = -torch.tensor([1 / 4, 2 / 4]).log()  # the chances of one class, and of "fake"
    assert_close(loss(0, 0), 2 * real)
    assert_close(method.discriminator_loss(task, 1 - LABELS), 2 * real + 2 * fake)


def test_rules_add_distorted_support_images_and_leave_the_queries():
    method = built("method=rules rules=reflect method.samples=12", SQUARES)
    support, query = torch.rand(2, 1, 2, 1, 4, 4)
    task = method.enlarged(method.embedded(Task(support, torch.tensor([[1, 0]]), query, 2)))
    assert_close(task.query, query.flatten(2))
    for image, label in zip(support[0], (1, 0), strict=True):
        views = torch.stack([image, image.flip(1)]).flatten(1)
        same = torch.cdist(task.support[task.support_labels == label], views) < 1e-2
        assert len(same) == 13 and same.any(dim=1).all() and same.any(dim=0).all()


def test_a_head_has_its_own_values_recipes_and_setting():
    def head(*words):
        return load_settings("method=cp_aan", *words).method.arguments["head"]["arguments"]

    alone = load_settings("method=protonet", "data=miniimagenet").method.arguments
    assert head("method.head=protonet", "data=miniimagenet") == alone != {"temperature": 1}
    assert head("method.head=protonet", "method.head_keys={temperature:3}") == {"temperature": 3}
    assert built("method=cp_aan method.head=tim").setting == "transductive"


def test_runs_with_other_heads_are_told_apart():
    runs = [load_settings("method=cp_aan", f"method.head={name}") for name in ("rfs", "protonet")]
    assert len({stage_keys(settings, "data").evaluation for settings in runs}) == 2


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("method=cp_aan method.head=protonot", "Unknown method.head"),
        ("method=cp_aan method.head=maml", "cannot take a larger support set"),
        ("method=cp_aan method.head=rules", "cannot take a larger support set"),
        ("method=cp_aan method.head=relationnet backbone=conv4", "needs images or feature maps"),
        ("method=cp_aan method.head=matchingnet method.head_keys={full_context:true}", "weights"),
        ("method=cp_aan method.head_keys={sclae:1}", "method.head_keys.sclae"),
        ("method=hallucinator method.head=baseline", "no true gradient"),
        ("method=hallucinator method.head=baseline_pp", "no true gradient"),
        ("method=hallucinator method.head=neural_statistician", "weights"),
    ],
)
def test_a_head_that_cannot_serve_is_refused(overrides, reason):
    with pytest.raises(UserError, match=reason):
        built(overrides, DataInfo((1, 16, 16), 2))


def test_a_checkpoint_keeps_its_head(configure):
    words = "method=hallucinator method.head=matchingnet backbone=pixels train.steps=2 episodes=2"
    job = Job(settings := configure(words))
    record = job.run()
    [path] = settings.output_dir.glob("checkpoints/hallucinator-*.pt")
    again = Job(configure(f"{words} checkpoint={path}"))
    assert again.run()["metrics"] == record["metrics"]
    restored = Model.of(again.weights.checkpoint, job.hardware, None).method.eval()
    task = job.episodes.groups[0].task.map_inputs(job.episodes.load)
    assert_close(restored.predict(task), job.weights.method.eval().predict(task))
