#pragma once

#include <cstdint>

// The two layers that take most of a MobileNet's time outside its matrix products. All maps are float32 and channels
// last.
namespace headway {

// One image of a 3x3 depthwise convolution. Taps are [9, channels].
struct DepthwiseShape {
  std::int64_t height, width, channels;
  std::int64_t stride;
  std::int64_t top, left;  // The padding before.

  [[nodiscard]] std::int64_t out_height() const { return (height + stride - 1) / stride; }
  [[nodiscard]] std::int64_t out_width() const { return (width + stride - 1) / stride; }
};

void depthwise_row(const DepthwiseShape& shape, const float* input, const float* taps, std::int64_t row, float* output);

struct DepthwiseGradients {
  const float* of_output;
  float* of_input;
  float* of_taps;
};
// Sets channels [begin, end) of the other two.
void depthwise_gradients(const DepthwiseShape& shape, const float* input, const float* taps,
                         const DepthwiseGradients& gradients, std::int64_t begin, std::int64_t end);

// Some rows of a batch norm's input. The output is input * gain + offset for each channel, which is clipped to
// the range from 0 to `ceiling` if that is above 0.
struct NormRows {
  const float* input;
  std::int64_t rows, channels;
  const float* centre;  // Sums are taken about it, which keeps their digits.
  const float* gain = nullptr;
  const float* offset = nullptr;
  float ceiling = 0;
};

// `sums` [2, channels] gets those of d and of d * d, with d = input - centre.
void norm_moments(const NormRows& norm, float* sums);
// `shortcut` is added last, and may be null.
void norm_apply(const NormRows& norm, const float* shortcut, float* output);
// The sums of g and of g * d, with g the gradient that passes the clip.
void norm_gradient_sums(const NormRows& norm, const float* gradient, float* sums);
// gain * g - constant - slope * d. `terms` [2, channels] has the constant and the slope.
void norm_input_gradient(const NormRows& norm, const float* gradient, const float* terms, float* output);

}  // namespace headway
