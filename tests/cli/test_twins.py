"""The PyTorch twins of the benchmarks compute the losses that Headway does."""

import re
import sys
from pathlib import Path

import headway
import pytest
import torch
from harness import run
from safetensors.torch import load_file

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from pytorch_step import MODELS
from workload import WORKLOADS

SMALLER = {"maskrcnn": "task.model.input_size=[256,256,3]"}


@pytest.mark.parametrize("model", WORKLOADS)
def test_a_twin_gives_the_same_loss(model, tmp_path):
    work = WORKLOADS[model]
    run("convert", "synthetic", f"--experiment={work.experiment}", "--count=4", f"--output={tmp_path}/records")
    flags = work.flags(f"{tmp_path}/records-*", 2, "cpu", "float32")
    steps = "--params_override=trainer.train_steps=2,trainer.steps_per_loop=1,trainer.checkpoint_interval=1"
    smaller = f"--params_override={SMALLER.get(model, 'runtime.seed=0')}"
    log = run("train", "--mode=train", f"--model_dir={tmp_path}/run", *flags, steps, smaller).stdout
    logged = {name: float(value) for name, value in re.findall(r"(\w+_loss)': ([^,}]+)", log)}
    ours = logged.get("model_loss") or logged["total_loss"] - logged["regularization_loss"]

    config = tmp_path / "run/params.yaml"
    loader = headway.Loader(f"{tmp_path}/records-*", batch_size=2, experiment=work.experiment, config_files=config)
    _, second = loader
    batch = {name: torch.from_numpy(values) for name, values in second.items()}
    batch["image"] = batch["image"].permute(0, 3, 1, 2)
    stored = load_file(tmp_path / "run/ckpt-1/model.safetensors")
    with torch.no_grad():
        assert MODELS[model](stored)(batch).item() == pytest.approx(ours, rel=1e-4)
    assert not stored
