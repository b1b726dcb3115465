#include "train/optimizer.h"

#include <optimizer_cases.h>

#include <nlohmann/json.hpp>

#include "config/run_config.h"
#include "ops/tensor_helpers.h"
#include "support/helpers.h"
#include "train/weight_average.h"

namespace headway {
namespace {

// tests/reference/optimizers.json has what Model Garden makes of the same weights and gradients.
TEST(Optimizer, EndsWhereModelGardensDoesWithEverySetting) {
  const auto reference = nlohmann::json::parse(std::string(kOptimizerCases));
  ASSERT_GT(reference.at("cases").size(), 10);
  for (const auto& expected : reference.at("cases")) {
    const nlohmann::json settings{{"trainer", {{"optimizer_config", expected.at("config")}}}};
    const RunConfig config = read_run_config(config_with("maskrcnn_resnetfpn_coco", settings.dump()));
    Layout layout;
    Weights weights;
    for (const auto& [name, values] : reference.at("weights").items()) {
      layout.add({.name = name, .role = WeightSpec::Role::kParameter, .keras_name = name});
      weights.push_back(floats(values).clone());
    }
    Optimizer optimizer(config.optimizer, layout, weights);
    WeightAverage average(config.average.value_or(AverageConfig()), layout, weights, 0);
    std::int64_t step = 0;
    for (const auto& by_weight : reference.at("gradients")) {
      std::vector<Tensor> gradients;
      for (const auto& values : by_weight) gradients.push_back(floats(values).clone());
      optimizer.update(gradients, {.step = step, .rate = config.schedule(step), .weight_decay = 0});
      average.update(++step);
    }
    EXPECT_THAT(values_of(at::cat(config.average ? average.weights() : weights)),
                testing::Pointwise(testing::DoubleNear(1e-6), expected.at("weights").get<std::vector<double>>()))
        << settings.dump();
  }
}

TEST(Optimizer, AddsTheL2TermsGradientOnlyToKernels) {
  Layout layout;
  layout.add({.name = "kernel", .role = WeightSpec::Role::kKernel});
  layout.add({.name = "bias", .role = WeightSpec::Role::kParameter});
  const Weights weights{floats({1}).clone(), floats({1}).clone()};
  Optimizer({}, layout, weights).update({floats({2}), floats({2})}, {.step = 0, .rate = 0.125, .weight_decay = 0.5});
  EXPECT_THAT(values_of(at::cat(weights)), ElementsAre(0.6875, 0.75));
}

}  // namespace
}  // namespace headway
