"""Has Model Garden compute the numbers in tests/reference. Run this file to write them afresh."""

import json
import sys
import tempfile
from pathlib import Path

import garden
import numpy as np
import tensorflow as tf
import tf_keras
from official.core import train_lib
from official.modeling import optimization

sys.path.append(str(Path(__file__).parents[1] / "cli"))
import tiny

STEPWISE = {"type": "stepwise", "stepwise": {"boundaries": [0, 2], "values": [0.1, 0.03, 0.2]}}
DECAY = {"initial_learning_rate": 0.1, "decay_steps": 3}


def case(kind, schedule=STEPWISE, warmup=None, ema=None, **settings):
    optimizer = {"type": kind, kind: {"momentum": 0.9} | settings if kind == "sgd" else settings}
    return {"optimizer": optimizer, "learning_rate": schedule, "warmup": warmup or {"type": None}, "ema": ema}


OPTIMIZER_CASES = [
    case("sgd"),
    case("sgd", nesterov=True),
    case("sgd", clipvalue=0.8, clipnorm=1.0),
    case("sgd", global_clipnorm=2.0),
    case("adam", beta_1=0.8, epsilon=0.01),
    case("adamw", weight_decay_rate=0.1, epsilon=0.1, exclude_from_weight_decay=["batch_normalization", "bias"]),
    case(
        "adamw",
        weight_decay_rate=0.1,
        gradient_clip_norm=0.0,
        exclude_from_weight_decay=["conv"],
        include_in_weight_decay=["kernel:0$"],
    ),
    case("rmsprop", epsilon=0.01),
    case("rmsprop", epsilon=0.01, momentum=0.9, rho=0.8),
    case("rmsprop", epsilon=0.01, centered=True),
    case("rmsprop", epsilon=0.01, momentum=0.5, centered=True),
    case("lars", eeta=0.5, weight_decay_rate=0.1, exclude_from_weight_decay=["gamma"]),
    case("lars", eeta=0.5, nesterov=True, exclude_from_layer_adaptation=["bias"]),
    case("lars", eeta=0.5, weight_decay_rate=0.1, nesterov=True, classic_momentum=False),
    case("sgd", ema={"average_decay": 0.3}),
    case("sgd", ema={"average_decay": 0.7, "dynamic_decay": False, "start_step": 2}),
    case("sgd", {"type": "constant", "constant": {"learning_rate": 0.05}}),
    case("sgd", {"type": "cosine", "cosine": {**DECAY, "alpha": 0.1, "offset": 1}}),
    case("sgd", {"type": "exponential", "exponential": {**DECAY, "decay_rate": 0.5}}),
    case("sgd", {"type": "exponential", "exponential": {**DECAY, "decay_rate": 0.5, "staircase": True}}),
    case("sgd", {"type": "polynomial", "polynomial": {**DECAY, "power": 2.0, "cycle": True}}),
    case("sgd", warmup={"type": "linear", "linear": {"warmup_steps": 3, "warmup_learning_rate": 0.01}}),
    case("sgd", warmup={"type": "polynomial", "polynomial": {"warmup_steps": 3, "power": 2}}),
]


def run_optimizer(config, weights, gradients):
    holder = tf_keras.layers.Layer()
    holder.values = [tf.Variable(values, name=name.removesuffix(":0")) for name, values in weights.items()]
    factory = optimization.OptimizerFactory(optimization.OptimizationConfig(config))
    optimizer = factory.build_optimizer(factory.build_learning_rate())
    if config["ema"]:
        optimizer.shadow_copy(holder)
    for step in gradients:
        optimizer.apply_gradients(list(zip(map(tf.constant, step), holder.values, strict=True)))
    results = [optimizer.get_slot(value, "average") if config["ema"] else value for value in holder.values]
    return np.concatenate(results).astype(float).round(7).tolist()


def optimizer_numbers():
    weights = {"batch_normalization/gamma:0": [1.0], "conv2d/bias:0": [0.0], "conv2d/kernel:0": [0.5, -0.25]}
    draw = np.random.default_rng(0)
    gradients = [[draw.normal(size=len(values)).round(2).tolist() for values in weights.values()] for _ in range(5)]
    cases = [{"config": config, "weights": run_optimizer(config, weights, gradients)} for config in OPTIMIZER_CASES]
    return {"weights": weights, "gradients": gradients, "cases": cases}


def train_tiny(records, variant, folder):
    """With Model Garden's own trainer. Returns the losses of each step."""
    params, task = garden.make_task(folder, *tiny.settings(records, variant))
    strategy = tf.distribute.get_strategy()
    train_lib.run_experiment(strategy, task, "train", params, str(folder), enable_async_checkpointing=False)
    return tiny.logged(folder / "train")


def main():
    numbers = optimizer_numbers()
    cases = ",\n".join(map(json.dumps, numbers.pop("cases")))
    (tiny.REFERENCE / "optimizers.json").write_text(f'{json.dumps(numbers)[:-1]}, "cases": [\n{cases}\n]}}\n')
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        records = tiny.make_records(folder)
        tf_keras.utils.set_random_seed(0)
        model = garden.make_task(folder, *tiny.settings(records, "plain"))[1].build_model()
        garden.make_weights_telling(model)
        garden.save(model, tiny.CHECKPOINT)
        losses = {variant: train_tiny(records, variant, folder / variant) for variant in tiny.VARIANTS}
    (tiny.REFERENCE / "tiny/losses.json").write_text(json.dumps(losses, indent=1) + "\n")


if __name__ == "__main__":
    main()
