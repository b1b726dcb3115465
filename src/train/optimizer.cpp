#include "train/optimizer.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace headway {
namespace {

using Kind = OptimizerConfig::Kind;

Tensor squared_length(const Tensor& values) {
  const Tensor flat = (values.dim() == 4 ? values.permute({0, 2, 3, 1}) : values).flatten();  // Usually a view.
  return flat.dot(flat);
}

void clip_by_global_norm(std::vector<Tensor>& gradients, std::optional<double> limit) {
  if (!limit) return;
  const Tensor factor = (*limit / sum_of_squares(gradients).sqrt()).clamp_max(1);
  for (Tensor& gradient : gradients) gradient = gradient * factor;
}

void clip(std::vector<Tensor>& gradients, const ClipConfig& config) {
  clip_by_global_norm(gradients, config.first_global_norm);
  for (Tensor& gradient : gradients) {
    if (config.value) gradient = gradient.clamp(-*config.value, *config.value);
    if (config.norm) gradient = gradient * (*config.norm / squared_length(gradient).sqrt()).clamp_max(1);
  }
  clip_by_global_norm(gradients, config.global_norm);
}

std::vector<std::string> slot_names(const OptimizerConfig& config) {
  if (config.kind == Kind::kAdam) return {"m", "v"};
  if (config.kind != Kind::kRmsProp) return {"momentum"};
  std::vector<std::string> names{"rms"};
  if (config.momentum > 0) names.emplace_back("momentum");
  if (config.centered) names.emplace_back("mg");
  return names;
}

void warn_of_idle_patterns(const OptimizerConfig& config, const Layout& layout) {
  std::set<std::string> patterns;
  for (const auto& list : {config.decayed.include, config.decayed.exclude, config.adapted.exclude})
    patterns.insert(list.begin(), list.end());
  for (const std::string& pattern : patterns) {
    const WeightFilter without{.exclude = {pattern}};
    if (!std::ranges::all_of(layout.specs(), [&](const WeightSpec& spec) { return without.picks(spec.keras_name); }))
      continue;
    log_warning(concat("the optimiser's pattern '", pattern, "' matches no weight; their names are like ",
                       layout.specs()[0].keras_name));
  }
}

}  // namespace

Tensor sum_of_squares(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> sums;
  sums.reserve(tensors.size());
  for (const Tensor& values : tensors) sums.push_back(squared_length(values));
  return at::stack(sums).sum();
}

Optimizer::Optimizer(const OptimizerConfig& config, const Layout& layout, const Weights& weights) : config_(config) {
  warn_of_idle_patterns(config, layout);
  for (WeightId id = 0; id < weights.size(); ++id) {
    const WeightSpec& spec = layout.specs()[id];
    if (!spec.is_trained()) continue;
    Entry& entry =
        entries_.emplace_back(Entry{.name = spec.name,
                                    .l2_share = spec.role == WeightSpec::Role::kKernel ? spec.l2_share : 0,
                                    .is_decayed = config.weight_decay_rate > 0 && config.decayed.picks(spec.keras_name),
                                    .is_adapted = config.adapted.picks(spec.keras_name),
                                    .weight = weights[id]});
    for (const std::string& slot : slot_names(config)) entry.slots[slot] = at::zeros_like(weights[id]);
    if (config.kind == Kind::kRmsProp) entry.slots.at("rms").fill_(config.first_square);
    trained_.push_back(weights[id].requires_grad_());
  }
}

Tensor kernel_squares(const Layout& layout, const Weights& weights) {
  const at::NoGradGuard no_grad;
  std::map<double, std::vector<Tensor>> by_share;
  for (WeightId id = 0; id < weights.size(); ++id) {
    const WeightSpec& spec = layout.specs()[id];
    if (spec.role == WeightSpec::Role::kKernel) by_share[spec.l2_share].push_back(weights[id]);
  }
  Tensor sum = weights[0].new_zeros({});
  for (const auto& [share, kernels] : by_share) sum.add_(sum_of_squares(kernels), share);
  return sum;
}

void Optimizer::apply_sgd(const Entry& entry, const Tensor& gradient, double rate) const {
  const double inner = config_.rate_in_momentum ? -rate : 1, outer = config_.rate_in_momentum ? 1 : -rate;
  const Tensor& velocity = entry.slots.at("momentum").mul_(config_.momentum).add_(gradient, inner);
  entry.weight.add_(velocity, outer * (config_.nesterov ? config_.momentum : 1));
  if (config_.nesterov) entry.weight.add_(gradient, -rate);
}

void Optimizer::apply_adam(const Entry& entry, const Tensor& gradient, const Update& update) const {
  if (entry.is_decayed) entry.weight.add_(entry.weight, -update.rate * config_.weight_decay_rate);
  // In float32, as in Keras, where 1 - beta_2 keeps only a few digits.
  const auto count = static_cast<float>(update.step + 1);
  const auto beta_1 = static_cast<float>(config_.momentum);
  const auto beta_2 = static_cast<float>(config_.square_decay);
  const double rate = update.rate * std::sqrt(1 - std::pow(beta_2, count)) / (1 - std::pow(beta_1, count));
  const Tensor& mean = entry.slots.at("m").lerp_(gradient, 1 - beta_1);
  const Tensor& square = entry.slots.at("v").mul_(beta_2).addcmul_(gradient, gradient, 1 - beta_2);
  entry.weight.addcdiv_(mean, square.sqrt().add_(config_.epsilon), -rate);
}

// Keras puts epsilon inside the root only when there is momentum.
void Optimizer::apply_rmsprop(const Entry& entry, const Tensor& gradient, double rate) const {
  const double fresh = 1 - config_.square_decay;
  Tensor square = entry.slots.at("rms").mul_(config_.square_decay).addcmul_(gradient, gradient, fresh);
  if (config_.centered) square = square - entry.slots.at("mg").lerp_(gradient, fresh).square();
  if (config_.momentum > 0) {
    entry.weight.sub_(
        entry.slots.at("momentum").mul_(config_.momentum).addcdiv_(gradient, (square + config_.epsilon).sqrt_(), rate));
  } else {
    entry.weight.addcdiv_(gradient, square.sqrt().add_(config_.epsilon), -rate);
  }
}

void Optimizer::apply_lars(const Entry& entry, const Tensor& gradient, double rate) const {
  const auto scaled = [&](const Tensor& direction) {
    if (!entry.is_adapted) return direction * rate;
    const Tensor size = squared_length(entry.weight).sqrt();
    const Tensor length = squared_length(direction).sqrt();
    return direction * (at::where((size > 0) & (length > 0), size / length * config_.trust, 1) * rate);
  };
  Tensor push = entry.is_decayed ? gradient.add(entry.weight, config_.weight_decay_rate) : gradient;
  if (config_.classic_momentum) push = scaled(push);
  const Tensor& velocity = entry.slots.at("momentum").mul_(config_.momentum).add_(push);
  const Tensor change = config_.nesterov ? push.add(velocity, config_.momentum) : velocity;
  entry.weight.sub_(config_.classic_momentum ? change : scaled(change));
}

void Optimizer::apply(const Entry& entry, const Tensor& gradient, const Update& update) const {
  if (config_.kind == Kind::kSgd) apply_sgd(entry, gradient, update.rate);
  if (config_.kind == Kind::kAdam) apply_adam(entry, gradient, update);
  if (config_.kind == Kind::kRmsProp) apply_rmsprop(entry, gradient, update.rate);
  if (config_.kind == Kind::kLars) apply_lars(entry, gradient, update.rate);
}

void Optimizer::update(std::vector<Tensor> gradients, const Update& update, const Gate& gate) {
  const at::NoGradGuard no_grad;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].l2_share > 0) gradients[i].add_(trained_[i], update.weight_decay * entries_[i].l2_share);
  }
  clip(gradients, config_.clip);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    std::vector<Tensor> changed{entries_[i].weight};
    for (const auto& slot : entries_[i].slots) changed.push_back(slot.second);
    gate.pass(changed, [&] { apply(entries_[i], gradients[i], update); });
  }
}

NamedTensors Optimizer::slots() const {
  NamedTensors slots;
  for (const Entry& entry : entries_) {
    for (const auto& [name, slot] : entry.slots) slots[concat(entry.name, "/", name)] = slot;
  }
  return slots;
}

}  // namespace headway
