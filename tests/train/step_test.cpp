#include "train/step.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/library.h>

#include "convert/synthetic.h"
#include "input/pipeline.h"
#include "ops/tensor_helpers.h"

namespace headway {
namespace {

// One step of a model, from its first weights, on two generated records. With `parts`, each part is those two.
struct Step {
  explicit Step(const Backend& backend, const std::string& overrides = "", int parts = 1)
      : Step(backend, config_with("maskrcnn_shapes", overrides), parts) {}
  Step(const Backend& backend, const ConfigTree& tree, int parts = 1) {
    const auto task = make_task(tree, {}, backend);
    MemoryFiles files;
    convert_synthetic(files, {.experiment = tree.experiment(), .count = 2}, {.prefix = "x"});
    const ShardSet shards(files, {.patterns = {"x*"}}, no_pulse);
    const auto batch = Pipeline(shards, task->train_parser(), {.end = 2, .batch_size = 2}).next(no_pulse);
    const Weights weights = starting_weights(task->layout(), {}, {}, 0, backend.device);
    if (backend.device.is_cpu()) task->calibrate(weights, shards, no_pulse);
    Optimizer optimizer({.clip = {.global_norm = 1e9}}, task->layout(), weights);
    TrainStep step(*task, weights, optimizer, backend.form, parts);
    for (int part = 0; batch && part < parts; ++part) step.add(backend.upload(*batch));
    scalars = step.finish(0, 1).scalars;
    moved = name_weights(task->layout(), weights);
    gradients = optimizer.slots();  // At a rate of 1, the first velocity is minus the gradient.
  }

  NamedTensors scalars, gradients, moved;
};

std::vector<ConfigTree> other_models() {
  return {config_with("ssd_mobilenet_v2_coco", "task.model.input_size=[160,150,3],task.model.num_classes=4"),
          config_with("ssd_mobilenet_v2_fpnlite_coco", "task.model.input_size=[128,160,3],task.model.num_classes=4"),
          config_with("image_regression", "task.model.input_size=[70,66],task.losses.kind=huber"),
          config_with("audio_denoising", "task.model.sample_rate=8000,task.train_data.segment_samples=3000")};
}

// Tensors on the meta device have a shape and no data. Operations that lack a kernel for it get their shapes from a
// run on zeros, unless PyTorch marks them as depending on the data.
void shapes_from_zeros(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  TORCH_CHECK(!op.hasTag(at::Tag::data_dependent_output) && !op.hasTag(at::Tag::dynamic_output_shape),
              op.operator_name().name, " reads from the device");
  const auto move_last = [&](std::size_t count, at::Device device) {
    for (auto value = stack->end() - static_cast<std::ptrdiff_t>(count); value != stack->end(); ++value) {
      if (value->isTensor() && value->toTensor().defined()) {
        *value = at::zeros(value->toTensor().sizes(), value->toTensor().options().device(device));
      }
    }
  };
  const c10::impl::ExcludeDispatchKeyGuard no_autograd(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  const c10::IValue last_argument = stack->back();
  move_last(arguments.size(), at::kCPU);
  op.callBoxed(stack);
  move_last(op.schema().returns().size(), at::kMeta);
  if (arguments.back().is_out()) last_argument.toTensor().resize_(stack->back().toTensor().sizes());
}

TEST(TrainStep, InItsPortableFormReadsNothingBack) {
  using Key = c10::DispatchKey;
  torch::Library library(torch::Library::IMPL, "aten", Key::Meta, __FILE__, __LINE__);
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto op = c10::Dispatcher::singleton().findOp(name);
    if (!op || !name.name.starts_with("aten::") || op->hasKernelForDispatchKey(Key::Meta)) continue;
    const bool is_convolution = name.name == "aten::convolution" || name.name == "aten::convolution_backward";
    if (!is_convolution && !op->hasKernelForDispatchKey(Key::CPU)) continue;
    library.impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunction<&shapes_from_zeros>());
  }
  const Step step({.device = at::kMeta, .form = Form::kPortable}, "task.model.max_level=7");
  const Tensor& loss = step.scalars.at("total_loss");
  EXPECT_TRUE(loss.is_meta());
  EXPECT_TRUE(step.gradients.at("backbone.conv1.weight/momentum").is_meta());
  for (const ConfigTree& tree : other_models()) {
    EXPECT_TRUE(Step({.device = at::kMeta, .form = Form::kPortable}, tree).scalars.at("total_loss").is_meta());
  }
  // The ways of reading back all fail on this device.
  EXPECT_ANY_THROW(loss.item<float>());
  EXPECT_ANY_THROW(loss.cpu());
  EXPECT_ANY_THROW(loss.nonzero());
}

TEST(TrainStep, IsTheSameInBothForms) {
  const Step tuned({.form = Form::kTuned});
  const Step portable({.form = Form::kPortable});
  for (const auto& [name, value] : tuned.scalars)
    EXPECT_LT(relative_error(value, portable.scalars.at(name)), 1e-4) << name;
  for (const auto& [name, gradient] : tuned.gradients) {
    // A bias in front of a batch norm has no gradient but rounding noise.
    if (gradient.dim() > 1) {
      EXPECT_LT(((gradient - portable.gradients.at(name)).norm() / gradient.norm()).item<double>(), 0.02) << name;
    }
  }
}

TEST(TrainStep, InBfloat16StaysNearFloat32AndKeepsLossesAndGradientsWide) {
  const Step wide({});
  const Step narrow({.dtype = at::kBFloat16});
  EXPECT_LT(relative_error(narrow.scalars.at("total_loss"), wide.scalars.at("total_loss")), 0.05);
  for (const auto& [name, value] : narrow.scalars) EXPECT_EQ(value.scalar_type(), at::kFloat) << name;
  for (const auto& [name, gradient] : narrow.gradients) EXPECT_TRUE(gradient.isfinite().all().item<bool>()) << name;
}

TEST(TrainStep, OfTheOtherModelsIsTheSameInEachFormAndNearInBfloat16) {
  for (const ConfigTree& tree : other_models()) {
    const Tensor loss = Step({}, tree).scalars.at("total_loss");
    EXPECT_LT(relative_error(Step({.form = Form::kPortable}, tree).scalars.at("total_loss"), loss), 1e-4);
    EXPECT_LT(relative_error(Step({.dtype = at::kBFloat16}, tree).scalars.at("total_loss"), loss), 0.05);
  }
}

TEST(TrainStep, InPartsGivesTheLossesGradientsAndStatisticsOfTheWhole) {
  const Step whole({});
  const Step parts({}, "trainer.gradient_accumulation_steps=4", 4);
  for (const auto& [name, value] : whole.scalars)
    EXPECT_LT(relative_error(parts.scalars.at(name), value), 1e-6) << name;
  for (const auto& [name, value] : whole.moved) EXPECT_TRUE(parts.moved.at(name).allclose(value, 1e-5, 1e-6)) << name;
}

TEST(TrainStep, FreezesByKerasNamesButStillMovesTheStatistics) {
  const Step step(
      {}, R"(task.model.style=older,task.frozen_variables='(resnet\d+)\/(conv2d(|_[1-5])|batch_normalization)\/')");
  EXPECT_FALSE(step.gradients.contains("backbone.layer1.1.conv2.weight/momentum"));
  EXPECT_TRUE(step.gradients.contains("backbone.layer2.0.downsample.0.weight/momentum"));
  EXPECT_FALSE(step.gradients.contains("backbone.bn1.weight/momentum"));
  EXPECT_TRUE(step.moved.at("backbone.bn1.running_mean").any().item<bool>());
  EXPECT_THAT(error_of([] { return Step({}, "task.frozen_variables=backbone"); }), HasSubstr("like conv2d/kernel:0"));
  EXPECT_THAT(error_of([] { return Step({}, "task.frozen_variables=.*"); }), HasSubstr("every weight is frozen"));
}

TEST(TrainStep, LeavesFrozenBatchNormsOutOfTheOptimizer) {
  const Step step({}, "task.model.backbone.resnet.bn_trainable=false");
  EXPECT_FALSE(step.gradients.contains("backbone.bn1.weight/momentum"));
  EXPECT_TRUE(step.gradients.contains("decoder.norm.3.weight/momentum"));
}

}  // namespace
}  // namespace headway
