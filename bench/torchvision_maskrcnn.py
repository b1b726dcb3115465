"""torchvision's own MaskRCNN, built to do the work of the r50fpn_640 recipe, for pytorch_step.py."""

from typing import Any

import torch
from torchvision.models import resnet50
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNConvFCHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads
from torchvision.ops import MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelP6P7
from twins.layers import Batch
from twins.maskrcnn import MASK_ROIS

SIDE = 640
LEVELS = ["3", "4", "5", "p6", "p7"]
CORNERS = [(40, 60, 240, 260), (300, 80, 520, 300), (200, 380, 420, 600)]


class TorchvisionMaskRcnn(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        norm = torch.nn.BatchNorm2d
        layers = {"layer2": "3", "layer3": "4", "layer4": "5"}
        self.model = MaskRCNN(
            BackboneWithFPN(resnet50(), layers, [512, 1024, 2048], 256, LastLevelP6P7(256, 256), norm),
            num_classes=91,
            min_size=SIDE,
            max_size=SIDE,
            rpn_anchor_generator=AnchorGenerator([(3 * 2**level,) for level in range(3, 8)], [(0.5, 1.0, 2.0)] * 5),
            rpn_post_nms_top_n_train=1000,
            box_roi_pool=MultiScaleRoIAlign(LEVELS, 7, sampling_ratio=1),
            box_head=FastRCNNConvFCHead((256, 7, 7), [256] * 4, [1024], norm),
            mask_roi_pool=MultiScaleRoIAlign(LEVELS, 14, sampling_ratio=1),
            mask_head=MaskRCNNHeads(256, [256] * 4, 1, norm),
        )
        assign = self.model.roi_heads.assign_targets_to_proposals

        def assign_full_foreground(*arguments: Any) -> Any:
            """The recipe always runs the mask head on 128 ROIs an image, and torchvision only on the foreground."""
            matches, labels = assign(*arguments)
            for image_labels in labels:
                image_labels[:MASK_ROIS] = 1
            return matches, labels

        self.model.roi_heads.assign_targets_to_proposals = assign_full_foreground

    def forward(self, batch: Batch) -> torch.Tensor:
        targets = [{key: batch[key][n] for key in ("boxes", "labels", "masks")} for n in range(len(batch["image"]))]
        return torch.stack(list(self.model(list(batch["image"]), targets).values())).sum()

    @staticmethod
    def targets(count: int) -> Batch:
        masks = torch.zeros(len(CORNERS), SIDE, SIDE, dtype=torch.uint8)
        for mask, (left, top, right, bottom) in zip(masks, CORNERS, strict=True):
            mask[top:bottom, left:right] = 1
        one = {"boxes": torch.tensor(CORNERS, dtype=torch.float32), "labels": torch.tensor([1, 2, 3]), "masks": masks}
        return {key: torch.stack([values] * count) for key, values in one.items()}
