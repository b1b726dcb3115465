"""What both sides of the step benchmarks do."""

from dataclasses import dataclass
from pathlib import Path

CONFIGS = Path(__file__).parents[1] / "configs"


@dataclass(frozen=True)
class Workload:
    title: str
    experiment: str
    side: int
    cpu_batch: int
    gpu_batch: int
    records: str  # Among the data sets.
    config_files: tuple[Path, ...] = ()
    settings: str = "runtime.seed=0"

    def flags(self) -> list[str]:
        files = [f"--config_file={path}" for path in self.config_files]
        return [f"--experiment={self.experiment}", *files, f"--params_override={self.settings}"]


WORKLOADS = {
    "maskrcnn": Workload(
        "Mask R-CNN R50-FPN", "maskrcnn_resnetfpn_coco", 640, 2, 16, "coco", (CONFIGS / "r50fpn_640_coco_scratch_tpu4x4.yaml",)
    ),
    "ssd": Workload("SSD MobileNet V2", "ssd_mobilenet_v2_coco", 300, 16, 128, "coco"),
    "amoebanet": Workload(
        "AmoebaNet-D with 6 cells", "amoebanet_d_imagenet", 224, 16, 128, "imagenet",
        settings="task.model.input_size=[224,224,3],task.model.backbone.amoebanet.num_cells=6,trainer.num_shards=1",
    ),
}
