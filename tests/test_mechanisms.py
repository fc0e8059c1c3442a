"""What makes each method itself, against hand-worked values or a plain version."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from fewbench.backbones.conv4 import Conv4
from fewbench.backbones.flat import MLP, Pixels
from fewbench.methods.initialisation.maml import MAML
from fewbench.methods.initialisation.reptile import Reptile
from fewbench.methods.metric.matchingnet import MatchingNet
from fewbench.methods.metric.nearest_neighbor import NearestNeighbor
from fewbench.methods.metric.protonet import ProtoNet
from fewbench.methods.metric.relationnet import RelationNet
from fewbench.methods.transfer.baseline import Baseline
from fewbench.task import DataInfo, Task

PLANE = DataInfo((2,), outputs=2, class_embedding_size=2)
# Class 0 has the nearest image, and class 1 the nearest mean.
TASK = Task(
    support=torch.tensor([[[1.0, 0], [-3, 0], [0, 1], [3, 4]]]),
    support_labels=torch.tensor([[0, 0, 1, 1]]),
    query=torch.tensor([[[2.0, 0]]]),
    way=2,
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_protonet_measures_squared_distance_to_class_means():
    assert_close(ProtoNet(Pixels(PLANE), 2.0)(TASK), torch.tensor([[[-9, -6.5]]]) / 2)


def test_nearest_neighbor_takes_each_class_best_cosine():
    assert_close(NearestNeighbor(Pixels(PLANE), 1.0)(TASK), torch.tensor([[[1, 0.6]]]))


def test_matchingnet_sums_attention_by_class():
    weights = torch.tensor([math.exp(2) + math.exp(-2), 1 + math.exp(1.2)])
    logits = MatchingNet(Pixels(PLANE), 2.0, full_context=False, reads=1)(TASK)
    assert_close(logits.exp()[0, 0], weights / weights.sum())


def test_full_context_embeds_both_sides_in_view_of_the_whole_support():
    context = MatchingNet(Pixels(PLANE), 2.0, full_context=True, reads=2).context
    other = TASK.support.clone()
    other[0, 1] = 1
    (support, query), (other_support, other_query) = (
        context(each, TASK.query) for each in (TASK.support, other)
    )
    assert (support != other_support).all() and (query != other_query).all()


def test_relationnet_scores_concatenated_maps_and_regresses_them():
    backbone = Conv4(DataInfo((1, 16, 16), 2), width=4, pooled_blocks=2)
    method = RelationNet(backbone, width=6, hidden=8, query_statistics=False).eval()
    support, query = torch.rand(2, 1, 2, 1, 16, 16)
    task, targets = Task(support, torch.tensor([[1, 0]]), query, 2), torch.tensor([[0, 1]])
    classes, queries = backbone.feature_map(support[0].flip(0)), backbone.feature_map(query[0])
    pairs = torch.stack([torch.cat([c, q]) for q in queries for c in classes])
    expected = method.scorer(method.pair_conv(pairs)).view(1, 2, 2)
    assert_close(method.predict(task), expected)
    assert_close(method.loss(task, targets), (expected.sigmoid() - torch.eye(2)).square().mean())


@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("size", [2, 20])
def test_baseline_equals_a_head_fitted_in_the_full_space(cosine, size):
    support, query = torch.randn(2, 6, size, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([0, 1, 2, 2, 1, 0])
    weight, bias = torch.zeros(3, size), torch.zeros(3, requires_grad=True)
    if cosine:
        weight = F.normalize(weight.index_add(0, labels, F.normalize(support)))

    def head(x):
        return 5 * F.normalize(x) @ F.normalize(weight).T if cosine else x @ weight.T + bias

    optimizer = torch.optim.SGD([weight.requires_grad_(), bias], 0.05, 0.9, weight_decay=0.01)
    for _ in range(30):
        optimizer.zero_grad()
        F.cross_entropy(head(support), labels).backward()
        optimizer.step()
    method = Baseline(Pixels(PLANE), cosine, scale=5, steps=30, lr=0.05, weight_decay=0.01)
    logits = method(Task(support[None], labels[None], query[None], 3))
    assert_close(logits[0], head(query), rtol=1e-4, atol=1e-4)


def test_reptile_steps_to_weights_adapted_on_minibatches():
    method, targets = Reptile(Pixels(PLANE), PLANE, 0.1, 2, 2, False), torch.tensor([[1]])
    plain = nn.Linear(2, 2)
    plain.load_state_dict(method.head[0].state_dict())
    optimizer = torch.optim.SGD(plain.parameters(), 0.1)
    for rows, labels in [(slice(3), [0, 0, 1]), (slice(3, 5), [1, 1])]:
        optimizer.zero_grad()
        F.cross_entropy(plain(TASK.inputs[0, rows]), torch.tensor(labels)).backward()
        optimizer.step()
    method.loss(TASK, targets).backward()
    assert_close(method.head[0].weight - method.head[0].weight.grad, plain.weight)


def test_inner_loop_leaves_frozen_layers_and_keeps_no_graph_in_tests():
    method = MAML(MLP(PLANE, [4]).requires_grad_(False), PLANE, 0.1, 2, 2, False).eval()
    with torch.no_grad():
        adapted = method.adapt(TASK)
    assert set(adapted) == {"head.0.weight", "head.0.bias"}
    assert not torch.equal(adapted["head.0.weight"][0], method.head[0].weight)
    assert all(weight.grad_fn is None for weight in adapted.values())
