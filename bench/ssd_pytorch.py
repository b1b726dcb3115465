"""Prints the seconds of SSD's steps in PyTorch, from a batch and targets in memory: ssd_pytorch.py LAYOUT.

Under torchrun, the ranks share the batch through DistributedDataParallel.
"""

import json
import os
import sys
import time
from itertools import pairwise

import torch
from torch import Tensor, nn
from torchvision.models import mobilenet_v2
from torchvision.ops import Conv2dNormActivation, sigmoid_focal_loss
from workload import SSD_ANCHORS, SSD_BATCH, SSD_EXTRA_MAPS, SSD_PARAMETERS, SSD_SLOTS, SSD_STEPS


class Ssd(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        layers = mobilenet_v2().features
        tapped = layers[14].conv
        extras = [
            nn.Sequential(
                Conv2dNormActivation(before, depth // 2, 1, activation_layer=nn.ReLU6),
                Conv2dNormActivation(depth // 2, depth, 3, 2, activation_layer=nn.ReLU6),
            )
            for before, depth in pairwise((1280, *SSD_EXTRA_MAPS))
        ]
        first, second = nn.Sequential(*layers[:14], tapped[0]), nn.Sequential(*tapped[1:], *layers[15:])
        self.stages = nn.ModuleList([first, second, *extras])
        self.heads = nn.ModuleList(
            nn.Conv2d(depth, (6 if number else 3) * (SSD_SLOTS + 4), 1)
            for number, depth in enumerate((576, 1280, *SSD_EXTRA_MAPS))
        )

    def forward(self, maps: Tensor) -> Tensor:
        outputs = []
        for stage, head in zip(self.stages, self.heads, strict=True):
            maps = stage(maps)
            outputs.append(head(maps).permute(0, 2, 3, 1).reshape(len(maps), -1, SSD_SLOTS + 4))
        return torch.cat(outputs, 1)


def main(layout_name: str) -> None:
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    batch = SSD_BATCH // ranks
    model, images = Ssd(), torch.randn(batch, 3, 300, 300)
    if layout_name == "channels_last":
        model = model.to(memory_format=torch.channels_last)
        images = images.contiguous(memory_format=torch.channels_last)
    assert sum(weight.numel() for weight in model.parameters()) == SSD_PARAMETERS
    if ranks > 1:
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True, broadcast_buffers=False)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=4e-5, fused=True)
    classes = (torch.randint(1, 50 * SSD_SLOTS, (batch, SSD_ANCHORS, 1)) == torch.arange(SSD_SLOTS)).float()
    targets, matched = torch.randn(batch, SSD_ANCHORS, 4), classes.sum(-1)
    seconds = []
    for _ in range(SSD_STEPS):
        start = time.perf_counter()
        output = model(images)
        focal = sigmoid_focal_loss(output[..., 4:], classes, 0.75, reduction="sum")
        huber = nn.functional.huber_loss(output[..., :4], targets, reduction="none").mean(-1) * matched
        ((focal + huber.sum()) / matched.sum()).backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - start)
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1])
