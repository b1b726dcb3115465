#include "train/step.h"

#include <torch/csrc/autograd/autograd.h>

namespace headway {
namespace {

void keep_or_undo(const std::vector<Tensor>& vectors, const Tensor& row_before, const Gate& gate) {
  std::int64_t at = 0;
  for (const Tensor& vector : vectors) {
    gate.keep_or_undo(vector, row_before.narrow(0, at, vector.numel()));
    at += vector.numel();
  }
}

}  // namespace

TrainStep::TrainStep(const Task& task, const Weights& weights, Optimizer& optimizer, Form form, std::int64_t parts)
    : task_(task), optimizer_(optimizer), weights_(weights), form_(form), share_(1 / static_cast<double>(parts)) {
  for (WeightId id = 0; id < weights.size(); ++id) {
    if (task.layout().specs()[id].role == WeightSpec::Role::kState) state_.push_back(weights[id].view(-1));
  }
  if (!state_.empty()) state_before_ = at::cat(state_);
}

TrainStep::~TrainStep() {
  if (!gradients_.empty()) keep_or_undo(state_, state_before_, Gate(at::zeros({}, at::kBool), Form::kTuned));
}

void TrainStep::add(NamedTensors part, std::int64_t step) {
  part[kStepField] = weights_[0].new_full({}, step, at::kLong);
  const NamedTensors losses = task_.losses(weights_, part);
  const std::vector<Tensor> gradients = torch::autograd::grad(
      {losses.at("model_loss") * (task_.loss_scales().total_weight * share_)}, optimizer_.trained());
  const bool is_first = gradients_.empty();
  if (is_first) gradients_ = gradients;
  for (std::size_t i = 0; !is_first && i < gradients.size(); ++i) gradients_[i].add_(gradients[i]);
  for (const auto& [name, loss] : losses) {
    scalars_[name] = is_first ? loss.detach() * share_ : scalars_[name] + loss.detach() * share_;
  }
}

StepResult TrainStep::finish(std::int64_t step, double rate) {
  const auto [total_weight, l2_weight_decay] = task_.loss_scales();
  const Tensor squares = kernel_squares(task_.layout(), weights_);
  // The L2 term's gradient is known, so the optimiser adds it without autograd.
  scalars_["regularization_loss"] = squares * (l2_weight_decay / 2);
  scalars_["total_loss"] = (scalars_.at("model_loss") + scalars_.at("regularization_loss")) * total_weight;

  // A gradient whose square overflows would ruin Adam's state too.
  Tensor all = scalars_.at("total_loss") + sum_of_squares(gradients_);
  if (!state_.empty()) all = all + at::cat(state_).sum();
  const Tensor is_finite = all.isfinite();
  const Gate gate(is_finite, form_);
  if (!gate.is_known_open()) keep_or_undo(state_, state_before_, gate);
  optimizer_.update(std::exchange(gradients_, {}),
                    {.step = step, .rate = rate, .weight_decay = total_weight * l2_weight_decay}, gate);
  return {.scalars = scalars_, .kernel_squares = squares, .is_finite = is_finite, .gate = gate};
}

void LossMeter::add(const StepResult& step) {
  for (const auto& [name, value] : step.scalars) {
    const Tensor kept = at::where(step.is_finite, value, 0);
    sums_[name] = steps_ == 0 ? kept : sums_[name] + kept;
  }
  counted_ = steps_++ == 0 ? step.is_finite.to(at::kInt) : counted_ + step.is_finite;
}

Scalars LossMeter::means() const {
  const double count = steps_ == 0 ? 0 : counted_.item<double>();
  Scalars means;
  if (count == 0) return means;
  for (const auto& [name, sum] : sums_) means[name] = sum.item<double>() / count;
  return means;
}

}  // namespace headway
