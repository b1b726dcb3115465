#pragma once

#include "ops/convolution.h"

namespace headway {

// `input` [N, C, H, W] and `kernel` [C, 1, 3, 3] give [N, C, ceil(H / stride), ceil(W / stride)]. The stride is 1 or 2.
Tensor convolve_depthwise(const Tensor& input, const Tensor& kernel, std::int64_t stride, Padding padding, Form form);

struct NormState {
  Tensor scale, shift;
  Tensor mean, variance;  // The moving ones. The variance is the unbiased one.
  bool learns;            // It then uses the batch's statistics, and moves these towards them by `share`.
  double share, epsilon;
};

enum class Activation : std::uint8_t { kNone, kRelu, kRelu6 };

// In place, up to the sum. `shortcut` may be undefined.
Tensor activate_add(Tensor values, Activation activation, const Tensor& shortcut);

// A batch norm over dimension 1, then the activation, and then the sum with `shortcut` if that is defined.
Tensor norm_activate_add(const Tensor& input, const NormState& state, Activation activation, const Tensor& shortcut,
                         Form form);

}  // namespace headway
