#pragma once

#include <cstdint>

namespace headway {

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

// `sums` [2, channels] grows by those of d and of d * d, with d = input - centre.
void norm_moments(const NormRows& norm, float* sums);
// `shortcut` is added before the clip, and may be null.
void norm_apply(const NormRows& norm, const float* shortcut, float* output);
// Likewise the sums of g and of g * d, with g the gradient that passes the clip.
void norm_gradient_sums(const NormRows& norm, const float* gradient, float* sums);
// gain * g - constant - slope * d. `terms` [2, channels] has the constant and the slope.
void norm_input_gradient(const NormRows& norm, const float* gradient, const float* terms, float* output);

}  // namespace headway
