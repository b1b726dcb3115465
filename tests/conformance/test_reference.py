"""The stored numbers are Model Garden's, and a run goes on from its checkpoint as it would have there."""

import json
import shutil

import garden
import numpy as np
import pytest
import reference
import tensorflow as tf
import tiny
from differences import check
from safetensors.numpy import load_file


def test_the_optimizers_numbers_are_its_own():
    stored = json.loads((tiny.REFERENCE / "optimizers.json").read_text())
    for ours, theirs in zip(stored["cases"], reference.optimizer_numbers()["cases"], strict=True):
        assert ours["config"] == theirs["config"]
        assert ours["weights"] == pytest.approx(theirs["weights"], abs=1e-6)


@pytest.mark.parametrize("variant", tiny.VARIANTS)
def test_its_trainer_gives_the_stored_losses_and_we_go_on_as_it_does(variant, tmp_path):
    records = tiny.make_records(tmp_path)
    tiny.assert_stored_losses(reference.train_tiny(records, variant, tmp_path / "theirs"), variant)

    folder = shutil.copytree(tmp_path / "theirs", tmp_path / "ours", ignore=shutil.ignore_patterns("ckpt-3.*", "train"))
    assert not tiny.warnings_after_the_check(tiny.train(records, variant, folder).stderr)
    ours = load_file(folder / "ckpt-3/model.safetensors")
    expected = garden.probe("import", folder / "params.yaml", tmp_path / "theirs/ckpt-3")
    for label, part in (("weights", ("weight", "bias")), ("moving means", "mean"), ("moving variances", "var")):
        names = [name for name in ours if name.endswith(part)]
        sides = (np.concatenate([side[name].ravel() for name in names]) for side in (ours, expected))
        check(f"{variant}: {label}", *sides, 1e-5 if label == "weights" else 1e-4)
    if variant == "frozen":
        checkpoint = tf.train.load_checkpoint(str(tmp_path / "theirs/ckpt-3"))
        keys = [key for key in checkpoint.get_variable_to_shape_map() if "/average/" in key]
        averages = load_file(folder / "ckpt-3/average.safetensors").values()
        sides = (
            np.sort(np.concatenate([np.ravel(x) for x in side]))
            for side in (averages, map(checkpoint.get_tensor, keys))
        )
        check("averaged weights, sorted", *sides, 1e-5)
