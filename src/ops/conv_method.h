#pragma once

#include "ops/convolution.h"
#include "ops/pixels.h"

namespace headway {

struct ConvGradients {
  Tensor of_input, of_kernel;
};

// One way to compute a convolution on the CPU, without its bias and without autograd.
struct ConvMethod {
  bool (*suits)(const Tensor& input, const Convolution& conv);
  // `sums` gets the output.
  Tensor (*output)(const Pixels& input, const Convolution& conv, PixelSums& sums);
  // `sums` gets the input's gradient, which may be left out if it is null.
  ConvGradients (*gradients)(const Pixels& input, const Convolution& conv, const Pixels& of_output, PixelSums* sums);
};

// NOLINTBEGIN(readability-identifier-naming): their definitions are constexpr.
// A 3x3 kernel for each channel.
extern const ConvMethod kDepthwise;
// A 1x1 kernel that fits the cache.
extern const ConvMethod kPointwise;
// 3x3 with a stride of 1, in a quarter of the multiplications. It rounds about ten times as much as the direct sum.
extern const ConvMethod kWinograd;
// Any window, as one matrix product with a kernel that FixedKernels holds. It has no gradients.
extern const ConvMethod kFixed;
// ATen's, which suits all.
extern const ConvMethod kDirect;
// NOLINTEND(readability-identifier-naming)

// Before and after together, for the height (`side` 0) or the width. The odd pixel goes after.
std::int64_t total_padding(const Tensor& input, const Convolution& conv, int side);
// The fastest.
const ConvMethod& method_for(const Tensor& input, const Convolution& conv);

}  // namespace headway
