#pragma once

#include <cstdint>

// Pooling of one image, in float32 with the channels last.
namespace headway {

struct PoolShape {
  std::int64_t height, width, channels;
  std::int64_t side, stride;
  std::int64_t top, left;                   // The padding before.
  std::int64_t first_row = 0, end_row = 0;  // Those of the output to work on.

  [[nodiscard]] std::int64_t out_height() const { return (height + stride - 1) / stride; }
  [[nodiscard]] std::int64_t out_width() const { return (width + stride - 1) / stride; }
};

// `taps` gets each maximum's place in its window. A NaN wins.
void pool_maxima(const PoolShape& shape, const float* input, float* output, std::uint8_t* taps);
void spread_to_maxima(const PoolShape& shape, const float* of_output, const std::uint8_t* taps, float* of_input);
// For 3x3 and a stride of 1, where the gradient is the same sum with the divisors of the pixels that are read.
void pool_means(const PoolShape& shape, const float* input, bool is_gradient, float* output);

}  // namespace headway
