"""Every kind of checkpoint that TensorFlow's trainers write lands on the right weights."""

from unittest import mock

import garden
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import tiny
from harness import run
from official.core import exp_factory, task_factory
from official.legacy.detection.modeling.architecture import resnet as older_resnet


def randomize(variables):
    for seed, variable in enumerate(variables):
        variable.assign(tf.random.stateless_uniform(variable.shape, [seed, 0]))


def assert_same_by_keras_name(ours, variables):
    """Keras puts more scopes in front of some names."""
    for variable in variables:
        name = max((name for name in ours if f"/{variable.name}".endswith(f"/{name}")), key=len)
        order = {4: (3, 2, 0, 1), 2: (1, 0)}.get(variable.shape.rank, (0,))
        assert np.array_equal(ours[name], variable.numpy().transpose(order)), variable.name


def start_from(folder, *flags):
    """Our weights at step 0, by their Keras names."""
    records = tiny.make_records(folder)
    settings = f"--params_override=task.train_data.input_path={records},trainer.train_steps=0"
    log = run("train", *flags, f"--model_dir={folder}/run", settings).stderr
    return garden.probe("names", folder / "run/params.yaml", folder / "run"), log


@pytest.fixture(autouse=True)
def fresh_layer_numbers():
    tf_keras.backend.clear_session()


def tiny_model(folder):
    model = garden.make_task(folder, str(tiny.REFERENCE / "tiny.yaml"))[1].build_model()
    randomize(model.variables)
    return model


def test_our_keras_names_are_its_names(tmp_path):
    model = tiny_model(tmp_path)
    ours = garden.probe("names", tmp_path / "params.yaml", garden.save(model, tmp_path / "ckpt-0"))
    assert len(ours) == len(model.variables)
    assert_same_by_keras_name(ours, model.variables)


def test_a_pyramid_with_unnamed_layers_as_in_the_published_checkpoints(tmp_path):
    named = garden.probe("import", tiny.REFERENCE / "tiny.yaml", garden.save(tiny_model(tmp_path), tmp_path / "a"))
    set_name = tf_keras.layers.Layer._init_set_name

    def drop_name(layer, name, *more):
        is_of_pyramid = str(name).startswith(("lateral_", "post_hoc_", "coarser_", "norm_"))
        set_name(layer, None if is_of_pyramid else name, *more)

    with mock.patch.object(tf_keras.layers.Layer, "_init_set_name", drop_name):
        model = tiny_model(tmp_path)
    assert all(variable.name.startswith(("conv2d", "batch_norm")) for variable in model.decoder.variables)
    unnamed = garden.probe("import", tiny.REFERENCE / "tiny.yaml", garden.save(model, tmp_path / "b"))
    assert all(np.array_equal(named[name], unnamed[name]) for name in named)


def test_its_resnet_classifier_gives_the_backbone(tmp_path):
    model = task_factory.get_task(exp_factory.get_exp_config("resnet_imagenet").task).build_model()
    randomize(model.variables)
    checkpoint = garden.save(model, tmp_path / "ckpt-28080")
    ours, log = start_from(
        tmp_path, "--experiment=maskrcnn_resnetfpn_coco", f"--params_override=task.init_checkpoint={checkpoint}"
    )
    assert "loaded 265 of" in log
    assert_same_by_keras_name(ours, model.backbone.variables)


@pytest.mark.parametrize("prefix", ["resnet50/", ""])
def test_a_tf1_resnet_50_under_any_prefix(tmp_path, prefix):
    images = tf_keras.Input([64, 64, 3])
    variables = tf_keras.Model(images, older_resnet.Resnet(50)(images)).variables
    randomize(variables)
    named = {prefix + variable.name.removesuffix(":0"): variable for variable in variables}
    tf.compat.v1.train.Saver(named).save(None, f"{tmp_path}/tf1/model.ckpt-112603")
    checkpoint = f"{{train: {{checkpoint: {{path: {tmp_path}/tf1, prefix: resnet50/}}}}}}"
    ours, log = start_from(tmp_path, "--model=mask_rcnn", f"--params_override={checkpoint}")
    assert "loaded 265 of" in log
    assert_same_by_keras_name(ours, variables)
