#include "train/weight_average.h"

#include <ATen/core/grad_mode.h>

namespace headway {

WeightAverage::WeightAverage(const AverageConfig& config, const Layout& layout, const Weights& weights,
                             std::int64_t step)
    : config_(config), layout_(layout), weights_(weights), averaged_(weights) {
  for (WeightId id = 0; id < weights.size(); ++id) {
    if (config.trained_only && !layout.specs()[id].is_trained()) continue;
    ids_.push_back(id);
    averaged_[id] = weights[id].detach().clone();
    if (step == 0 && !config.starts_at_weights) averaged_[id].zero_();
  }
}

void WeightAverage::update(std::int64_t steps_done, const Gate& gate) {
  const at::NoGradGuard no_grad;
  const auto since_start = static_cast<double>(steps_done - config_.start_step);
  double decay =
      config_.dynamic_decay ? std::min(config_.decay, (1 + since_start) / (10 + since_start)) : config_.decay;
  if (since_start < 0) decay = 0;
  for (const WeightId id : ids_) gate.pass({averaged_[id]}, [&] { averaged_[id].lerp_(weights_[id], 1 - decay); });
}

NamedTensors WeightAverage::averages() const {
  NamedTensors named;
  for (const WeightId id : ids_) named[layout_.specs()[id].name] = averaged_[id];
  return named;
}

}  // namespace headway
