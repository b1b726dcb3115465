"""Prints the seconds of SSD's steps in Keras, from a batch and targets in memory: ssd_keras.py plain|xla STEPS."""

import json
import sys
import time

import tensorflow as tf
import tf_keras as keras
from workload import WORKLOADS

SSD_ANCHORS, SSD_SLOTS, SSD_EXTRA_MAPS, SSD_BATCH = 1917, 91, (512, 256, 256, 128), WORKLOADS["ssd"].cpu_batch
SSD_PARAMETERS = 6_066_431


def build() -> keras.Model:
    backbone = keras.applications.MobileNetV2((300, 300, 3), include_top=False, weights=None)
    maps = [backbone.get_layer("block_13_expand_relu").output, backbone.output]
    for depth in SSD_EXTRA_MAPS:
        inner = maps[-1]
        for filters, window, stride in ((depth // 2, 1, 1), (depth, 3, 2)):
            inner = keras.layers.Conv2D(filters, window, stride, "same", use_bias=False)(inner)
            inner = keras.layers.ReLU(6)(keras.layers.BatchNormalization()(inner))
        maps.append(inner)
    outputs = [
        tf.concat(
            [
                keras.layers.Reshape((-1, width))(keras.layers.Conv2D(width * (6 if number else 3), 1)(each))
                for number, each in enumerate(maps)
            ],
            1,
        )
        for width in (SSD_SLOTS, 4)
    ]
    return keras.Model(backbone.input, outputs)


def main(way: str, steps: int) -> None:
    model, optimizer = build(), keras.optimizers.legacy.SGD(0.01, 0.9)
    assert sum(weight.shape.num_elements() for weight in model.trainable_weights) == SSD_PARAMETERS

    def step(images: tf.Tensor, classes: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        matched = tf.reduce_sum(classes, -1)
        with tf.GradientTape() as tape:
            logits, deltas = model(images, training=True)
            focal = keras.backend.binary_focal_crossentropy(classes, logits, True, 0.75, 2, from_logits=True)
            huber = keras.losses.huber(targets, deltas) * matched
            loss = (tf.reduce_sum(focal) + tf.reduce_sum(huber)) / tf.reduce_sum(matched)
            loss += 4e-5 * tf.add_n([tf.nn.l2_loss(w) for w in model.trainable_weights if w.shape.rank > 1])
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True)
        )
        return loss

    compiled = tf.function(step, jit_compile=way == "xla")
    classes = tf.one_hot(tf.random.uniform((SSD_BATCH, SSD_ANCHORS), 1, 50 * SSD_SLOTS, tf.int32), SSD_SLOTS)
    batch = tf.random.normal((SSD_BATCH, 300, 300, 3)), classes, tf.random.normal((SSD_BATCH, SSD_ANCHORS, 4))
    seconds: list[float] = []
    while len(seconds) < steps and sum(seconds[1:]) < 20:
        start = time.perf_counter()
        compiled(*batch).numpy()
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
