"""How a process that torchrun started finds its GPU and the other processes."""

import atexit
import os
import socket
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

from nhg_core.errors import InputError
from nhg_core.runtime import RuntimeConfig
from nhg_core.training.team import DistributedContext

LOOPBACK = "127.0.0.1"
LOOPBACK_ONLY = dict.fromkeys(
    ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo0" if sys.platform == "darwin" else "lo"
)

_PATIENCE = timedelta(hours=2)  # the others wait while the leader reads a corpus or uploads


def is_under_torchrun() -> bool:
    return dist.is_available() and dist.is_torchelastic_launched()


def is_first_process() -> bool:
    return not is_under_torchrun() or os.environ["RANK"] == "0"


def check_gpus(processes: int, device: torch.device) -> None:
    if device.type == "cuda" and (found := torch.cuda.device_count()) < processes:
        raise InputError(
            f"{processes} training processes need a GPU each, but torch finds {found} here: "
            "lower runtime.processes, or ask for more GPUs"
        )


def init_distributed(config: RuntimeConfig, device: torch.device) -> DistributedContext:
    """From here on, the device `cuda` means this process's own GPU."""
    if not is_under_torchrun():
        return DistributedContext()
    team = DistributedContext(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    here = int(os.environ["LOCAL_WORLD_SIZE"])
    if config.processes not in (1, team.world_size):
        raise InputError(
            f"torchrun started {team.world_size} processes, but runtime.processes is "
            f"{config.processes}: make them equal, or leave the setting out"
        )
    check_gpus(here, device)
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    if team.world_size > 1 and not dist.is_initialized():
        store = None
        if here == team.world_size:
            os.environ.update(LOOPBACK_ONLY | os.environ)
            if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
                store = _loopback_store(team)
        dist.init_process_group(  # for what passes between hosts; `DistributedContext` makes one for gradients
            "gloo", store=store, rank=team.rank, world_size=team.world_size, timeout=_PATIENCE
        )
        # Not sooner: a process that fails must say why before the others notice that it is gone.
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return team


def _loopback_store(team: DistributedContext) -> dist.Store:
    """Left to itself, a store listens on every interface, whatever address it is given."""
    port = int(os.environ["MASTER_PORT"])
    listener = socket.create_server((LOOPBACK, port)).detach() if team.is_main else None
    return dist.TCPStore(LOOPBACK, port, team.world_size, team.is_main, master_listen_fd=listener)
