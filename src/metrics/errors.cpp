#include "metrics/errors.h"

#include <algorithm>
#include <cmath>

namespace headway {

void RegressionErrors::add(std::span<const float> predicted, std::span<const float> truth) {
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double error = double{predicted[i]} - truth[i];
    absolute_ += std::abs(error);
    squared_ += error * error;
  }
  count_ += std::ssize(truth);
}

std::optional<double> si_sdr(std::span<const float> estimate, std::span<const float> reference) {
  constexpr double kLimit = 80;
  double shared = 0;
  double reference_energy = 0;
  double estimate_energy = 0;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    shared += double{estimate[i]} * reference[i];
    reference_energy += double{reference[i]} * reference[i];
    estimate_energy += double{estimate[i]} * estimate[i];
  }
  if (reference_energy == 0) return std::nullopt;
  if (estimate_energy == 0) return -kLimit;
  const double signal = shared * shared / reference_energy;
  return std::clamp(10 * std::log10(signal / std::max(estimate_energy - signal, 0.0)), -kLimit, kLimit);
}

}  // namespace headway
