"""Times a float32 training step of Mask R-CNN R50-FPN on the CPU, beside its peers'. Run it on an idle machine."""

import sys
import tempfile
from pathlib import Path

from command import PROGRAM, headway
from load_checkpoint import report_loading
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from timing import GARDEN_PYTHON, Timing, measure, print_timings, time_script
from workload import BATCH, SIDE, STEPS

HERE = Path(__file__).parent
RECIPE = HERE.parent / "configs/r50fpn_640_coco_scratch_tpu4x4.yaml"
EXPERIMENT = "--experiment=maskrcnn_resnetfpn_coco"


def time_headway(folder: Path, settings: str) -> Timing:
    logging = f"trainer.train_steps={STEPS},trainer.steps_per_loop=1,trainer.summary_interval=1,runtime.device=cpu"
    flags = [f"--config_file={RECIPE}", f"--model_dir={folder}/run", f"--params_override={settings},{logging}"]
    _, peak = measure("Headway", [str(PROGRAM), "train", EXPERIMENT, *flags])
    rates = EventAccumulator(f"{folder}/run/train").Reload().Scalars("steps_per_second")
    return Timing("Headway", [1 / rate.value for rate in rates[1:]], peak)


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
    print_timings(f"Mask R-CNN R50-FPN, {SIDE}x{SIDE}, batch {BATCH}", timings)


if __name__ == "__main__":
    main()
