"""Weight averaging, gradient accumulation and the older trainer's command line, through the command."""

import json
import signal

import pytest
import tensorflow as tf
import torch
from harness import Background, Run, error_of, run, run_json, wait_for
from safetensors.torch import load_file


def test_scores_and_predictions_use_the_averages_and_a_resume_keeps_them(short_run, shapes, tmp_path):
    short_run.settings |= {"trainer.optimizer_config.ema.average_decay": 0.9, "trainer.validation_steps": 1}
    straight = Run(shapes, tmp_path / "straight")
    straight.settings = short_run.settings
    run(*straight.command(mode="train_and_post_eval"))
    run(*short_run.command({"trainer.train_steps": 9}))
    run(*short_run.command())
    name = f"ckpt-{Run.STEPS}/average.safetensors"
    assert (short_run.folder / name).read_bytes() == (straight.folder / name).read_bytes()

    def evaluated(overrides):
        run(*short_run.command(overrides, mode="eval"))
        return (short_run.folder / "validation/results.json").read_text()

    def predicted(overrides):
        image = min((shapes / "images").iterdir())
        run(
            "predict",
            f"--model_dir={short_run.folder}",
            image,
            f"--output={tmp_path}",
            f"--params_override={overrides}",
        )
        return (tmp_path / "results.json").read_text()

    assert evaluated({}) == (straight.folder / "validation/results.json").read_text()
    assert evaluated({}) != evaluated({"trainer.optimizer_config.ema": "null"})
    assert predicted("") != predicted("trainer.optimizer_config.ema=null")


def test_a_signal_between_the_parts_of_a_step_costs_nothing(short_run, shapes, tmp_path):
    short_run.settings |= {
        "task.train_data.global_batch_size": 16,
        "trainer.gradient_accumulation_steps": 8,
        "trainer.checkpoint_interval": 1,
        "trainer.train_steps": 6,
    }
    straight = Run(shapes, tmp_path / "straight")
    straight.settings = short_run.settings | {"trainer.checkpoint_interval": 0}
    assert "8 parts of 2 samples" in run(*straight.command()).stderr
    assert json.loads((straight.folder / "ckpt-6/state.json").read_text())["next_sample"] == 96
    with Background(short_run.command({"trainer.checkpoint_interval": 2})) as running:
        wait_for(short_run.steps_saved)
        running.process.send_signal(signal.SIGTERM)
        running.finish(code=75)
    run(*short_run.command())
    assert short_run.weights(6) == straight.weights(6)


def save_tf1_resnet(prefix, scopes):
    """A ResNet-18 as TF1 names it, with an optimiser's slots. Each kernel holds its layer's number."""
    shapes = [(7, 3, 64)]
    for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512)):
        shapes += [(1, inputs, outputs), (3, inputs, outputs), *[(3, outputs, outputs)] * 3]
    tensors = {"global_step": tf.constant(112603, tf.int64)}
    for scope in scopes:
        for number, (window, inputs, outputs) in enumerate(shapes):
            suffix = f"_{number}" if number else ""
            tensors[f"{scope}conv2d{suffix}/kernel"] = tf.fill([window, window, inputs, outputs], number / 1024)
            for name in ("gamma", "beta", "moving_mean", "moving_variance", "gamma/Momentum"):
                tensors[f"{scope}batch_normalization{suffix}/{name}"] = tf.ones([outputs])
    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )


@pytest.fixture
def older(shapes, tmp_path):
    def command(*flags):
        settings = f"""{{
            train: {{batch_size: 2, iterations_per_loop: 1, total_steps: 2, train_file_pattern: {shapes}/train-*,
                    learning_rate: {{learning_rate_levels: [0.0], learning_rate_steps: [1], warmup_steps: 0}},
                    frozen_variable_prefix: 'resnet18/', checkpoint: {{path: {tmp_path}/tf1, prefix: resnet50/}}}},
            eval: {{eval_file_pattern: {shapes}/val-*, eval_samples: 2, batch_size: 2}},
            resnet: {{resnet_depth: 18}}, maskrcnn_parser: {{output_size: [128, 128]}}, fpn: {{fpn_feat_dims: 16}},
            roi_sampling: {{num_samples_per_image: 16}}, mrcnn_head: {{num_filters: 16}}}}"""
        return ["train", "--model=mask_rcnn", f"--model_dir={tmp_path}/run", f"--params_override={settings}", *flags]

    return command


def test_the_older_command_line_trains_from_a_tf1_resnet_and_evaluates(older, tmp_path):
    save_tf1_resnet(tmp_path / "tf1/model.ckpt-112603", ["resnet50/"])
    ended = run(*older("--strategy_type=one_device", "--num_gpus=1", "--mode=train", "--force"))
    assert "loaded 105 of" in ended.stderr
    assert "not loaded: decoder, detection_head, mask_head, rpn_head" in ended.stderr
    weights = load_file(tmp_path / "run/ckpt-2/model.safetensors")
    for name, number in (("conv1", 0), ("layer2.0.downsample.0", 6), ("layer2.0.conv1", 7), ("layer4.1.conv2", 20)):
        assert torch.all(weights[f"backbone.{name}.weight"] == number / 1024)

    # No trainer is running, so it does not wait for the steps that are still planned.
    status = run_json(*older("--mode=eval", "--params_override=train.total_steps=100"))
    assert (status["step"], "mask_AP" in status["metrics"]) == (2, True)
    assert run_json(*older("--mode=eval_once", f"--checkpoint_path={tmp_path}/run/ckpt-1"))["step"] == 1


def test_the_older_command_line_explains_its_faults(older, tmp_path):
    assert "asks for a TPU" in error_of(*older("--strategy_type=tpu"))
    assert "choose mask_rcnn" in error_of(*older("--model=retinanet"))
    assert "exactly one of --experiment, --pipeline_config_path and --model" in error_of(
        *older("--experiment=maskrcnn_shapes")
    )
    assert "no checkpoint to evaluate" in error_of(*older("--mode=eval"))
    save_tf1_resnet(tmp_path / "tf1/model.ckpt-1", ["student/", "teacher/"])
    assert "more than one ResNet: under student/ and teacher/" in run(*older("--force"), code=2).stderr
