"""The published recipe's network on real images, in float32, with the same weights and draws on both sides.

The input size and the ROI counts are reduced, so that the float64 run fits a small machine.
"""

import os
from pathlib import Path

import garden
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from differences import check
from harness import run

ROOT = Path(__file__).parents[2]
BATCH = 4
SMALLER = {
    "runtime": {"mixed_precision_dtype": "float32"},
    "task": {
        "train_data": {"global_batch_size": BATCH},
        "model": {
            "input_size": [256, 384, 3],
            "roi_generator": {
                "pre_nms_top_k": 200,
                "num_proposals": 100,
                "test_pre_nms_top_k": 200,
                "test_num_proposals": 100,
            },
            "roi_sampler": {"num_sampled_rois": 64},
            "mask_sampler": {"num_sampled_masks": 16},
            "detection_generator": {"max_num_detections": 20},
        },
    },
    "trainer": {
        "optimizer_config": {
            "learning_rate": {"stepwise": {"boundaries": [1, 9], "values": [0.02, 0.002, 0.0]}},
            "warmup": {"linear": {"warmup_steps": 1}},
        }
    },
}


class Comparison:
    def __init__(self, folder):
        self.folder = folder
        data = Path(os.environ["HEADWAY_TEST_DATA"]) / "coco-mini"
        run(
            "convert",
            "coco",
            f"--images={data}/val2017",
            f"--annotations={data}/annotations/instances_val2017.json",
            f"--output={folder}/x",
        )
        shard = str(folder / "x-00000-of-00001.tfrecord")
        recipe = str(ROOT / "configs/r50fpn_640_coco_scratch_tpu4x4.yaml")
        self.params, self.task = garden.make_task(
            folder, recipe, SMALLER, {"task": {"train_data": {"input_path": shard}}}
        )
        samples = [
            garden.parse_sample(self.params, record, k)
            for k, record in enumerate(tf.data.TFRecordDataset(shard).take(BATCH))
        ]
        self.images, self.labels = tf.nest.map_structure(lambda *parts: tf.stack(parts), *samples)

        tf_keras.utils.set_random_seed(0)
        self.model = self.task.build_model()
        garden.make_weights_telling(self.model)
        for layer in self.model.submodules:
            if isinstance(layer, tf_keras.layers.BatchNormalization):
                layer.momentum = 0.0
        self.call(training=True)  # The moving statistics become those of these images.
        self.checkpoint = garden.save(self.model, folder / "ckpt-0")
        self.ours = self.probe("step", self.checkpoint)

        self.predicted = self.call(training=False)
        with tf.GradientTape() as tape, garden.pinned_roi_sampler(self.ours["roi_uniforms"]):
            self.losses = self.task.build_losses(self.call(training=True), self.labels, self.model.losses)
        self.gradients = tape.gradient(self.losses["model_loss"], self.model.trainable_variables)
        self.gradient_checkpoint = self.save_as_weights(self.gradients)

    def call(self, training):
        truth = {key: self.labels[key] for key in ("gt_boxes", "gt_classes", "gt_masks")} if training else {}
        shape = self.labels["image_info"][:, 1, :]
        return self.model(
            self.images, image_shape=shape, anchor_boxes=self.labels["anchor_boxes"], training=training, **truth
        )

    def save_as_weights(self, values):
        """Lets the importer name and lay out any per-weight values."""
        for variable, value in zip(self.model.trainable_variables, values, strict=True):
            variable.assign(value)
        saved = garden.save(self.model, self.folder / "values")
        tf.train.Checkpoint(model=self.model).read(self.checkpoint).expect_partial()
        return saved

    def probe(self, command, checkpoint, *more):
        return garden.probe(command, self.folder / "params.yaml", checkpoint, *more)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return Comparison(tmp_path_factory.mktemp("step"))


def all_levels(targets, *shape):
    return np.concatenate([np.reshape(level, (BATCH, -1, *shape)) for level in targets.values()], axis=1)


def test_the_parser_gives_the_same_sample(both):
    check("image", both.ours["image"], both.images, 1e-3)
    check("boxes", both.ours["boxes"], both.labels["gt_boxes"], 1e-3)
    check("classes", both.ours["classes"], both.labels["gt_classes"], 0)
    check("anchor scores", both.ours["anchor_scores"], all_levels(both.labels["rpn_score_targets"]), 0)
    check("anchor deltas", both.ours["anchor_deltas"], all_levels(both.labels["rpn_box_targets"], 4), 1e-4)
    real = both.ours["classes"] > 0
    assert real.sum() > 5
    check("mask crops", both.ours["masks"][real], both.labels["gt_masks"][real], 1e-3)


def test_feature_maps_proposals_and_detections_agree(both):
    theirs = both.predicted
    for level, features in theirs["decoder_features"].items():
        check(f"features of level {level}", both.ours[f"features/{level}"], features, 1e-3)
    shape = both.labels["image_info"][:, 1, :]
    proposals, _ = both.model.roi_generator(
        theirs["rpn_boxes"], theirs["rpn_scores"], both.labels["anchor_boxes"], shape, False
    )
    check("proposals", both.ours["proposals"], proposals, 0.05)
    assert (both.ours["detection_classes"] > 0).sum() > 20
    for name, limit in (("classes", 0), ("scores", 1e-3), ("boxes", 0.05), ("masks", 1e-3)):
        check(f"detection {name}", both.ours[f"detection_{name}"], theirs[f"detection_{name}"], limit)


@pytest.mark.parametrize("name", ["rpn_score_loss", "rpn_box_loss", "frcnn_cls_loss", "frcnn_box_loss", "mask_loss"])
def test_each_loss_agrees(both, name):
    check(f"{name}, relative", both.ours[f"float32/{name}"] / float(both.losses[name]), 1, 1e-4)


def test_the_l2_term_agrees(both):
    theirs = float(both.losses["total_loss"] - both.losses["model_loss"])
    check("L2 term, relative", both.ours["float32/regularization_loss"] / theirs, 1, 1e-4)


def test_gradients_agree_within_three_times_our_own_rounding(both):
    swapped = np.abs(both.ours["float32/proposals"] - both.ours["float64/proposals"]).max(axis=2) > 1
    print(f"proposals that float32 ranks otherwise than float64, as [image, rank]: {np.argwhere(swapped).tolist()}")
    theirs = both.probe("import", both.gradient_checkpoint)
    gaps = {}
    for module in ("", "backbone", "decoder", "rpn_head", "detection_head", "mask_head"):
        names = [name for name in theirs if name.startswith(module) and "running" not in name]
        ours, exact = (
            np.concatenate([both.ours[f"{kind}/{name}"].ravel() for name in names]) for kind in ("float32", "float64")
        )
        others = (np.concatenate([theirs[name].ravel() for name in names]), exact)
        gap, rounding = gaps[module] = [np.linalg.norm(ours - other) / np.linalg.norm(exact) for other in others]
        print(f"{module or 'all weights':28} gradient gap {gap:.1e} of its norm; float32 to float64 {rounding:.1e}")
    assert gaps[""][0] <= 3 * gaps[""][1]
    # A small module's gap comes from a handful of ReLUs that round to the other side of 0, so it has a plain limit.
    assert max(map(max, gaps.values())) < 0.05


def test_weights_agree_after_three_updates_across_changes_of_rate(both):
    optimizer = both.task.create_optimizer(both.params.trainer.optimizer_config)
    variables = both.model.trainable_variables
    for _ in range(3):
        with tf.GradientTape() as tape:
            l2_term = tf.add_n(both.model.losses)
        decays = tape.gradient(l2_term, variables, unconnected_gradients="zero")
        optimizer.apply_gradients(zip(map(tf.add, both.gradients, decays), variables, strict=True))
    theirs = both.probe("import", garden.save(both.model, both.folder / "updated"))
    ours = both.probe("update", both.checkpoint, both.gradient_checkpoint)
    names = [name for name in ours if "running" not in name]
    check("updated weights", *(np.concatenate([side[name].ravel() for name in names]) for side in (ours, theirs)), 1e-6)
