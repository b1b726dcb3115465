#pragma once

#include <array>
#include <cstdint>

// Rows of a 3x3 depthwise convolution, in float32 with channels last.
namespace headway {

struct DepthwiseRow {
  // Each has a pixel of zeros before its first and after its last.
  std::array<const float*, 3> rows;
  const float* taps;               // [9, channels]
  std::int64_t columns, channels;  // Of the row that is computed.
  std::int64_t stride;             // 1 or 2.
  std::int64_t left;               // The padding before.
};

// `rows` are of the input, one for each row of taps.
void depthwise_output(const DepthwiseRow& row, float* output);

// For one row of `input`. `rows` are of the output's gradient, and null where that row of taps does not meet it.
// It sets `of_input`, and adds to `of_taps`.
void depthwise_gradients(const DepthwiseRow& row, const float* input, float* of_input, float* of_taps);

}  // namespace headway
