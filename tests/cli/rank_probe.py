"""`rank_probe.py STORE RANK RANKS CASES` runs tests/ranks/probe.cpp as one rank of a Gloo group on loopback."""

import ctypes
import os
import sys
from pathlib import Path

import torch.distributed as dist

if __name__ == "__main__":
    store, rank, ranks, cases = sys.argv[1:]
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{store}", rank=int(rank), world_size=int(ranks))
    probe = ctypes.CDLL(Path(__file__).parents[2] / "build/tests/libranks-probe.so")
    probe.headway_probe_ranks(dist.group.WORLD.group_name.encode(), cases.encode())
    os._exit(0)
