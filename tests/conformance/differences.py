import numpy as np


def check(name, ours, theirs, limit):
    gap = float(np.abs(ours - np.asarray(theirs)).max())
    print(f"{name:28} largest difference {gap:.1e} (limit {limit:.0e})", flush=True)
    assert gap <= limit, name
