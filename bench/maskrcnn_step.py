"""Times a float32 training step of Mask R-CNN R50-FPN on the CPU, beside its peers'. Run it on an idle machine."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from command import PROGRAM, headway
from load_checkpoint import report_loading
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from workload import BATCH, SIDE, STEPS

HERE = Path(__file__).parent
RECIPE = HERE.parent / "configs/r50fpn_640_coco_scratch_tpu4x4.yaml"
GARDEN_PYTHON = HERE.parent / "build/garden/bin/python"
EXPERIMENT = "--experiment=maskrcnn_resnetfpn_coco"


@dataclass
class Timing:
    name: str
    seconds: list[float]
    peak_gib: float

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def measure(name: str, command: list[str]) -> tuple[str, float]:
    """Returns the command's output, and the peak memory of its largest process in GiB."""
    print(f"timing {name}...", file=sys.stderr)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed")
    return output, usage.ru_maxrss / 2**20


def time_headway(folder: Path, settings: str) -> Timing:
    logging = f"trainer.train_steps={STEPS},trainer.steps_per_loop=1,trainer.summary_interval=1,runtime.device=cpu"
    flags = [f"--config_file={RECIPE}", f"--model_dir={folder}/run", f"--params_override={settings},{logging}"]
    _, peak = measure("Headway", [str(PROGRAM), "train", EXPERIMENT, *flags])
    rates = EventAccumulator(f"{folder}/run/train").Reload().Scalars("steps_per_second")
    return Timing("Headway", [1 / rate.value for rate in rates[1:]], peak)


def time_script(name: str, python: str, script: str, *arguments: str) -> Timing:
    """For a script that ends by printing the seconds of its steps."""
    output, peak = measure(name, [python, str(HERE / script), *arguments])
    timing = Timing(name, json.loads(output.splitlines()[-1])[1:], peak)
    print(timing, file=sys.stderr)
    return timing


def time_garden(folder: Path, settings: str) -> Timing:
    """The faster of its runs with and without XLA."""
    arguments = [f"{folder}/garden", str(RECIPE), f"{settings},task.train_data.shuffle_buffer_size={BATCH}"]
    timings = [
        time_script(f"Model Garden ({compiler})", str(GARDEN_PYTHON), "garden_step.py", compiler, *arguments)
        for compiler in ("plain", "xla")
    ]
    return min(timings, key=lambda timing: timing.median)


def time_torchvision(kind: str, description: str) -> Timing:
    """The faster of its two memory layouts."""
    timings = [
        time_script(f"torchvision, {description} ({layout})", sys.executable, "torchvision_step.py", kind, layout)
        for layout in ("channels_last", "contiguous")
    ]
    return min(timings, key=lambda timing: timing.median)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        headway("convert", "synthetic", EXPERIMENT, f"--count={BATCH * STEPS}", f"--output={folder}/train")
        settings = (
            f"task.train_data.input_path={folder}/train-*,task.train_data.global_batch_size={BATCH},"
            "runtime.mixed_precision_dtype=float32,task.train_data.dtype=float32"
        )
        ours = time_headway(folder, settings)
        timings = [ours, time_garden(folder, settings)]
        report_loading(folder / "garden/ckpt-0")
    timings += [time_torchvision("twin", "the same work"), time_torchvision("stock", "its lighter stock model")]
    print(f"\nMask R-CNN R50-FPN, {SIDE}x{SIDE}, batch {BATCH}, float32, {len(os.sched_getaffinity(0))} cores")
    print(f"{'':54}{'s a step':>9}{'range':>15}{'to ours':>9}{'peak GiB':>10}")
    for timing in timings:
        spread = f"{min(timing.seconds):.2f} to {max(timing.seconds):.2f}"
        ratio = timing.median / ours.median
        print(f"{timing.name:54}{timing.median:9.2f}{spread:>15}{ratio:9.2f}{timing.peak_gib:10.1f}")


if __name__ == "__main__":
    main()
