#include "config/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"

namespace headway {
namespace {

float real(const Section& section, const std::string& key, double low = 0) {
  return static_cast<float>(section.number(key, low));
}

Schedule stepwise(const Section& section) {
  const std::vector<double> boundaries = section.numbers("boundaries", 0);
  const std::vector<double> values = section.numbers("values", 0);
  if (!std::ranges::is_sorted(boundaries)) section.refuse("boundaries", "in rising order");
  if (values.size() != boundaries.size() + 1) {
    section.refuse("values", concat("a list of ", boundaries.size() + 1, " rates, one more than the boundaries"));
  }
  return [=](std::int64_t step) {
    return static_cast<float>(
        values[std::ranges::lower_bound(boundaries, static_cast<double>(step)) - boundaries.begin()]);
  };
}

Schedule decay(const std::string& type, const Section& section) {
  const float initial = real(section, "initial_learning_rate");
  const float steps = real(section, "decay_steps", 1);
  if (type == "cosine") {
    return [=, floor = real(section, "alpha")](std::int64_t step) {
      const float done = std::min(static_cast<float>(step), steps) / steps;
      return initial * ((1 - floor) * 0.5F * (1 + std::cos(std::numbers::pi_v<float> * done)) + floor);
    };
  }
  if (type == "exponential") {
    const bool staircase = !section.is_null("staircase") && section.flag("staircase");
    return [=, rate = real(section, "decay_rate")](std::int64_t step) {
      const float periods = static_cast<float>(step) / steps;
      return initial * std::pow(rate, staircase ? std::floor(periods) : periods);
    };
  }
  return [=, end = real(section, "end_learning_rate"), power = real(section, "power"),
          cycle = section.flag("cycle")](std::int64_t step) {
    const auto at = static_cast<float>(step);
    const float span = cycle ? steps * std::max(1.0F, std::ceil(at / steps)) : steps;
    return (initial - end) * std::pow(1 - std::min(at, span) / span, power) + end;
  };
}

Schedule main_schedule(const Section& node) {
  const std::string type = node.choice("type", {"stepwise", "cosine", "exponential", "polynomial", "constant"});
  const Section section = node / type;
  if (type == "constant") return [rate = real(section, "learning_rate")](std::int64_t) { return rate; };
  return [schedule = type == "stepwise" ? stepwise(section) : decay(type, section),
          offset = section.integer("offset", 0)](std::int64_t step) { return schedule(step - offset); };
}

}  // namespace

std::int64_t first_idle_step(const Schedule& schedule, std::int64_t total) {
  std::int64_t idle = total;
  if (total == 0 || schedule(total - 1) != 0) return total;
  for (std::int64_t stride = total / 100'000 + 1; stride > 0; stride /= 2) {
    while (idle >= stride && schedule(idle - stride) == 0) idle -= stride;
  }
  return idle;
}

Schedule read_schedule(const Section& optimizer_config) {
  Schedule after = main_schedule(optimizer_config / "learning_rate");
  const Section warmup = optimizer_config / "warmup";
  if (warmup.is_null("type")) return after;
  const std::string type = warmup.choice("type", {"linear", "polynomial"});
  const std::int64_t steps = (warmup / type).integer("warmup_steps", 0);
  const bool linear = type == "linear";
  const float start = linear ? real(warmup / type, "warmup_learning_rate") : 0;
  const float power = linear ? 1 : real(warmup / type, "power");
  return [=, end = after(steps)](std::int64_t step) {
    if (step >= steps) return after(step);
    const auto counted = static_cast<float>(linear ? step : std::max<std::int64_t>(step, 1));
    return start + std::pow(counted / static_cast<float>(steps), power) * (end - start);
  };
}

}  // namespace headway
