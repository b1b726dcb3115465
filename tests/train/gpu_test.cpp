// `make gpu-test`. The kernels also run in every `make test`, on the CPU, one thread after another.

#include <ATen/Context.h>

#include "base/process.h"
#include "ops/blend_rows.h"
#include "ops/boxes.h"
#include "ops/fused_update.h"
#include "ops/nms.h"
#include "train/small_models.h"

namespace headway {
namespace {

// Throws without a usable GPU.
const Backend& gpu() {
  static const Backend backend =
      start_backend({.device = "cuda", .precision = "bfloat16", .gpu_kernels = true, .gpu_graph = true});
  at::globalContext().setAllowTF32CuDNN(false);
  return backend;
}

// The parameter says whether it is on the GPU.
class OnDevice : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && environment_variable("HEADWAY_TEST_GPU").empty()) GTEST_SKIP() << "for `make gpu-test`";
  }
  static Tensor there(const Tensor& tensor) { return GetParam() ? tensor.to(gpu().device) : tensor; }
};
using Kernels = OnDevice;
using Models = OnDevice;
INSTANTIATE_TEST_SUITE_P(Cpu, Kernels, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Gpu, Kernels, testing::Values(true));
INSTANTIATE_TEST_SUITE_P(Gpu, Models, testing::Values(true));

TEST_P(Kernels, BlendRowsAsThePortableFormDoes) {
  const Tensor index = uniform({333, 4}, 0, 41).to(at::kLong), weights = uniform({333, 4}, 0, 1, 2);
  const Tensor incoming = uniform({333, 19}, -1, 1, 3);
  for (const auto& [type, tolerance] : {std::pair{at::kFloat, 1e-5}, {at::kBFloat16, 1e-2}, {at::kHalf, 2e-3}}) {
    const Tensor rows = uniform({41, 19}, -1, 1).to(type).requires_grad_();
    const Tensor expected = blend_rows(rows, index, weights, Form::kPortable);
    const Tensor found = blend_rows(there(rows), there(index), there(weights), Form::kCuda).cpu();
    const auto gradient = [&](const Tensor& output) {
      return torch::autograd::grad({(output * incoming).sum()}, {rows})[0];
    };
    EXPECT_LT(relative_error(found, expected), tolerance);
    EXPECT_LT(relative_error(gradient(found), gradient(expected)), tolerance);
  }
}

TEST_P(Kernels, SuppressAsTheCpuDoes) {
  for (const std::int64_t count : {1, 63, 64, 65, 700}) {
    const Tensor boxes = random_boxes({3, count}, 60, 50), valid = uniform({3, count}, 0, 1) > 0.1;
    for (const std::int64_t most : {20, 1000}) {
      const Tensor keep = non_max_suppression(there(boxes), there(valid), 0.4, most, Form::kCuda).keep.cpu();
      EXPECT_TRUE(keep.equal(non_max_suppression(boxes, valid, 0.4, most, Form::kTuned).keep)) << count;
    }
  }
}

TEST_P(Kernels, MatchAsThePortableFormDoes) {
  const Tensor candidates = random_boxes({3, 301}, 100, 40), objects = random_boxes({3, 7}, 80, 60);
  candidates.slice(1, 290).fill_(-1);
  objects.select(1, 5).copy_(objects.select(1, 2));  // A tie.
  const Tensor real = uniform({3, 7}, 0, 1) > 0.2;
  real[2].fill_(false);
  const Matches expected = match_boxes(candidates, objects, real, Form::kPortable);
  const Matches found = match_boxes(there(candidates), there(objects), there(real), Form::kCuda);
  EXPECT_LT(relative_error(found.overlap.cpu(), expected.overlap), 1e-6);
  EXPECT_TRUE(found.object.cpu().equal(expected.object));
}

TEST_P(Kernels, UpdateMoreWeightsThanOneLaunchHoldsAsThePortableFormDoes) {
  using Kind = OptimizerConfig::Kind;
  for (const OptimizerConfig& config : {OptimizerConfig{.nesterov = true},
                                        {.kind = Kind::kAdam, .weight_decay_rate = 0.1},
                                        {.kind = Kind::kRmsProp, .centered = true}}) {
    const auto updated = [&](Form form, const auto& place) {
      Layout layout;
      Weights weights;
      std::vector<Tensor> gradients;
      for (std::int64_t i = 1; i <= 100; ++i) {
        layout.add(
            {.name = std::to_string(i), .role = i % 2 == 0 ? WeightSpec::Role::kKernel : WeightSpec::Role::kParameter});
        weights.push_back(place(uniform({i, 2, 3, 1}, -1, 1, i).contiguous(at::MemoryFormat::ChannelsLast)));
        gradients.push_back(place(uniform({i, 2, 3, 1}, 0.5, 1, i + 100)));
      }
      Optimizer optimizer(config, layout, weights);
      for (const bool is_open : {false, true}) {
        std::vector<Tensor> copies(gradients.size());
        std::ranges::transform(gradients, copies.begin(), [](const Tensor& gradient) { return gradient.clone(); });
        optimizer.update(copies, {.rates = place(optimizer.rates(0, 0.01)),
                                  .weight_decay = 0.1,
                                  .gate = {place(at::zeros({}) == (is_open ? 0 : 1)), form},
                                  .form = form});
      }
      return at::cat(weights).cpu();
    };
    EXPECT_LT(relative_error(updated(Form::kCuda, there), updated(Form::kPortable, std::identity())), 1e-5);
  }
}

// The graph is recorded at the fourth step.
TEST_P(Models, HaveTheCpusLossesWithAndWithoutKernelsAndGraph) {
  for (const ConfigTree& tree : every_model()) {
    const std::vector<double> expected = SmallRun(tree, {}).losses(6);
    for (const at::ScalarType type : {at::kFloat, gpu().dtype, at::kHalf}) {
      for (const int switches : {0, 1, 2, 3}) {
        Backend backend = gpu();
        backend.dtype = type;
        backend.sends_bytes = type != at::kFloat;
        if (switches % 2 == 0) backend.form = Form::kPortable;
        if (switches / 2 == 0) backend.record = nullptr;
        EXPECT_THAT(SmallRun(tree, backend).losses(6),
                    testing::Pointwise(is_within_share(type == at::kFloat ? 0.01 : 0.1), expected))
            << tree.experiment() << " in " << type << ", kernels " << switches % 2 << ", graph " << switches / 2;
      }
    }
  }
}

}  // namespace
}  // namespace headway
