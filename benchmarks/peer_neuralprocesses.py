"""The training loop of the `neuralprocesses` package, on its own generator of our task."""

from collections.abc import Callable
from pathlib import Path
from unittest import mock

import torch

from benchmarks.jobs import Job
from fewbench.config.settings import Settings
from fewbench.engine.building import build_method
from fewbench.tracks import open_track

# They import a function that torch has dropped, and that this loop never calls.
with mock.patch.object(torch.jit, "trace", create=True):
    import lab
    import neuralprocesses.torch as nps


def prepare(job: Job, settings: Settings, precision: Callable, scratch: Path) -> Callable:
    sizes, train = settings.method.arguments, settings.train
    model = nps.construct_gnp(
        dim_embedding=sizes["width"],
        width=sizes["width"],
        num_enc_layers=sizes["encoder_layers"] - 1,  # it counts hidden layers
        num_dec_layers=sizes["decoder_layers"] - 1,
        likelihood="het",
    )
    ours = build_method(settings, open_track(settings, torch.device("cpu")).info(train))
    assert nps.num_params(model) == sum(each.numel() for each in ours.parameters())
    tasks = nps.construct_predefined_gens(
        torch.float32,
        batch_size=train.tasks,
        num_tasks=train.tasks * train.steps,
        pred_logpdf=False,  # as its own training leaves the exact scores out
        pred_logpdf_diag=False,
    )["eq"]
    optimizer = torch.optim.Adam(model.parameters(), train.lr)

    def work() -> None:
        for batch in tasks.epoch():
            with precision():
                scores = nps.loglik(
                    model, batch["contexts"], batch["xt"], batch["yt"], normalise=True
                )
            optimizer.zero_grad()
            (-lab.mean(scores)).backward()
            optimizer.step()

    return work
