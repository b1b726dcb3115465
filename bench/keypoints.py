"""Trains image_regression as it is shipped on generated keypoint images: keypoints.py OUTPUT."""

import shutil
import sys
import time
from pathlib import Path

from command import headway

EXPERIMENT = "--experiment=image_regression"
TARGET_SHARE = 0.25
TARGET_MINUTES = 15


def main(output: Path) -> None:
    shutil.rmtree(output / "run", ignore_errors=True)
    headway("convert", "synthetic", EXPERIMENT, "--count=4000", f"--output={output}/train")
    headway("convert", "synthetic", EXPERIMENT, "--count=200", "--seed=1", f"--output={output}/val")
    data = f"task.train_data.input_path={output}/train-*,task.validation_data.input_path={output}/val-*"
    start = time.monotonic()
    scores = headway("train", EXPERIMENT, f"--model_dir={output}/run", f"--params_override={data}")["metrics"]
    minutes = (time.monotonic() - start) / 60
    share = scores["mae"] / scores["baseline_mae"]
    print(f"held-out MAE {scores['mae']:.2f} pixels after {minutes:.1f} min")
    print(f"predicting the mean gives {scores['baseline_mae']:.2f}, so that is {share:.3f} of it")
    if share >= TARGET_SHARE or minutes > TARGET_MINUTES:
        sys.exit(f"the target is under {TARGET_SHARE} within {TARGET_MINUTES} min")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
