"""Installs Headway into fresh environments, and uses it there. `make install-test` runs these."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WHEEL = max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime)
FROM_GIT = f"git+{ROOT.as_uri()}"
INSTALLS = {
    "wheel": [[WHEEL]],
    "git": [[FROM_GIT]],
    "git, against the installed torch": [
        ["scikit-build-core", f"torch=={version('torch')}", "-r", ROOT / "packages/build.txt"],
        ["--no-build-isolation", FROM_GIT],
    ],
}


def test_the_wheel_pins_its_torch_and_carries_its_libraries():
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        metadata = wheel.read(next(name for name in names if name.endswith("/METADATA"))).decode()
    assert f"Requires-Dist: torch=={version('torch').split('+')[0]}\n" in metadata
    assert any("libsndfile-" in name for name in names)
    assert {"headway/native/licenses/libsndfile1/copyright", "headway/py.typed"} <= set(names)


@pytest.mark.parametrize("way", INSTALLS)
def test_the_commands_work(way, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    for arguments in INSTALLS[way]:
        subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", *arguments], check=True)

    def headway(*arguments):
        return json.loads(subprocess.check_output(["env/bin/headway", *arguments, "--json"], cwd=tmp_path))

    shapes = "--experiment=maskrcnn_shapes"
    assert headway("convert", "synthetic", shapes, "--count=16", "--output=train", "--images=images")["records"] == 16
    run = [shapes, "--params_override=task.train_data.input_path=train-*,trainer.train_steps=2"]
    assert headway("train", *run, "--model_dir=run", "--workers=2")["step"] == 2
    assert headway("status", "run")["verdict"] == "finished"
    assert len(headway("predict", "--model_dir=run", "images", "--output=out")["files"]) == 17
    assert headway("export", "--model_dir=run", "--output=model.onnx")["files"]
    assert headway("tune", *run, "--space={runtime.seed: {integer: [0, 9]}}", "--metric=total_loss", "--trials=1")[
        "best"
    ]
    script = "import headway; assert headway.status('run')['step'] == 2"
    subprocess.run(["env/bin/python", "-c", script], cwd=tmp_path, check=True)
