#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>
#include <hwy/targets.h>
#include <torch/csrc/autograd/autograd.h>

#include "ops/tensor.h"
#include "support/helpers.h"

namespace headway {

inline Tensor uniform(at::IntArrayRef shape, double low, double high, std::uint64_t seed = 1) {
  return at::zeros(shape).uniform_(low, high, at::detail::createCPUGenerator(seed));
}

inline Tensor float_tensor(const std::vector<float>& values, at::IntArrayRef shape = {-1}) {
  return at::tensor(values).view(shape);
}

inline std::vector<double> values_of(const Tensor& tensor) {
  const Tensor flat = tensor.detach().to(at::kDouble).flatten().contiguous();
  return {flat.const_data_ptr<double>(), flat.const_data_ptr<double>() + flat.numel()};
}

// The largest difference, as a share of the largest expected value.
inline double relative_error(const Tensor& actual, const Tensor& expected) {
  EXPECT_EQ(actual.sizes(), expected.sizes());
  return ((actual - expected).abs().max() / expected.abs().max().clamp_min(1e-30)).item<double>();
}

// The gradients of a fixed random weighting of `output`, and then `output` itself.
inline std::vector<Tensor> with_gradients(const Tensor& output, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> results = torch::autograd::grad({(output * uniform(output.sizes(), -1, 1, 99)).sum()}, inputs);
  results.push_back(output);
  return results;
}

// Runs `tuned` on each instruction set that this processor has. Unless it calls ATen's convolutions, the thread count
// must not change a bit.
template <typename Run>
void expect_tuned_equals(const std::vector<Tensor>& expected, double tolerance, const Run& tuned,
                         bool is_all_ours = true) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    at::set_num_threads(3);
    const std::vector<Tensor> shared = tuned();
    at::set_num_threads(1);
    const std::vector<Tensor> alone = tuned();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_LT(relative_error(alone.at(i), expected[i]), tolerance) << hwy::TargetName(target) << ", result " << i;
      EXPECT_TRUE(!is_all_ours || shared.at(i).equal(alone.at(i))) << hwy::TargetName(target) << ", result " << i;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

// [..., 4], with corners below `extent` and sides up to `largest`.
inline Tensor random_boxes(std::vector<std::int64_t> shape, double extent, double largest) {
  shape.push_back(2);
  const Tensor corners = uniform(shape, 0, extent, 2);
  return at::cat({corners, corners + uniform(shape, 1, largest, 3)}, -1);
}

}  // namespace headway
