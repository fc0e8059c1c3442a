"""What every method must do. Each file of conf/method/ enrols itself, on each of its tracks."""

import math
import os
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib.util import find_spec

import pytest
import torch
from torch.distributions import Distribution
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from fewbench.config.catalogue import content, names
from fewbench.config.compose import load_settings
from fewbench.engine.embeddings import Embeddings
from fewbench.engine.evaluation import Evaluation
from fewbench.engine.job import Job
from fewbench.engine.runner import Runner
from fewbench.method import Method
from fewbench.methods.initialisation.inner_loop import InnerLoopMethod
from fewbench.task import Task
from fewbench.tracks.base import Batch
from fewbench.use.model import Model

BUILT_IN_DATA = {
    "few_shot": "data=glyphs shot=2 query=3",
    "neural_process": "data=sinusoid shot=10",
    "label_embedding": "data=glyphs_attributes",
    "adaptation": "data=glyphs_domains data.images_per_class=40 data.target=plain",
}
PRIOR_LOG_LIKELIHOOD = -0.5 * math.log(2 * math.pi * math.e * 4.25)  # of a Gaussian with no context
LEARNING_STEPS = {"neural_process": 300, "bmaml-neural_process": 1000}  # elsewhere 150
CLOSE = {"rtol": 1e-3, "atol": 1e-3}
NEEDED_WAITS = {
    "convcnp": {"__float__"},  # the points decide the grid's size
    "llama": {"linalg_eigh", "linalg_svd"},  # torch checks each decomposition on the host
}


def enrolled(with_switches):
    only = os.environ.get("FEWBENCH_CHECK")  # set by `fewbench check`
    for name in only.split(",") if only else names("method"):
        config = content("method", name)
        switches = [key for key in config if config[key] is False and key != "fixed_way"]
        for track in config["tracks"]:
            base = f"method={name} {BUILT_IN_DATA[track]}"
            yield pytest.param(base, id=f"{name}-{track}")
            for key in switches if with_switches else []:
                yield pytest.param(f"{base} method.{key}=true", id=f"{name}-{track}-{key}")


@pytest.fixture(scope="session")
def outputs(tmp_path_factory):
    """One folder, so that methods share their pretraining."""
    return tmp_path_factory.mktemp("outputs")


def small_settings(overrides, folder):
    if "method=learn2learn " in overrides and not find_spec("learn2learn"):
        pytest.skip("learn2learn is missing: run `make learn2learn`")
    words = [*overrides.split(), "precision=32-true", "device=cpu", f"output_dir={folder}"]
    if (settings := load_settings(*words)).backbone.name == "conv4":
        settings.backbone.arguments["width"] = 24
    return settings


def job_and_runner(settings):
    job = Job(settings)
    return job, Runner(job.track, job.hardware)


@dataclass
class Case:
    job: Job
    runner: Runner
    method: Method
    task: Task  # up to three episodes, with raw inputs

    def answers(self, task):
        with torch.no_grad():
            return as_tensor(self.method.eval().predict(task))


def as_tensor(prediction):
    if isinstance(prediction, Distribution):
        return torch.cat([prediction.mean, prediction.stddev], dim=2)
    return prediction


@pytest.fixture(scope="module", params=list(enrolled(with_switches=True)))
def case(request, outputs):
    overrides = f"{request.param} budget=smoke episodes=3"
    job, runner = job_and_runner(small_settings(overrides, outputs))
    method, _ = job.weights.obtain(runner)
    rows = job.episodes.groups[0].task[:3]
    return Case(job, runner, method, rows.map_inputs(job.episodes.load))


def test_answers_depend_on_the_query(case):
    """Without this, a constant would pass all that follows."""
    answers = case.answers(case.task)
    assert answers.shape[:2] == case.task.query.shape[:2]
    assert not torch.allclose(answers, answers.roll(1, dims=1), rtol=1e-5, atol=1e-5)


def test_the_catalogue_states_the_setting(case):
    settings, config = case.job.settings, content("method", case.job.settings.method.name)
    switched = any(word.startswith("method.") for word in settings.command)
    if settings.data.track == "few_shot" and "about" in config and not switched:
        assert case.method.setting == config["about"].get("setting", "inductive")


def test_position_of_a_query_tells_nothing(case):
    moved = replace(case.task, query=case.task.query.roll(1, dims=1))
    assert_close(case.answers(moved), case.answers(case.task).roll(1, dims=1), **CLOSE)


def test_queries_see_each_other_only_if_declared(case):
    alone = case.answers(replace(case.task, query=case.task.query[:, :2]))
    together = case.answers(case.task)[:, :2]
    if case.method.setting == "transductive":
        assert (alone - together).abs().max() > CLOSE["atol"]
    else:
        assert_close(alone, together, **CLOSE)


def test_batched_equals_one_by_one(case):
    if isinstance(case.method, InnerLoopMethod):
        # In float32 a near tie in pooling can fall either way, and send a step elsewhere.
        exact = case.task.map_inputs(torch.Tensor.double)
        if exact.support_labels.is_floating_point():
            exact = replace(exact, support_labels=exact.support_labels.double())
        case = replace(case, method=deepcopy(case.method).double(), task=exact)
    singly = [case.answers(case.task[at : at + 1]) for at in reversed(range(len(case.task)))]
    assert_close(torch.cat(singly[::-1]), case.answers(case.task), **CLOSE)


def test_cached_equals_uncached(case):
    rows, targets = case.job.episodes.groups[0]
    episodes = replace(case.job.episodes, groups=[Batch(rows[:3], targets[:3])])
    evaluation = Evaluation(episodes, Embeddings(case.method, [episodes], torch.device("cpu")))
    with torch.no_grad():
        cached = [as_tensor(case.method(evaluation[at].task)) for at in range(len(evaluation))]
    assert_close(torch.cat(cached), case.answers(case.task), **CLOSE)


def test_a_checkpoint_answers_alike(case):
    checkpoint = case.job.weights.trained(case.runner)
    restored = replace(case, method=Model.of(checkpoint, case.job.hardware, None).method)
    assert_close(restored.answers(case.task), case.answers(case.task))


def test_shots_may_be_unequal_and_nothing_unlabelled(case):
    """As in `fewbench predict`."""
    task = case.task
    if case.job.settings.data.track != "few_shot":
        pytest.skip("only few-shot episodes have a support set of every class")
    bare = Task(task.support[:, 1:], task.support_labels[:, 1:], task.query[:, :1], task.way)
    answers = case.answers(bare)
    assert answers.shape == (len(task), 1, task.way) and answers.softmax(dim=2).isfinite().all()


def test_testing_changes_nothing(case):
    before = {name: value.clone() for name, value in case.method.state_dict().items()}
    case.method.train()  # the engine must switch modes itself
    first, second = (case.runner.test(case.method, case.job.episodes) for _ in range(2))
    assert_close(dict(case.method.state_dict()), before, rtol=0, atol=0)
    assert first.metrics == second.metrics


def test_no_tensor_is_made_on_the_default_device(case):
    """On a GPU the default device is the wrong one. Here `meta` plays that part."""
    batch = case.job.track.training_batches(case.job.settings.train, 0)(0)
    expected = case.answers(case.task)
    updates = [update for stage in case.method.stages() for update in stage.updates]
    with torch.device("meta"):
        assert_close(case.answers(case.task), expected)
        case.method.train()
        assert all(update.loss(*batch).isfinite() for update in updates)


class Waits(TorchFunctionMode):
    """Notes each call whose answer the host needs before it can go on."""

    READS = "item tolist numpy cpu __bool__ __int__ __float__ __index__ equal allclose"
    SIZES = "nonzero unique bincount masked_select"
    CHECKS = "linalg_solve linalg_cholesky linalg_inv linalg_eigh linalg_svd linalg_svdvals"

    def __init__(self):
        super().__init__()
        self.calls, self.on_host = set(), []

    def __torch_function__(self, function, _, arguments=(), options=None):
        name = function.__name__
        index = arguments[1] if name == "__getitem__" else ()
        parts = index if isinstance(index, tuple) else [index]
        masked = any(torch.is_tensor(each) and each.dtype == torch.bool for each in parts)
        waits = masked or name in f"{self.READS} {self.SIZES} {self.CHECKS}".split()
        if waits and not any(arguments[0] is each for each in self.on_host):
            self.calls.add(name)
        result = function(*arguments, **(options or {}))
        if isinstance((options or {}).get("device"), str):  # "cpu", not another tensor's device
            self.on_host.append(result)
        return result


def test_our_losses_never_make_a_gpu_wait(case):
    if not type(case.method).__module__.startswith("fewbench."):
        pytest.skip("a plug-in may")
    batch = case.job.track.training_batches(case.job.settings.train, 0)(0)
    updates = [update for stage in case.method.train().stages() for update in stage.updates]
    with Waits() as waits:
        for update in updates:
            update.loss(*batch)
    assert waits.calls == NEEDED_WAITS.get(case.job.settings.method.name, set())


def test_mixed_precision_gives_nearly_the_same_answers(case):
    exact = case.answers(case.task)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = case.answers(case.task)
    assert (mixed - exact).norm() < 0.1 * exact.norm()


@pytest.mark.slow
@pytest.mark.parametrize("overrides", list(enrolled(with_switches=False)))
def test_learns(overrides, outputs):
    recipe = load_settings(*overrides.split())
    usual = LEARNING_STEPS.get(track := recipe.data.track, 150)
    steps = min(recipe.train.steps, LEARNING_STEPS.get(f"{recipe.method.name}-{track}", usual))
    short = f"train.steps={steps} pretrain.steps=200 train.validation.checks=1 episodes=150"
    settings = small_settings(f"{overrides} {short} train.validation.episodes=2", outputs)
    job, runner = job_and_runner(settings)
    objective, way = job.track.scorer.objective, job.episodes.groups[0].task.way
    before = runner.test(job.weights.method, job.episodes).metrics[objective]
    method, _ = job.weights.obtain(runner)
    after = runner.test(method, job.episodes).metrics[objective]
    assert after["mean"] - after["ci95"] > (1 / way if way else PRIOR_LOG_LIKELIHOOD)
    if list(method.parameters()):  # random features beat chance too
        assert after["mean"] - after["ci95"] > before["mean"] + before["ci95"]
