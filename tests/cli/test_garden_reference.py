"""Holds training to numbers that Model Garden computed. `make conformance` checks that they still are its numbers."""

import shutil

import pytest
import tiny
from harness import error_of, flip_bit


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return tiny.make_records(tmp_path_factory.mktemp("tiny"))


@pytest.mark.parametrize("variant", tiny.VARIANTS)
def test_three_steps_from_its_checkpoint_give_its_losses(records, variant, tmp_path):
    tiny.train(records, variant, tmp_path)
    tiny.assert_stored_losses(tiny.logged(tmp_path / "train"), variant)


def test_a_damaged_or_mismatched_checkpoint_is_refused_by_name(records, tmp_path):
    data = shutil.copytree(tiny.CHECKPOINT.parent, tmp_path / "copy") / "ckpt-0.data-00000-of-00001"

    def refusal(overrides, code):
        flags = [f"--config_file={text}" for text in tiny.settings(records, "plain")]
        flags += [f"--model_dir={tmp_path}/run", f"--params_override=task.init_checkpoint={data},{overrides}"]
        return error_of("train", "--experiment=maskrcnn_resnetfpn_coco", *flags, code=code)

    assert "fc.0.weight is [16, 392], and this model's is [9, 392]" in refusal("task.model.detection_head.fc_dims=9", 2)
    assert "it has mask_head.conv_norm.0" in refusal("task.model.mask_head.use_batch_norm=false", 2)
    flip_bit(data, 100_000)
    assert "kernel/.ATTRIBUTES/VARIABLE_VALUE fails its checksum" in refusal("", 1)
    data.write_bytes(data.read_bytes()[:-1])
    assert "cut short" in refusal("", 1)
    assert not list(tmp_path.glob("run/ckpt-*"))
