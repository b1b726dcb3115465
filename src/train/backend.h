#pragma once

#include "config/run_config.h"
#include "input/batch.h"
#include "models/weights.h"

namespace headway {

// Where, and in what precision, a run computes.
struct Backend {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;
  Form form = Form::kTuned;
  std::int64_t memory_bytes = 0;  // Of the device.
  const Replicas* replicas = &no_replicas();

  [[nodiscard]] Pass pass(const Weights& weights, bool training) const {
    return {.weights = weights, .training = training, .form = form, .dtype = dtype, .replicas = *replicas};
  }
  // On the CPU the tensors share the batch's memory, and keep it alive.
  [[nodiscard]] NamedTensors upload(const Batch& batch) const;
};

// Sets the process up for the device, and says what it chose. Call it once, before any other tensor code.
Backend start_backend(const RuntimeConfig& config, const Replicas& replicas = no_replicas());

}  // namespace headway
