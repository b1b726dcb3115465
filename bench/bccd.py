"""Trains SSD from random weights on BCCD with the config that `convert voc` writes: bccd.py DATA OUTPUT."""

import resource
import shutil
import sys
import time
from pathlib import Path

from command import headway

TARGET_AP50 = 0.60
LIMIT_MINUTES = 30
LIMIT_GIB = 4


def main(data: Path, output: Path) -> int:
    shutil.rmtree(output, ignore_errors=True)
    start = time.monotonic()
    lists = (f"--image_list={data}/ImageSets/Main/train.txt", f"--validation_list={data}/ImageSets/Main/val.txt")
    converted = headway(
        "convert", "voc", f"--root={data}", *lists, "--init_checkpoint=none", f"--output={output}/train"
    )
    status = headway("train", f"--pipeline_config_path={converted['config']}", f"--model_dir={output}/run")
    minutes = (time.monotonic() - start) / 60
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    scores = status["metrics"]
    print(f"\ntrained {status['step']} steps in {minutes:.1f} minutes and {peak:.1f} GiB")
    print(f"held-out AP50 {scores['AP50']:.3f}, AP {scores['AP']:.3f}")
    return 0 if scores["AP50"] >= TARGET_AP50 and minutes <= LIMIT_MINUTES and peak < LIMIT_GIB else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
