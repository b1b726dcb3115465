"""What each released version stored must open for ever. tests/fixtures/README.md says how a version is added."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest
from harness import error_of, overwrite, run, run_json
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import crc32c

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("v*"))
SHARD = "notes-00000-of-00001.tfrecord"


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")
    return Path()


def resume():
    return ["train", "--experiment=audio_denoising", "--config_file=run/params.yaml", "--model_dir=run"]


def test_a_checkpoint_resumes_with_its_optimiser(stored):
    status = run_json(*resume(), "--params_override=trainer.train_steps=4")
    assert (status["step"], status["metrics"]["si_sdr"]) == (
        4,
        pytest.approx(json.loads(Path("expected.json").read_text())["si_sdr"], rel=1e-3),
    )


def test_an_export_predicts_as_its_checkpoint_does(stored):
    for source, output in (("run", "a"), ("export.safetensors", "b")):
        run("predict", f"--model_dir={source}", SHARD, f"--output={output}")
    sounds = [[path.read_bytes() for path in sorted(Path(folder).iterdir())] for folder in "ab"]
    assert sounds[0] == sounds[1] != []


def test_parity_heals(stored):
    whole = Path(SHARD).read_bytes()
    overwrite(Path(SHARD), 4096, bytes(4096))
    run("records", "repair", SHARD, "--output=mended")
    assert Path("mended").read_bytes() == whole


def test_an_index_knows_a_record_whose_header_is_gone(stored):
    next(stored.glob(".headway/*.parity")).unlink()
    os.truncate(SHARD, 5000)
    log = run("predict", "--model_dir=run", SHARD, "--output=out", code=1).stderr
    assert "record 3" in log


def test_a_study_goes_on(stored):
    command = ["tune", *resume()[1:3], "--model_dir=search", "--space=space.yaml", "--trials=2"]
    trials = run_json(*command)["trials"]
    assert trials[0]["value"] == json.loads(Path("expected.json").read_text())["trial"]
    assert trials[1]["state"] == "complete"


def with_crc(body):
    return body + struct.pack("<I", crc32c(body))


def test_a_newer_version_is_refused_by_name(stored):
    def replace(path, old, new):
        assert old in Path(path).read_bytes()
        Path(path).write_bytes(Path(path).read_bytes().replace(old, new))

    index, parity = (next(stored.glob(f".headway/*.{kind}")) for kind in ("index", "parity"))
    index.write_bytes(with_crc(b"HWRINDEX\x09" + index.read_bytes()[9:-4]))
    assert "index has format version 9" in run("predict", "--model_dir=run", SHARD, "--output=out").stderr
    header = parity.read_bytes()[:64]
    replace(parity, header, with_crc(b"HWPARITY\x09" + header[9:-4]))
    assert "parity has format version 9" in error_of("records", "verify", SHARD)

    replace("export.safetensors", b'_version":"1"', b'_version":"9"')
    assert "export has format version 9" in error_of("predict", "--model_dir=export.safetensors", SHARD, "--output=out")
    replace("search/study.jsonl", b'"format_version":1', b'"format_version":9')
    assert "study has format version 9" in error_of(
        "tune", *resume()[1:3], "--model_dir=search", "--space=space.yaml", "--trials=2"
    )
    manifest = next(stored.glob("run/ckpt-*/manifest.json"))
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 9}))
    assert "checkpoint has format version 9" in error_of(*resume())
