"""The older trainer's own program and Headway take the same command line, and the same steps."""

import json
import shutil
import subprocess
import sys

import garden
import numpy as np
import pytest
import tiny
from differences import check
from harness import run
from safetensors.numpy import load_file

# Ours, and its own.
LOSSES = {
    "rpn_score_loss": "rpn_score_loss",
    "rpn_box_loss": "rpn_box_loss",
    "frcnn_cls_loss": "fast_rcnn_class_loss",
    "frcnn_box_loss": "fast_rcnn_box_loss",
    "mask_loss": "mask_loss",
    "total_loss": "total_loss",
}
WEIGHTS = {"rpn_score_loss": 32 / 256, "frcnn_cls_loss": 2}  # It logs these two with their weights, and we without.


def flags(records, folder, steps):
    """Its defaults, at a smaller size and with nothing left to chance, as in tests/reference/tiny.yaml."""
    rates = {"warmup_steps": 2, "learning_rate_steps": [3], "learning_rate_levels": [0.02]}
    settings = {
        "train": {
            "batch_size": 2,
            "total_steps": steps,
            "iterations_per_loop": 1,
            "train_file_pattern": records,
            "learning_rate": rates,
            "frozen_variable_prefix": r"conv2d(|_[12])\/",
        },
        "architecture": {"num_classes": 4},
        "resnet": {"resnet_depth": 18},
        "anchor": {"anchor_size": 4},
        "fpn": {"fpn_feat_dims": 32},
        "rpn_head": {"num_filters": 32},
        "frcnn_head": {"fc_dims": 64},
        "mrcnn_head": {"num_filters": 16},
        "maskrcnn_parser": {
            "output_size": [128, 128],
            "aug_rand_hflip": False,
            "max_num_instances": 4,
            "rpn_batch_size_per_im": 10000,
        },
        "roi_proposal": {"rpn_pre_nms_top_k": 28, "rpn_post_nms_top_k": 28},
        "roi_sampling": {"num_samples_per_image": 32, "fg_fraction": 1.0},
        "mask_sampling": {"num_mask_samples_per_image": 32},
        "postprocess": {"pre_nms_num_boxes": 28, "max_total_size": 10},
    }
    common = ["--model=mask_rcnn", "--strategy_type=one_device", "--mode=train"]
    return [*common, f"--model_dir={folder}", f"--params_override={json.dumps(settings)}"]


def test_a_step_from_its_checkpoint_is_the_step_that_it_takes(tmp_path):
    records = tiny.make_records(
        tmp_path, count=1
    )  # It shuffles after it repeats, so only then is every batch the same.
    program = (
        "import runpy, tf_keras; tf_keras.utils.set_random_seed(0);"
        "runpy.run_module('official.legacy.detection.main', run_name='__main__')"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program, *flags(records, tmp_path / "theirs", 4)],
        capture_output=True,
        text=True,
        check=False,
    )
    assert ended.returncode == 0, ended.stderr[-3000:]
    folder = shutil.copytree(tmp_path / "theirs", tmp_path / "ours", ignore=shutil.ignore_patterns("ctl_step_4.*"))
    log = run("train", *flags(records, folder, 4)).stderr
    assert not tiny.warnings_after_the_check(log)

    ours, theirs = tiny.logged(folder / "train"), tiny.logged(folder / "eval_train", LOSSES.values())
    for name, their_name in LOSSES.items():
        check(f"older {name}, relative", ours[name][0] * WEIGHTS.get(name, 1) / theirs[their_name][3], 1, 1e-4)
    weights = load_file(folder / "ckpt-4/model.safetensors")
    expected = garden.probe("import", folder / "ckpt-4/params.yaml", tmp_path / "theirs")
    sides = (np.concatenate([side[name].ravel() for name in weights]) for side in (weights, expected))
    check("older weights after a step", *sides, 1e-5)

    # Its initialisers, by the size of each weight after a step that hardly moves it.
    run("train", *flags(records, tmp_path / "fresh", 1))
    first = load_file(tmp_path / "fresh/ckpt-1/model.safetensors")
    for name, values in garden.probe(
        "import", folder / "ckpt-4/params.yaml", next(folder.glob("ctl_step_1.*.index"))
    ).items():
        if name.endswith("weight"):
            assert np.sqrt(np.mean(first[name] ** 2)) == pytest.approx(
                np.sqrt(np.mean(values**2)), rel=0.3, abs=2e-4
            ), name
