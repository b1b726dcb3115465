#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "metrics/coco_score.h"
#include "train/detector.h"
#include "train/task.h"

namespace headway {
namespace {

// The annotation file, with its objects sorted by image.
class Annotations {
 public:
  Annotations(FileSystem& files, const MaskRcnnConfig& config)
      : path_(config.annotation_file), dataset_(located("task.annotation_file", [&] { return read(files, config); })) {
    std::ranges::stable_sort(dataset_.objects, {}, &CocoObject::image_id);
  }

  [[nodiscard]] const ClassNames& categories() const { return dataset_.categories; }
  [[nodiscard]] auto objects_of(std::int64_t image) const {
    return std::ranges::equal_range(dataset_.objects, image, {}, &CocoObject::image_id);
  }

  [[nodiscard]] std::int64_t id_of(const ImageTruth& image) const {
    const auto found = dataset_.images.find(parse_integer(image.source_id).value_or(INT64_MIN));
    const bool listed = found != dataset_.images.end();
    if (listed && (found->second.size == image.size || found->second.size.pixels() == 0)) return found->first;
    throw UserError(concat("the validation record with image/source_id '", image.source_id, "' ",
                           listed ? "has another size than the image of that id" : "is not among the file's images"),
                    concat("task.annotation_file, ", path_), kHint);
  }

 private:
  static constexpr const char* kHint =
      "give the file that the validation records were made from, or null to take the ground truth from the records";

  static CocoDataset read(FileSystem& files, const MaskRcnnConfig& config) {
    const std::string& path = config.annotation_file;
    if (!files.stat(path)) throw UserError("there is no such file", path, kHint);
    CocoDataset dataset = read_coco_dataset(files, path);
    if (config.include_mask && !dataset.objects.empty() &&
        std::ranges::none_of(dataset.objects, &CocoObject::has_mask)) {
      throw UserError("the file has no segmentations to score masks against", path, kHint);
    }
    return dataset;
  }

  std::string path_;
  CocoDataset dataset_;
};

std::string mask_metric(std::string_view name) { return concat("mask_", name); }

// Scores only the images that were predicted, as Model Garden does.
class CocoEvaluator final : public Evaluator {
 public:
  CocoEvaluator(const MaskRcnn& model, const MaskRcnnConfig& config, const Backend& backend,
                const Annotations* annotations, ClassNames names)
      : model_(model), config_(config), backend_(backend), annotations_(annotations), names_(std::move(names)) {
    if (annotations != nullptr) truth_.categories = annotations->categories();
  }

  void add(const Weights& weights, const Batch& batch) override {
    auto found = find_objects(model_, weights, backend_, batch);
    for (std::int64_t row = 0; row < batch.size(); ++row) {
      const SampleNotes& notes = batch.notes[row];
      if (!notes.present) continue;
      const auto& image = std::any_cast<const ImageTruth&>(notes.truth);
      const std::int64_t id = annotations_ != nullptr ? annotations_->id_of(image) : unused_id(image);
      if (!truth_.images.emplace(id, CocoImage{.id = id, .size = image.size}).second) {
        throw UserError(concat("two validation records have the image/source_id ", id),
                        "task.validation_data.input_path", "check that the pattern matches only one set of shards");
      }
      if (annotations_ != nullptr) {
        std::ranges::copy(annotations_->objects_of(id), std::back_inserter(truth_.objects));
      }
      for (CocoObject object : image.objects) {
        object.image_id = id;
        truth_.categories.emplace(object.category_id, "");
        truth_.objects.push_back(std::move(object));
      }
      if (wants_picture()) add_picture(picture_of(batch, row, found[row]));
      for (CocoObject& object : found[row]) {
        object.image_id = id;
        detections_.push_back(std::move(object));
      }
    }
  }

  [[nodiscard]] Scalars scores() const override {
    Scalars scores{{"validation_loss", 0}};  // Model Garden logs it, and never computes it.
    add_scores(IouType::kBox, "", scores);
    if (config_.include_mask) add_scores(IouType::kMask, mask_metric(""), scores);
    return scores;
  }

  std::string write_results(FileSystem& files, const std::string& folder) const override {
    std::string path = join_path(folder, "results.json");
    CocoResultsWriter writer(files, path);
    for (const CocoObject& detection : detections_) writer.add(detection);
    writer.publish();
    return path;
  }

 private:
  [[nodiscard]] Image picture_of(const Batch& batch, std::int64_t row, const std::vector<CocoObject>& found) const {
    const auto& image = std::any_cast<const ImageTruth&>(batch.notes[row].truth);
    const ImageSize filled{.height = std::lround(static_cast<float>(image.size.height) * image.scale_y),
                           .width = std::lround(static_cast<float>(image.size.width) * image.scale_x)};
    const std::int64_t width = batch.fields().at(maskrcnn_field::kImage).spec.shape[1];
    ClassNames names = names_;
    names.insert(batch.notes[row].class_names.begin(), batch.notes[row].class_names.end());
    return picture_of_detections(picture_of_input(batch.row<float>(maskrcnn_field::kImage, row), width, filled),
                                 image.size, found, names);
  }

  // The source id if it is a new number. Ids that are file names, or repeat, get negative numbers.
  [[nodiscard]] std::int64_t unused_id(const ImageTruth& image) const {
    const std::int64_t id = parse_integer(image.source_id).value_or(-1);
    return id >= 0 && !truth_.images.contains(id) ? id : -1 - std::ssize(truth_.images);
  }

  // An undefined score is -1, as in the COCO API.
  void add_scores(IouType type, const std::string& prefix, Scalars& scores) const {
    const CocoScores found = score_coco(truth_, detections_, type);
    for (std::size_t i = 0; i < kCocoMetricNames.size(); ++i) {
      scores[concat(prefix, kCocoMetricNames.at(i))] = found.overall.at(i).value_or(-1);
    }
    if (!config_.per_category_metrics) return;
    for (const auto& [category, metrics] : found.by_category) {
      scores[concat(prefix, "Precision mAP ByCategory/", category)] = metrics[0].value_or(-1);
    }
  }

  const MaskRcnn& model_;
  const MaskRcnnConfig& config_;
  Backend backend_;
  const Annotations* annotations_;
  ClassNames names_;
  CocoDataset truth_;
  std::vector<CocoObject> detections_;
};

class MaskRcnnTask final : public Task {
 public:
  MaskRcnnTask(const MaskRcnnConfig& config, const WeightTraits& traits, const Backend& backend)
      : config_(config),
        backend_(backend),
        model_(make_maskrcnn(config, traits, backend)),
        train_parser_(config),
        eval_parser_(config) {}

  [[nodiscard]] const Layout& layout() const override { return model_.layout(); }
  [[nodiscard]] WeightTraits traits() const override { return traits_of(model_.resnet_style()); }
  [[nodiscard]] const Parser& train_parser() const override { return train_parser_; }
  [[nodiscard]] const Parser& eval_parser() const override { return eval_parser_; }
  [[nodiscard]] LossScales loss_scales() const override {
    return {.total_weight = config_.losses.total_weight, .l2_weight_decay = config_.losses.l2_weight_decay};
  }
  [[nodiscard]] NamedTensors losses(const Weights& weights, const NamedTensors& batch) const override {
    return model_.losses(backend_.pass(weights, true), batch);
  }

  void prepare_evaluation(FileSystem& files) override {
    if (!config_.annotation_file.empty()) annotations_ = std::make_unique<Annotations>(files, config_);
  }

  void check_scorable(const Batch& batch) const override {
    for (const SampleNotes& notes : batch.notes) {
      if (annotations_ && notes.present)
        std::ignore = annotations_->id_of(std::any_cast<const ImageTruth&>(notes.truth));
    }
  }

  [[nodiscard]] std::vector<std::string> metric_names() const override {
    std::vector<std::string> names;
    if (config_.include_mask) std::ranges::transform(kCocoMetricNames, std::back_inserter(names), mask_metric);
    names.insert(names.end(), kCocoMetricNames.begin(), kCocoMetricNames.end());
    return names;
  }

  [[nodiscard]] std::unique_ptr<Evaluator> start_evaluation(const ClassNames& names) const override {
    return std::make_unique<CocoEvaluator>(model_, config_, backend_, annotations_.get(), names);
  }

  void predict(const Weights& weights, Prediction& prediction) const override {
    predict_objects(model_, eval_parser_, weights, backend_, prediction);
  }

 private:
  MaskRcnnConfig config_;
  Backend backend_;
  MaskRcnn model_;
  MaskRcnnTrainParser train_parser_;
  MaskRcnnEvalParser eval_parser_;
  std::unique_ptr<Annotations> annotations_;
};

}  // namespace

std::unique_ptr<Task> make_maskrcnn_task(const ConfigTree& tree, const WeightTraits& traits, const Backend& backend) {
  return std::make_unique<MaskRcnnTask>(read_maskrcnn_config(tree), traits, backend);
}

}  // namespace headway
