"""Times Model Garden's own training step, in the environment of `make conformance`, and prints the seconds of each.

usage: garden_step.py xla|plain STEPS FOLDER CONFIG...
It leaves a checkpoint and its params.yaml in FOLDER.
"""

import json
import sys
import time

import tensorflow as tf
from official import vision  # noqa: F401  (It registers the experiments.)
from official.core import exp_factory, task_factory, train_utils
from official.modeling import hyperparams


def main() -> None:
    compiler, steps, folder, *overrides = sys.argv[1:]
    params = exp_factory.get_exp_config("maskrcnn_resnetfpn_coco")
    for override in overrides:
        params = hyperparams.override_params_dict(params, override, is_strict=True)
    task = task_factory.get_task(params.task, logging_dir=folder)
    model = task.build_model()
    optimizer = task.create_optimizer(params.trainer.optimizer_config)
    step = tf.function(lambda batch: task.train_step(batch, model, optimizer), jit_compile=compiler == "xla")
    batches = iter(task.build_inputs(params.task.train_data))
    seconds = []
    for _ in range(int(steps)):
        start = time.perf_counter()
        float(step(next(batches))["loss"])
        seconds.append(time.perf_counter() - start)
    train_utils.serialize_config(params, folder)
    tf.train.Checkpoint(model=model, **model.checkpoint_items).write(f"{folder}/ckpt-0")
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
