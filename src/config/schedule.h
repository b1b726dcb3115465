#pragma once

#include <cstdint>
#include <functional>

#include "config/section.h"

namespace headway {

// The learning rate of the update that starts at a step (the first is 0), in float32 as TensorFlow computes it.
using Schedule = std::function<float(std::int64_t step)>;

// The step from which the rate stays 0 up to `total`, or else `total`.
std::int64_t first_idle_step(const Schedule& schedule, std::int64_t total);

// From the `learning_rate` and `warmup` nodes of trainer.optimizer_config.
Schedule read_schedule(const Section& optimizer_config);

}  // namespace headway
