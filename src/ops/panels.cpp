#include "ops/panels.h"

#include <ATen/ops/empty.h>

#include "ops/matmul.h"

namespace headway {

Panels::Panels(const Tensor& matrix)
    : depth_(matrix.size(0)),
      columns_((matrix.size(1) + kMatmulColumns - 1) / kMatmulColumns * kMatmulColumns),
      values_(at::empty({(columns_ + kMatmulPanel) * depth_}, at::kFloat)) {
  const std::int64_t down = matrix.stride(0), across = matrix.stride(1);
  const auto* from = matrix.const_data_ptr<float>();
  auto* to = values_.data_ptr<float>();
  for (std::int64_t first = 0; first < columns_; first += kMatmulPanel) {
    const std::int64_t width = std::min(kMatmulPanel, matrix.size(1) - first);
    for (std::int64_t row = 0; row < depth_; ++row, to += kMatmulPanel) {
      for (std::int64_t i = 0; i < width; ++i) to[i] = from[row * down + (first + i) * across];
      std::fill(to + width, to + kMatmulPanel, 0.0F);
    }
  }
}

void Panels::multiply_into(float* results, const float* rows, std::int64_t count, std::int64_t first,
                           std::int64_t end) const {
  constexpr std::int64_t kMostDepth = 320;  // That much of a panel stays in the first cache.
  const std::int64_t parts = (depth_ + kMostDepth - 1) / kMostDepth;
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t from = depth_ * part / parts;
    multiply({.a = rows + from,
              .a_row = depth_,
              .a_depth = 1,
              .b = values_.const_data_ptr<float>() + first * depth_ + from * kMatmulPanel,
              .b_depth = kMatmulPanel,
              .b_panel = depth_ * kMatmulPanel,
              .c = results + first,
              .c_row = columns_,
              .rows = count,
              .columns = std::min(end, columns_) - first,
              .depth = depth_ * (part + 1) / parts - from,
              .accumulate = part > 0});
  }
}

}  // namespace headway
