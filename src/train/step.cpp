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

TrainStep::TrainStep(const Task& task, const Weights& weights, Optimizer& optimizer, Form form, std::int64_t parts,
                     GradientBuckets* buckets)
    : task_(task),
      optimizer_(optimizer),
      weights_(weights),
      form_(form),
      parts_left_(parts),
      buckets_(buckets),
      share_(1 / static_cast<double>(parts * (buckets != nullptr ? buckets->replicas().size() : 1))) {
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
  const auto backward = [&] {
    return torch::autograd::grad({losses.at("model_loss") * (task_.loss_scales().total_weight * share_)},
                                 optimizer_.trained());
  };
  const bool is_first = gradients_.empty();
  if (--parts_left_ == 0 && buckets_ != nullptr) {
    gradients_ = buckets_->start(backward, gradients_);
  } else if (is_first) {
    gradients_ = backward();
  } else {
    const std::vector<Tensor> gradients = backward();
    for (std::size_t i = 0; i < gradients.size(); ++i) gradients_[i].add_(gradients[i]);
  }
  for (const auto& [name, loss] : losses) {
    scalars_[name] = is_first ? loss.detach() * share_ : scalars_[name] + loss.detach() * share_;
  }
}

// It is the statistics' changes that are averaged, so that those which stand still keep every bit.
Tensor TrainStep::average_over_ranks(const Tensor& votes) {
  const Replicas& replicas = buckets_->replicas();
  const Tensor none = weights_[0].new_zeros({0});
  std::vector<Tensor> scalars;
  for (const auto& entry : scalars_) scalars.push_back(entry.second.to(none.scalar_type()));
  const Tensor changes = state_.empty() ? none : (at::cat(state_) - state_before_) / replicas.size();
  const Tensor row = at::cat({at::stack(scalars), changes, votes.defined() ? votes.to(none.options()) : none});
  const Replicas::Wait wait = replicas.start_sum(row);
  buckets_->wait();
  wait();

  std::int64_t at = 0;
  for (auto& entry : scalars_) entry.second = row[at++];
  if (!state_.empty()) row.narrow(0, at, changes.numel()).add_(state_before_);
  for (const Tensor& vector : state_) {
    vector.copy_(row.narrow(0, at, vector.numel()));
    at += vector.numel();
  }
  return row.slice(0, at);
}

StepResult TrainStep::finish(std::int64_t step, double rate, const Tensor& votes) {
  const Tensor counted = buckets_ != nullptr ? average_over_ranks(votes) : Tensor();
  const auto [total_weight, l2_weight_decay] = task_.loss_scales();
  const Tensor squares = kernel_squares(task_.layout(), weights_);
  // The L2 term's gradient is known, so the optimiser adds it without autograd.
  scalars_["regularization_loss"] = squares * (l2_weight_decay / 2);
  scalars_["total_loss"] = (scalars_.at("model_loss") + scalars_.at("regularization_loss")) * total_weight;

  // A gradient whose square overflows would ruin Adam's state too.
  Tensor all = scalars_.at("total_loss") + sum_of_squares(gradients_);
  if (!state_.empty()) all = all + at::cat(state_).sum();
  const Tensor is_finite = votes.defined() ? all.isfinite() & (counted[0] == 0) : all.isfinite();
  const Gate gate(is_finite, form_);
  if (!gate.is_known_open()) keep_or_undo(state_, state_before_, gate);
  optimizer_.update(std::exchange(gradients_, {}),
                    {.step = step, .rate = rate, .weight_decay = total_weight * l2_weight_decay}, gate);
  return {.scalars = scalars_, .kernel_squares = squares, .is_finite = is_finite, .gate = gate, .votes = counted};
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
