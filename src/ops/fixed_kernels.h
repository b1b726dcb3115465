#pragma once

#include <optional>
#include <unordered_map>

#include "ops/panels.h"

namespace headway {

// While it lives, `weights` must neither change nor need gradients. In return, the tuned convolutions on this thread
// lay each of them out only once.
class FixedKernels {
 public:
  explicit FixedKernels(const std::vector<Tensor>& weights);
  FixedKernels(const FixedKernels&) = delete;
  FixedKernels& operator=(const FixedKernels&) = delete;
  ~FixedKernels();

  static bool holds(const Tensor& kernel);
  // [height * width * in, out], of a kernel that it holds.
  static const Panels& panels_of(const Tensor& kernel);

 private:
  std::unordered_map<const void*, std::optional<Panels>> panels_;
  FixedKernels* outer_;
};

// ATen's linear(), which is faster with a kernel that FixedKernels holds.
Tensor linear(const Tensor& input, const Tensor& kernel, const Tensor& bias, Form form);

}  // namespace headway
