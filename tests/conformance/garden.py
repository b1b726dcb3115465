"""Builds Model Garden's Mask R-CNN, and gives it the random numbers that Headway draws."""

import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from official import vision  # noqa: F401  (It registers the experiments.)
from official.core import exp_factory, task_factory, train_utils
from official.modeling import hyperparams
from official.vision.dataloaders import maskrcnn_input, tf_example_decoder
from official.vision.ops import sampling_ops
from official.vision.utils.object_detection import balanced_positive_negative_sampler
from safetensors.numpy import load_file

PROBE = Path(__file__).parents[2] / "build/bin/conformance-probe"
MASK64 = 2**64 - 1


class Random:
    """src/base/random.h."""

    def __init__(self, seed):
        self.key = self.mix(seed)

    @staticmethod
    def mix(x):
        x = (x + 0x9E3779B97F4A7C15) & MASK64
        x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) & MASK64
        x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & MASK64
        return x ^ (x >> 31)

    def bits(self, index):
        return self.mix(self.key ^ self.mix(index + 1))

    def fork(self, key):
        forked = self
        for number in key.encode() if isinstance(key, str) else [key]:
            forked = Random(forked.bits(number) ^ MASK64)
        return forked

    def uniform(self, index):
        return np.float32((self.bits(index) >> 40) / 2**24)


def make_task(folder, *overrides):
    """Also writes Model Garden's own params.yaml into `folder`."""
    params = exp_factory.get_exp_config("maskrcnn_resnetfpn_coco")
    for override in overrides:
        params = hyperparams.override_params_dict(params, override, is_strict=True)
    train_utils.serialize_config(params, str(folder))
    return params, task_factory.get_task(params.task, logging_dir=str(folder))


def save(model, prefix, step=0):
    """With the roots that Model Garden's trainer gives a checkpoint."""
    checkpoint = tf.train.Checkpoint(
        global_step=tf.Variable(step, dtype=tf.int64), model=model, **model.checkpoint_items
    )
    return checkpoint.write(str(prefix))


def make_weights_telling(model):
    """Fresh weights hide faults: every batch norm is the same, and all scores tie."""
    draw = np.random.default_rng(0)
    for variable in model.trainable_variables:
        if variable.shape.rank == 1:
            variable.assign_add(draw.normal(0, 0.1, variable.shape))
        elif "rpn-scores" in variable.name or "detection-scores" in variable.name:
            variable.assign(draw.normal(0, 0.07, variable.shape))
        elif "rpn-boxes" in variable.name or "detection-boxes" in variable.name:
            variable.assign(draw.normal(0, 0.02, variable.shape))
    for layer in model.submodules:
        if hasattr(layer, "_norm3"):  # Weak branches, as in a trained ResNet, or rounding grows with each block.
            layer._norm3.gamma.assign(layer._norm3.gamma * 0.2)


def probe(command, config, checkpoint, *more):
    """What Headway computes; see probe.cpp."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([PROBE, command, config, checkpoint, f"{folder}/output", *more], check=True)
        return load_file(f"{folder}/output")


def parse_sample(params, record, k):
    """Model Garden's parser on Headway's sample k of seed 0."""
    random = Random(0).fork("sample").fork(k)
    flip, crop = random.fork("flip"), random.fork("crop")
    draws = iter(
        [flip.uniform(0), flip.uniform(1), random.fork("scale").uniform(0), [crop.uniform(0), crop.uniform(1)]]
    )
    purposes = iter(["positives", "negatives"])

    def uniform(_shape, low=0, high=1, **_):
        return np.float32(low) + tf.constant(next(draws)) * (np.float32(high) - np.float32(low))

    def subsample(indicator, count):
        candidates, source = np.flatnonzero(indicator), random.fork("anchors").fork(next(purposes))
        count = min(int(count), len(candidates))
        for i in range(count):
            j = i + source.bits(i) % (len(candidates) - i)
            candidates[[i, j]] = candidates[[j, i]]
        return tf.constant(np.isin(np.arange(len(indicator)), candidates[:count]))

    model, settings = params.task.model, params.task.train_data.parser
    parser = maskrcnn_input.Parser(
        model.input_size[:2],
        model.min_level,
        model.max_level,
        model.anchor.num_scales,
        model.anchor.aspect_ratios,
        model.anchor.anchor_size,
        aug_rand_hflip=settings.aug_rand_hflip,
        aug_scale_min=settings.aug_scale_min,
        aug_scale_max=settings.aug_scale_max,
        include_mask=True,
    )
    decoded = tf_example_decoder.TfExampleDecoder(include_mask=True).decode(record)
    sampler = balanced_positive_negative_sampler.BalancedPositiveNegativeSampler
    with (
        mock.patch.object(tf.random, "uniform", uniform),
        mock.patch.object(sampler, "subsample_indicator", staticmethod(subsample)),
    ):
        return parser.parse_fn(is_training=True)(decoded)


def pinned_roi_sampler(uniforms):
    """Model Garden's sampler shuffles its candidates, and takes the last. The lowest `uniforms` [B, N] go last."""
    orders = iter(np.argsort(-uniforms, axis=1, kind="stable"))
    subsample = sampling_ops.BalancedPositiveNegativeSampler.subsample

    def pinned(self, *arguments):
        with mock.patch.object(tf.random, "shuffle", lambda values: tf.gather(values, next(orders))):
            return subsample(self, *arguments)

    return mock.patch.object(sampling_ops.BalancedPositiveNegativeSampler, "subsample", pinned)
