#include "ops/convolution.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>

#include <algorithm>

#include "ops/winograd.h"

namespace headway {

Tensor convolve(const Tensor& input, const Tensor& kernel, const Tensor& bias, std::int64_t stride, Padding padding,
                Form form) {
  const std::int64_t groups = input.size(1) / kernel.size(1);
  if (form == Form::kTuned && groups == 1 && stride == 1 && suits_winograd(input, kernel)) {
    const Tensor output = winograd_convolution(input, kernel);
    return bias.defined() ? output.add_(bias.view({-1, 1, 1})) : output;
  }
  const std::int64_t window = kernel.size(2);
  // With fewer channels than a vector holds, oneDNN's strided 1x1 kernel hangs or gives a wrong gradient.
  if (window == 1 && stride > 1 && input.size(1) < 16) {
    return at::conv2d(input.slice(2, 0, {}, stride).slice(3, 0, {}, stride), kernel, bias);
  }
  if (padding == Padding::kSymmetric || stride == 1 || window == 1)
    return at::conv2d(input, kernel, bias, stride, window / 2, 1, groups);
  const auto total = [&](std::int64_t side) {
    return std::max<std::int64_t>((side - 1) / stride * stride + window - side, 0);
  };
  const std::int64_t down = total(input.size(2));
  const std::int64_t across = total(input.size(3));
  if (down == window - 1 && across == down) return at::conv2d(input, kernel, bias, stride, window / 2, 1, groups);
  return at::conv2d(at::constant_pad_nd(input, {across / 2, across - across / 2, down / 2, down - down / 2}), kernel,
                    bias, stride, at::IntArrayRef{0}, 1, groups);
}

}  // namespace headway
