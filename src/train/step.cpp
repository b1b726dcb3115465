#include "train/step.h"

#include <torch/csrc/autograd/autograd.h>

namespace headway {

TrainStep::TrainStep(const Task& task, const Weights& weights, Optimizer& optimizer, std::int64_t parts)
    : task_(task), weights_(weights), optimizer_(optimizer), share_(1 / static_cast<double>(parts)) {
  for (WeightId id = 0; parts > 1 && id < weights.size(); ++id) {
    if (task.layout().specs()[id].role == WeightSpec::Role::kState) state_before_[id] = weights[id].clone();
  }
}

TrainStep::~TrainStep() {
  if (gradients_.empty()) return;
  for (const auto& [id, before] : state_before_) weights_[id].copy_(before);
}

void TrainStep::add(const NamedTensors& part) {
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

NamedTensors TrainStep::finish(std::int64_t step, double rate) {
  const auto [total_weight, l2_weight_decay] = task_.loss_scales();
  // The L2 term's gradient is known, so the optimiser adds it without autograd.
  scalars_["regularization_loss"] = optimizer_.kernel_squares() * (l2_weight_decay / 2);
  scalars_["total_loss"] = (scalars_.at("model_loss") + scalars_.at("regularization_loss")) * total_weight;
  optimizer_.update(std::exchange(gradients_, {}),
                    {.step = step, .rate = rate, .weight_decay = total_weight * l2_weight_decay});
  return scalars_;
}

void LossMeter::add(const NamedTensors& scalars) {
  for (const auto& [name, value] : scalars) sums_[name] = steps_ == 0 ? value : sums_[name] + value;
  ++steps_;
}

Scalars LossMeter::means() const {
  Scalars means;
  for (const auto& [name, sum] : sums_) means[name] = sum.item<double>() / static_cast<double>(steps_);
  return means;
}

}  // namespace headway
