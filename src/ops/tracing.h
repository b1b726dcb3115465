#pragma once

#include <functional>

#include "ops/tensor.h"

namespace headway {

// The operations that a Python host finds under torch.ops.headway.

// `nms`, which a trace keeps whole. It returns NmsResult::keep.
Tensor traced_nms(const Tensor& boxes, const Tensor& valid, double iou, std::int64_t max_kept);
// What `serve` computes from now on.
void set_served(std::function<NamedTensors(const Tensor& input)> serve);

}  // namespace headway
