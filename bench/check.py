"""How quickly does `check` read records, beside `records verify`? check.py DATA"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command import PROGRAM, headway

FILES = 8
BYTES_EACH = 250_000_000


def compare(title: str, records: Path, folder: Path) -> bool:
    content = records.read_bytes() * (BYTES_EACH // records.stat().st_size)
    folder.mkdir()
    for number in range(FILES):
        (folder / f"train-{number}").write_bytes(content)
    check = [
        "check",
        "--experiment=ssd_mobilenet_v2_coco",
        "--mode=train",
        f"--params_override=task.train_data.input_path={folder}/train-?",
    ]
    commands = {
        "records verify": ["records", "verify", f"{folder}/train-?"],
        "check --nodecode": [*check, "--nodecode"],
        "check --quick": [*check, "--quick"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(7):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run([PROGRAM, *command], capture_output=True, check=True)
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    print(f"\n{FILES * len(content) / 1e9:.1f} GB of {title}, from the page cache")
    for name, median in medians.items():
        print(f"{name:20}{median:6.2f} s")
    share = medians["records verify"] / medians["check --nodecode"]
    print(f"check reads at {share:.2f} of verify's speed")
    return share >= 0.5


def main(data: Path, folder: Path) -> int:
    coco = f"--images={data}/coco-mini/val2017", f"--annotations={data}/coco-mini/annotations/instances_val2017.json"
    (photographs,) = headway(
        "convert", "coco", *coco, "--noinclude_masks", "--init_checkpoint=none", f"--output={folder}/coco"
    )["files"]
    sets = {"COCO's records": Path(photographs), "BCCD's small records": data / "tfrecords/bccd.record"}
    met = [compare(title, records, folder / str(number)) for number, (title, records) in enumerate(sets.items())]
    return int(not all(met))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]), Path(scratch)))
