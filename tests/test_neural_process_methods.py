"""What makes each neural process method itself."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from torch import nn
from torch.distributions import Normal
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from fewbench.config.catalogue import content, names
from fewbench.config.compose import load_settings
from fewbench.engine.building import build_method
from fewbench.engine.job import Job
from fewbench.engine.runner import Runner
from fewbench.errors import UserError
from fewbench.predictive import MIN_SCALE, Mixture, central_interval, functions
from fewbench.task import Task
from fewbench.tracks import open_track

SEEDED = torch.Generator().manual_seed(0)
X, Y, AT = torch.rand(3, 2, 7, 1, generator=SEEDED) * 4 - 2
TASK = Task(X, Y, AT)
NO_CONTEXT = Task(X[:, :0], Y[:, :0], AT)
METHODS = [
    name for name in names("method") if "neural_process" in content("method", name)["tracks"]
]


def make(overrides):
    settings = load_settings("data=gp_rbf", *f"method={overrides}".split())
    return build_method(settings, open_track(settings, torch.device("cpu")).info(None)).eval()


@pytest.mark.parametrize("name", METHODS)
def test_context_is_a_set_that_may_be_empty(name):
    method = make(name)
    answer, flipped = method(TASK), method(Task(X.flip(1), Y.flip(1), AT))
    assert_close((flipped.mean, flipped.stddev), (answer.mean, answer.stddev), atol=1e-4, rtol=0)
    assert not torch.allclose(method(Task(X, -Y, AT)).mean, answer.mean)
    assert method(NO_CONTEXT).log_prob(Y).isfinite().all()


@pytest.mark.parametrize("name", ["cnp", "np", "tnp", "convcnp", "nngp"])
def test_methods_share_one_floor(name):
    method = make(name)
    if name == "nngp":
        method.log_noise.data -= 100
        assert method.noise_variance().sqrt().item() == pytest.approx(MIN_SCALE)
        return
    layers = getattr(method, "decoder", method).modules()
    last = [each for each in layers if isinstance(each, nn.Linear | nn.Conv2d)][-1]
    last.weight.data.zero_()
    last.bias.data.fill_(-100)
    assert_close(method(TASK).stddev, torch.full_like(AT, MIN_SCALE))


@pytest.mark.parametrize(
    ("data", "kernel"),
    [
        ("gp_rbf", kernels.RBF(0.25)),
        ("gp_matern", kernels.Matern(0.25, nu=2.5)),
        ("gp_periodic", kernels.RBF(0.5) * kernels.ExpSineSquared(1, 0.25)),
    ],
)
def test_gp_equals_scikit_learn(data, kernel):
    answer = make(f"gp data={data}")(TASK)
    for episode, (x, y, at) in enumerate(
        zip(*(t.double().numpy() for t in (X, Y, AT)), strict=True)
    ):
        theirs = GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.05), optimizer=None)
        mean, covariance = theirs.fit(x, y[:, 0]).predict(at, return_cov=True)
        assert np.abs(answer.mean[episode, :, 0].numpy() - mean).max() < 1e-7
        assert np.abs(answer.variance[episode, :, 0].numpy() - covariance.diagonal()).max() < 1e-7
        joint = multivariate_normal(mean, covariance).logpdf(y[:, 0])
        assert answer.joint_log_prob(Y)[episode].item() == pytest.approx(joint, abs=1e-5)


def test_deep_kernel_is_a_gp_on_its_features_with_their_marginal_likelihood():
    method = make("deep_kernel")
    features = method.network(torch.cat([X, AT], dim=1)[0].double() / 2).detach().numpy()
    kernel = kernels.RBF(np.exp(-1)) + kernels.WhiteKernel(method.noise_variance().item())
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(features, Y[0].repeat(2, 1))
    loss = method.loss(TASK[:1], Y[:1])
    assert -14 * loss.item() == pytest.approx(theirs.log_marginal_likelihood_value_, rel=1e-4)
    assert torch.autograd.grad(loss, method.network[0].weight)[0].abs().sum() > 0


def test_nngp_kernel_is_the_covariance_of_a_wide_network():
    method, x, width = make("nngp method.depth=2"), X[0].double(), 200_000
    (weight, bias), later = method.log_variances.detach().double().exp()
    covariance = bias + weight * x @ x.T
    for _ in range(2):  # a layer's units are independent draws with the covariance so far
        white = torch.randn(7, width, dtype=torch.float64, generator=SEEDED)
        hidden = (torch.linalg.cholesky(covariance + 1e-9 * torch.eye(7)) @ white).relu()
        covariance = later[1] + later[0] * hidden @ hidden.T / width
    assert_close(method.covariance(x, x), covariance, rtol=0.03, atol=0)


def test_cnp_sees_its_context_only_through_a_mean():
    method = make("cnp")
    assert_close(method(Task(X.repeat(1, 2, 1), Y.repeat(1, 2, 1), AT)).mean, method(TASK).mean)


def test_decoding_in_pieces_changes_nothing(monkeypatch):
    method = make("anp method.samples=5")
    whole = method(TASK).parts.loc
    monkeypatch.setattr("fewbench.methods.neural_process.pieces.HIDDEN_VALUES", 600)
    assert_close(method(TASK).parts.loc, whole)


@pytest.mark.parametrize("name", ["cnp", "np method.samples=4"])
def test_work_is_linear_in_the_points(name):
    method, counts = make(name), []
    for size in (100, 200, 300):
        with FlopCounterMode(display=False) as counter:
            method(Task(*torch.zeros(3, 1, size, 1)))
        counts.append(counter.get_total_flops())
    assert counts[2] - counts[1] == counts[1] - counts[0] > 0


def test_elbo_is_the_fit_under_the_posterior_less_its_divergence_from_the_prior():
    method = make("np")
    with torch.no_grad():
        method.to_latent[-1].weight *= 30  # so that the two latents differ
        whole = Task(TASK.inputs, Y.repeat(1, 2, 1), AT)
        prior, posterior = (
            method._latent(method.encoder(method.waves(t.support / 2), t.support_labels))
            for t in (TASK, whole)
        )
        divergence = torch.distributions.kl_divergence(posterior, prior).sum(dim=1)
        method.samples = 5
        fit = method(whole).parts.log_prob(Y).sum(dim=(2, 3)).mean(dim=0)
        assert divergence.min() > 0.01
        assert_close(method.elbo(TASK, Y), (fit - divergence) / 7)


def test_anp_reads_the_context_apart_from_the_latent():
    for name, reads in [("np", False), ("anp", True)]:
        method = make(name)
        method.decoder.from_code.weight.data.zero_()
        assert torch.equal(method(TASK).mean, method(Task(X, -Y, AT)).mean) != reads


def test_tnp_is_a_transformer_whose_mask_shows_the_context_alone():
    method = make("tnp method.layers=1")
    ours, theirs = method.layers[0].attention, nn.MultiheadAttention(64, 4, add_bias_kv=True)
    for part in ("weight", "bias"):
        joined = torch.cat([getattr(each, part) for each in (ours.query, ours.key, ours.value)])
        getattr(theirs, f"in_proj_{part}").data = joined
    theirs.out_proj, (theirs.bias_k.data, theirs.bias_v.data) = (
        ours.out,
        ours.nothing[:, None, None],
    )
    outputs = torch.cat([Y[0], 0 * AT[0]])
    tokens = method.tokens(torch.cat([method.waves(TASK.inputs[0] / 2), outputs], dim=1))
    normal, hidden = method.layers[0].norm(tokens), (torch.arange(14) >= 7).expand(14, 14)
    tokens = tokens + theirs(normal, normal, normal, attn_mask=hidden)[0]
    expected = method.head(tokens + method.layers[0].feed(tokens))[7:, :1]
    assert_close(method(TASK).mean[0], expected)


def test_convcnp_moves_with_its_task():
    method = make("convcnp")
    assert_close(method(Task(X + 4, Y, AT + 4)).mean, method(TASK).mean, atol=1e-4, rtol=0)
    assert not torch.allclose(method(Task(X + 0.5, Y, AT)).mean, method(TASK).mean, atol=1e-3)
    with pytest.raises(UserError, match="too far apart"):
        method(replace(TASK, query=AT * 1e6))


def test_maml_descends_the_squared_error():
    method = make("maml method.hidden=[] method.test_steps=1 method.inner_lr=0.1")
    nn.init.zeros_(method.head[0].weight), nn.init.zeros_(method.head[0].bias)
    slope, offset = (0.2 * (Y * each).mean(dim=1, keepdim=True) for each in (X, 1))
    assert_close(method(TASK).mean, slope * AT + offset)
    method.measure_error(TASK, (slope * AT + offset) + 3)
    assert_close(method(TASK).stddev, torch.full_like(AT, 3))


def test_a_mixture_keeps_marginal_and_joint_scores_apart():
    # Either both values are 0 or both are 10.
    mixture = Mixture(Normal(torch.tensor([0.0, 10]).view(2, 1, 1, 1).expand(2, 1, 2, 1), 1))
    peak, half = -0.5 * np.log(2 * np.pi), np.log(0.5)
    agreeing, mixed = torch.zeros(1, 2, 1), torch.tensor([[[0.0], [10]]])
    assert_close(mixture.log_prob(mixed), mixture.log_prob(agreeing))
    assert mixture.log_prob(mixed).mean().item() == pytest.approx(peak + half)
    assert mixture.joint_log_prob(agreeing).item() == pytest.approx(2 * peak + half)
    assert mixture.joint_log_prob(mixed).item() == pytest.approx(2 * peak - 50)
    assert_close(mixture.variance, torch.full((1, 2, 1), 26.0))
    low, high = central_interval(mixture, 0.95)
    assert (low[0, 0].item(), high[0, 0].item()) == pytest.approx((-1.6449, 11.6449), abs=1e-3)


@pytest.mark.slow
def test_np_draws_coherent_functions_that_narrow_where_cnp_draws_noise(configure):
    at, spreads, roughness = torch.linspace(-5, 5, 200)[None, :, None], {}, {}
    for name in ("np", "cnp"):
        job = Job(configure(f"method={name} data=sinusoid train.steps=700 train.tasks=16"))
        method, _ = job.weights.obtain(Runner(job.track, job.hardware))
        for size in (1, 4, 16):
            x = torch.linspace(-4, 4, size)[None, :, None] * (size > 1)
            with torch.no_grad():
                drawn = functions(method.eval()(Task(x, 2 * (x - 0.2).sin(), at)), 32)
            spreads[name, size] = drawn.std(dim=0).mean()
            residuals = drawn - drawn.mean(dim=0)
            roughness[name, size] = residuals.diff(dim=2).std() / residuals.std()
    assert spreads["np", 1] > 1.3 * spreads["np", 4] > 1.3 * spreads["np", 16] > 0
    assert roughness["np", 1] < 0.3 and roughness["cnp", 1] > 1.3  # white noise has 2 ** 0.5
