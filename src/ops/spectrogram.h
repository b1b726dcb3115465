#pragma once

#include "ops/tensor.h"

namespace headway {

// A short-time Fourier transform made of real matrix products, which every device has. Sine windows overlap by half.
// The frequencies lie half a bin higher than the usual ones, so a window of N gives just N / 2 complex bins.
class Spectrogram {
 public:
  Spectrogram(std::int64_t window, at::Device device);

  [[nodiscard]] std::int64_t hop() const { return basis_.size(0) / 2; }
  // [..., samples] give [..., frames, 2, hop]: the real and the imaginary parts. Silence pads the frames to a multiple
  // of `frame_multiple`.
  [[nodiscard]] Tensor analyze(const Tensor& samples, std::int64_t frame_multiple) const;
  // The exact inverse, for the first `length` samples.
  [[nodiscard]] Tensor synthesize(const Tensor& bins, const c10::SymInt& length) const;

 private:
  Tensor basis_;  // [window, 2 * hop]
};

}  // namespace headway
