#pragma once

#include "models/maskrcnn/heads.h"
#include "ops/boxes.h"

namespace headway {

inline BoxCode box_head_code(bool inclusive) { return {.shift = 10, .size = 5, .inclusive = inclusive}; }

// The best R = config.results boxes of each image after suppression, falling in score and padded with zeros.
struct Selection {
  Tensor boxes;          // [B, R, 4]
  Tensor scores;         // [B, R]
  Tensor classes;        // [B, R] int64; only for detections
  Tensor nms_unsettled;  // []
};

// `anchors` [A, 4] holds all levels. No gradient flows through the result.
Selection propose(const std::vector<RpnOutput>& levels, const Tensor& anchors, BoxWindow window,
                  const NmsConfig& config, Form form);

// `output` has a row for each of `proposals` [B, P, 4].
Selection detect(const BoxOutput& output, const Tensor& proposals, BoxWindow window, const NmsConfig& config,
                 Form form);

}  // namespace headway
