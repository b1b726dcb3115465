"""AmoebaNet-D against the original. Each comparison runs in a process of its own, in TensorFlow 1's graph mode."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_amoeba import VARIANTS


@pytest.mark.skipif("HEADWAY_TPU_MODELS" not in os.environ, reason="set HEADWAY_TPU_MODELS to a copy of tensorflow/tpu")
@pytest.mark.parametrize("variant", VARIANTS)
def test_amoebanet_equals_the_original(variant, tmp_path):
    subprocess.run([sys.executable, Path(__file__).with_name("compare_amoebanet.py"), variant, tmp_path], check=True)
