"""SSD against the Object Detection API. Each comparison runs in a process of its own, for the API's old protos."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["ssd_mobilenet_v2", "ssd_mobilenet_v2_fpnlite"])
def test_ssd_equals_the_apis(name, tmp_path):
    script = Path(__file__).with_name("compare_ssd.py")
    subprocess.run([sys.executable, script, name, os.environ["HEADWAY_TEST_DATA"], tmp_path], check=True)
