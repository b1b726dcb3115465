#include "input/maskrcnn_parser.h"
#include "models/maskrcnn/model.h"
#include "train/detection_task.h"

namespace headway {
namespace {

class MaskRcnnTask final : public DetectionTask {
 public:
  MaskRcnnTask(const MaskRcnnConfig& config, const WeightTraits& traits, const Backend& backend)
      : DetectionTask(config.data, backend),
        losses_(config.losses),
        model_(config, resnet_style_in(traits).value_or(default_resnet_style(config.lineage)), backend.device),
        train_parser_(config),
        eval_parser_(config) {}

  [[nodiscard]] const Layout& layout() const override { return model_.layout(); }
  [[nodiscard]] WeightTraits traits() const override { return traits_of(model_.resnet_style()); }
  [[nodiscard]] const Parser& train_parser() const override { return train_parser_; }
  [[nodiscard]] const DetectionEvalParser& eval_parser() const override { return eval_parser_; }
  [[nodiscard]] LossScales loss_scales() const override {
    return {.total_weight = losses_.total_weight, .l2_weight_decay = losses_.l2_weight_decay};
  }
  [[nodiscard]] NamedTensors losses(const Weights& weights, const NamedTensors& batch) const override {
    return model_.losses(backend().pass(weights, true), batch);
  }

 private:
  [[nodiscard]] Detections detect(const Pass& pass, const NamedTensors& batch, bool /*with_losses*/) const override {
    return model_.detect(pass, batch.at(maskrcnn_field::kImage));
  }

  MaskRcnnLossConfig losses_;
  MaskRcnn model_;
  MaskRcnnTrainParser train_parser_;
  MaskRcnnEvalParser eval_parser_;
};

}  // namespace

std::unique_ptr<Task> make_maskrcnn_task(const ConfigTree& tree, const WeightTraits& traits, const Backend& backend) {
  return std::make_unique<MaskRcnnTask>(read_maskrcnn_config(tree), traits, backend);
}

}  // namespace headway
