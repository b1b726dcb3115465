"""The host of one rank among several: it joins PyTorch's process group, and hands over to the worker's library.

The supervisor starts it as `headway_rank.py RANK RANKS GPU`, where GPU is a number or "cpu".
"""

import ctypes
import datetime
import json
import os
import signal
import sys
from pathlib import Path

HEARTBEAT_FD = 3
# The supervisor holds the deadlines, and knows what a rank is waiting for.
TIMEOUT = datetime.timedelta(days=7)


def send(**message: object) -> None:
    os.write(HEARTBEAT_FD, json.dumps(message).encode() + b"\n")


def join(rank: int, ranks: int, gpu: str) -> str:
    """Returns the name of the group."""
    import torch
    import torch.distributed as dist

    if gpu != "cpu" and torch.cuda.is_available():
        # Slurm may show each task only its own GPU.
        torch.cuda.set_device(int(gpu) % torch.cuda.device_count())
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_initialized() else "gloo"
    send(phase=f"joining the other ranks at {os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}")
    store, _, _ = next(dist.rendezvous("env://", rank, ranks, timeout=TIMEOUT))
    # A launcher's store outlives its restarts, and with it the addresses of ranks that are gone.
    start = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    dist.init_process_group(
        backend, store=dist.PrefixStore(f"headway/{start}", store), rank=rank, world_size=ranks, timeout=TIMEOUT
    )
    return str(dist.group.WORLD.group_name)


def main() -> None:
    rank, ranks, gpu = sys.argv[1:]
    # Until the library has its handlers there is nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT, signal.SIGTERM})
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    try:
        group = join(int(rank), int(ranks), gpu)
    except (RuntimeError, ValueError) as error:
        what = f"rank {rank} could not join the others: {str(error).splitlines()[0]}"
        hint = "check MASTER_ADDR, MASTER_PORT and the firewall; GLOO_SOCKET_IFNAME names the network to use"
        send(error={"code": "rank_lost", "what": what, "hint": hint})
        os._exit(1)
    ctypes.CDLL(str(Path(__file__).with_name("libheadway_tensor.so"))).headway_run_rank(group.encode())


if __name__ == "__main__":
    main()
