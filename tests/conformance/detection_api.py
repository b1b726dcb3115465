"""Imports the Object Detection API's own code under today's TensorFlow, and builds its SSD."""

import os
import sys
from unittest import mock

os.environ["TF_USE_LEGACY_KERAS"] = "1"
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"  # Its protos were compiled long ago.

import tensorflow as tf
import tf_keras
from tensorflow.python.ops import control_flow_ops

control_flow_ops.case, control_flow_ops.cond = tf.compat.v1.case, tf.compat.v1.cond  # Where tf_slim looks for them.

# Estimators are gone from TensorFlow. Nothing that is compared uses them, or these packages.
sys.modules["tensorflow_io"] = sys.modules["lvis"] = mock.Mock()
tf.compat.v1.estimator = sys.modules["tensorflow.compat.v1.estimator"] = mock.Mock()

from object_detection import inputs  # noqa: E402
from object_detection.builders import model_builder, optimizer_builder  # noqa: E402
from object_detection.utils import config_util  # noqa: E402

__all__ = ["build", "inputs", "optimizer_builder", "tf", "tf_keras"]


def build(path, is_training=True):
    """The model, with its weights made, and the parts of its config."""
    configs = config_util.get_configs_from_pipeline_file(str(path))
    model = model_builder.build(configs["model"], is_training=is_training)
    model.predict(*model.preprocess(tf.zeros([1, 64, 64, 3])))
    return model, configs
