"""The processes of one run. With only one, nothing here communicates."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from fewbench.config.settings import Settings
from fewbench.errors import UserError

PATIENCE = timedelta(days=7)  # the leader may be waiting for another job's pretraining
NODE_VARIABLES = ("MASTER_ADDR", "MASTER_PORT", "NODE_RANK")


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def local_rank() -> int:
    return int(os.environ["LOCAL_RANK"]) if dist.is_initialized() else 0


def is_leader() -> bool:
    """The leader alone takes locks, writes files and prints."""
    return rank() == 0


def gathered[Value](value: Value) -> list[Value]:
    """Every rank's value. Every rank must call this, as it must `leaders`."""
    if count() == 1:
        return [value]
    values: list[Any] = [None] * count()
    dist.all_gather_object(values, value)
    return values


def leaders[Value](value: Value) -> Value:
    box = [value]
    if count() > 1:
        dist.broadcast_object_list(box, 0)
    return box[0]


@contextmanager
def joined(settings: Settings, local: int, scratch: Path) -> Iterator[None]:
    """Meet the other ranks. Lightning finds the group made, and starts no process itself."""
    if settings.ranks == 1:
        yield
        return
    if settings.nodes > 1:
        node, address = _meeting_place(settings.nodes)
    else:
        node, address = 0, (scratch / "ranks").as_uri()
        os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # loopback
    os.environ.update(LOCAL_RANK=str(local), NODE_RANK=str(node), GROUP_RANK=str(node))
    on_gpu = settings.device != "cpu" and torch.cuda.is_available()
    if on_gpu and local < torch.cuda.device_count():
        torch.cuda.set_device(local)
    backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
    dist.init_process_group(
        backend, address, PATIENCE, settings.ranks, node * settings.devices + local
    )
    yield
    gathered(None)  # no rank leaves while another still talks to it
    dist.destroy_process_group()


def _meeting_place(nodes: int) -> tuple[int, str]:
    if all(name in os.environ for name in NODE_VARIABLES):
        host, port, node = (os.environ[name] for name in NODE_VARIABLES)
        return int(node), f"tcp://{host}:{port}"
    if os.environ.get("SLURM_STEP_NUM_TASKS") != str(nodes):
        raise UserError(
            f"nodes={nodes} needs hydra/launcher=slurm, or the command started once on each node "
            f"with {', '.join(NODE_VARIABLES)} set."
        )
    from lightning_fabric.plugins.environments.slurm import SLURMEnvironment  # slow to import

    slurm = SLURMEnvironment(auto_requeue=False)
    return slurm.global_rank(), f"tcp://{slurm.main_address}:{slurm.main_port}"
