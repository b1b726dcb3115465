#pragma once

#include "ops/tensor.h"

namespace headway {

// Where a strided window's padding goes. With a stride of 1 the two are the same.
enum class Padding : std::uint8_t {
  kSame,       // TensorFlow's: as little as needed, and the odd pixel after.
  kSymmetric,  // PyTorch's: half the window on each side.
};

// `input` [N, C, H, W] and an odd, square `kernel` [K, C, k, k] give [N, K, ceil(H / stride), ceil(W / stride)].
// `bias` may be undefined. A kernel with fewer than C channels makes groups.
Tensor convolve(const Tensor& input, const Tensor& kernel, const Tensor& bias, std::int64_t stride, Padding padding,
                Form form);

}  // namespace headway
