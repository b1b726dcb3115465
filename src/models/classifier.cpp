#include "models/classifier.h"

namespace headway {
namespace {

// What is kept grows to make up for what is dropped.
Tensor path_scales(const AmoebaNetConfig& config, const Classifier::Draws& draws) {
  const Tensor progress = (draws.step.to(at::kFloat) / std::max<std::int64_t>(config.path_steps, 1)).clamp_max(1);
  const Tensor keep = 1 - progress * (1 - config.path_keep);
  return (draws.paths < keep) / keep;
}

Initializer head_initializer(const ClassificationConfig& config) {
  return config.head_starts_by_fan_out ? by_fan_out(config.num_classes)
                                       : Initializer{.kind = Initializer::Kind::kUniform, .value = 0.05};
}

NormConfig amoeba_norm(const ClassificationConfig& config) {
  NormConfig norm = config.norm;
  norm.trainable &= !config.freeze_backbone;
  return norm;
}

}  // namespace

Classifier::Classifier(const ClassificationConfig& config, ResNetStyle style)
    : config_(config),
      head_(layout_, "head", config.feature_count(), config.num_classes,
            {.initializer = head_initializer(config), .depends_on_classes = true}) {
  if (config.amoeba) {
    amoeba_.emplace(layout_, *config.amoeba, amoeba_norm(config), config.input_size, config.num_classes);
  } else {
    resnet_.emplace(layout_, config.resnet, config.norm, style, ResNet::kLastLevel);
  }
  if (config.freeze_backbone) layout_.freeze("backbone.");
}

Classifier::Output Classifier::predict(const Pass& pass, const Tensor& images, const Draws& draws) const {
  const Tensor input = images.permute({0, 3, 1, 2}).to(pass.dtype);
  AmoebaNet::Output found;
  if (resnet_) found.map = (*resnet_)(pass, input).back();
  if (amoeba_ && config_.amoeba)
    found =
        (*amoeba_)(pass, input, draws.paths.defined() ? path_scales(*config_.amoeba, draws).to(pass.dtype) : Tensor());
  const at::ScalarType wide = at::promote_types(pass.dtype, at::kFloat);
  Tensor features = found.map.mean({2, 3}, false, wide);
  if (draws.dropout.defined())
    features = features * (draws.dropout >= config_.dropout_rate) / (1 - config_.dropout_rate);
  // In bfloat16 many of a thousand logits would tie.
  const Pass exact{.weights = pass.weights, .training = pass.training, .form = pass.form, .dtype = wide};
  return {.logits = head_(exact, features), .aux_logits = found.aux_logits};
}

Tensor Classifier::loss(const Tensor& logits, const Tensor& labels) const {
  const Tensor surprise = -logits.log_softmax(1);  // [B, classes]
  const Tensor is_true = labels.unsqueeze(1) == at::arange(logits.size(1), labels.options());
  return (surprise * is_true).sum(1) * (1 - config_.label_smoothing) + surprise.mean(1) * config_.label_smoothing;
}

}  // namespace headway
