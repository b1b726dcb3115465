"""A denoiser that trains in a second."""

import json

from harness import run

SCHEDULE = "trainer.optimizer_config.learning_rate.cosine"
RATE = f"{SCHEDULE}.initial_learning_rate"


def tiny_denoiser(folder):
    """Returns its flags."""
    for name, count, seed in (("train", 32, 0), ("val", 4, 1)):
        run(
            "convert",
            "synthetic",
            "--experiment=audio_denoising",
            f"--count={count}",
            f"--seed={seed}",
            f"--output={folder}/{name}",
        )
    settings = {
        "task.train_data": {"input_path": f"{folder}/train-*", "global_batch_size": 4},
        "task.validation_data.input_path": f"{folder}/val-*",
        "task.model.num_filters": [8, 8],
        "runtime": {"mixed_precision_dtype": "float32", "device": "cpu", "threads": 1},
        "trainer": {"train_steps": 40, "validation_interval": 20, "steps_per_loop": 10},
        f"{SCHEDULE}.decay_steps": 40,
        "trainer.optimizer_config.warmup.linear.warmup_steps": 0,
    }
    (folder / "tiny.json").write_text(json.dumps(settings))
    return ["--experiment=audio_denoising", f"--config_file={folder}/tiny.json"]
