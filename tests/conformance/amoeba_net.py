"""Imports the original AmoebaNet trainer from HEADWAY_TPU_MODELS, with today's stand-ins for tf.contrib."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow.compat.v1 as tf
from absl import flags
from tensorflow.python.ops import control_flow_ops

tf.disable_v2_behavior()
control_flow_ops.case, control_flow_ops.cond = tf.case, tf.cond  # Where tf_slim looks for them.

import tf_slim  # noqa: E402


class HParams(SimpleNamespace):
    def set_hparam(self, name, value):
        setattr(self, name, type(getattr(self, name))(value))

    def add_hparam(self, name, value):
        setattr(self, name, value)

    def values(self):
        return vars(self)

    def get(self, name, default):
        return vars(self).get(name, default)


modes = SimpleNamespace(TRAIN="train", EVAL="eval", PREDICT="predict")
tf.estimator = SimpleNamespace(ModeKeys=modes, EstimatorSpec=SimpleNamespace)
sys.modules["tensorflow.contrib"] = SimpleNamespace(
    framework=tf_slim, layers=tf_slim, slim=tf_slim, tpu=None, training=SimpleNamespace(HParams=HParams)
)
sys.modules["tensorflow.contrib.framework.python.ops"] = tf_slim
sys.modules["tensorflow.contrib.tpu.python.ops"] = mock.Mock()
sys.path.append(os.path.join(os.environ["HEADWAY_TPU_MODELS"], "models/official/amoeba_net"))

import amoeba_net_model  # noqa: E402
import inception_preprocessing  # noqa: E402
import model_builder  # noqa: E402

__all__ = ["build", "inception_preprocessing", "modes", "tf"]

model_builder.compute_flops_per_example = lambda _batch: 0  # It only feeds the log.
flags.FLAGS.mark_as_parsed()

# Where the defaults of its flags replace those of its table.
FLAG_DEFAULTS = {
    "batch_norm_decay": 0.9,
    "batch_norm_epsilon": 1e-5,
    "drop_connect_keep_prob": 1.0,
    "gradient_clipping_by_global_norm": 0,
    "lr_num_epochs_per_decay": 1,
    "enable_hostcall": False,
    "use_bp16": False,
}


def build(settings):
    parameters = amoeba_net_model.build_hparams()
    vars(parameters).update(FLAG_DEFAULTS | settings)
    return amoeba_net_model.AmoebaNetEstimatorModel(parameters, None)
