#pragma once

#include "formats/events.h"
#include "ops/tensor.h"

namespace headway {

struct StepFacts {
  Scalars losses;
  double kernel_squares;  // Before the update.
  bool is_finite;         // Otherwise the step has changed nothing.
  bool overflowed;        // It was not finite only for the loss scale.
};

// The same while it is still on the device.
struct PendingFacts {
  std::vector<std::string> loss_names;
  Tensor row;  // Float32, in that order.

  // Waits for the device.
  [[nodiscard]] StepFacts read() const {
    const Tensor on_host = row.cpu();
    auto next = floats_of(on_host).begin();
    Scalars losses;
    for (const std::string& name : loss_names) losses[name] = *next++;
    return {.losses = losses, .kernel_squares = next[0], .is_finite = next[1] != 0, .overflowed = next[2] != 0};
  }
};

// Averages the losses of steps that were not withheld.
class LossMeter {
 public:
  void add(const StepFacts& step) {
    ++steps_;
    if (!step.is_finite) return;
    ++counted_;
    for (const auto& [name, value] : step.losses) sums_[name] += value;
  }
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // Empty if all were withheld.
  [[nodiscard]] Scalars means() const {
    Scalars means = sums_;
    for (auto& entry : means) entry.second /= static_cast<double>(counted_);
    return means;
  }

 private:
  Scalars sums_;
  std::int64_t steps_ = 0, counted_ = 0;
};

}  // namespace headway
