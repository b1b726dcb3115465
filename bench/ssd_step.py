"""Times a training step of the stock SSD on the CPU, beside the same network in Keras and PyTorch: ssd_step.py DATA."""

import sys
import tempfile
from pathlib import Path

from command import PROGRAM
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from timing import GARDEN_PYTHON, Timing, measure, print_timings, time_script
from workload import SSD_BATCH, SSD_STEPS


def time_headway(data: Path, folder: str) -> Timing:
    settings = (
        f"task.train_data.input_path={data}/tfrecords/bccd.record,task.train_data.global_batch_size={SSD_BATCH},"
        f"trainer.train_steps={SSD_STEPS},trainer.steps_per_loop=1,trainer.summary_interval=1,runtime.device=cpu"
    )
    flags = ["--experiment=ssd_mobilenet_v2_coco", "--mode=train", f"--model_dir={folder}"]
    _, peak = measure("Headway", [str(PROGRAM), "train", *flags, f"--params_override={settings}"])
    rates = EventAccumulator(f"{folder}/train").Reload().Scalars("steps_per_sec")
    return Timing("Headway", [1 / rate.value for rate in rates[1:]], peak)


def main(data: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        timings = [time_headway(data, folder)]
    timings += [time_script(f"Keras ({way})", str(GARDEN_PYTHON), "ssd_keras.py", way) for way in ("plain", "xla")]
    timings += [
        time_script(f"PyTorch ({layout})", sys.executable, "ssd_pytorch.py", layout)
        for layout in ("channels_last", "contiguous")
    ]
    print_timings(f"SSD MobileNet V2, 300x300, batch {SSD_BATCH}", timings)
    return int(min(timings, key=lambda timing: timing.median) is not timings[0])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
