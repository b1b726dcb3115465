#include "train/trained_model.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/experiments.h"
#include "config/overrides.h"
#include "input/experiment_input.h"
#include "train/any_checkpoint.h"
#include "train/weight_source.h"

namespace headway {
namespace {

constexpr const char* kVersionKey = "headway_format_version";
constexpr std::int64_t kExportVersion = 1;

// The run's own settings, but for those that describe the machine that it trained on.
ConfigTree prediction_config(FileSystem& files, const OpenCheckpoint& checkpoint, const Job& job) {
  ConfigTree tree = experiment_defaults(checkpoint.record.experiment);
  auto stored = parse_yaml(checkpoint.params, join_path(checkpoint.path, kParamsFile));
  std::erase_if(stored, [](const Assignment& entry) {
    return entry.key.starts_with("runtime.") && entry.key != "runtime.mixed_precision_dtype";
  });
  tree.apply(stored);
  tree.apply(parse_override(files, job.params_override, "--params_override"));
  const auto set = [&](const std::string& key, const Value& value, const std::string& flag) {
    if (!tree.has(key)) throw UserError(concat(flag, " does not apply to ", tree.experiment()), "", "leave it out");
    tree.apply({{.key = key, .value = value, .origin = flag}});
  };
  if (job.top_k > 0) set("task.evaluation.top_k", {.scalar = concat(job.top_k)}, "--top_k");
  if (!job.labels.empty()) set("task.labels", {.list = job.labels}, "--label_map");
  if (family_of(tree.experiment()) == Family::kClassification) complete_from_params(tree, "");
  return tree;
}

// A ResNet classifier of timm's or torchvision's, whose tensors tell its depth and its classes.
OpenCheckpoint open_resnet(StoredWeights stored, const std::string& source) {
  const auto has = [&](const std::string& name) {
    return stored.tensors.contains(concat("backbone.", name, ".weight"));
  };
  if (!has("conv1") || !stored.tensors.contains("head.bias") || stored.tensors.at("head.bias").shape.size() != 1)
    throw UserError("these weights come without their settings", source,
                    "give --model_dir a run's folder, or a file that `headway export` wrote");
  int depth = has("layer3.2.conv1") ? 34 : 18;
  if (has("layer1.0.conv3")) depth = has("layer3.6.conv1") ? 101 : 50;
  const std::string params =
      concat("task.model.num_classes: ", stored.tensors.at("head.bias").shape[0],
             "\ntask.model.backbone.resnet.model_id: ", depth, "\nruntime.mixed_precision_dtype: float32\n");
  return {.path = source, .record = {.experiment = "resnet_imagenet"}, .params = params, .model = std::move(stored)};
}

OpenCheckpoint open_exported(StoredWeights stored, const std::string& source) {
  WeightTraits& notes = stored.traits;
  if (parse_integer(notes[kVersionKey]) != kExportVersion) {
    throw UserError(concat("the export has format version ", printable(notes[kVersionKey]), ", and this Headway reads ",
                           kExportVersion),
                    source, "upgrade Headway");
  }
  OpenCheckpoint opened{.path = source,
                        .record = {.experiment = notes["experiment"], .step = parse_integer(notes["step"]).value_or(0)},
                        .params = notes["config"]};
  const auto names = nlohmann::json::parse(notes["class_names"], nullptr, false);
  if (!names.is_object()) throw UserError("the export's class_names are damaged", source, "export the model again");
  for (const auto& [label, name] : names.items()) opened.record.class_names[parse_integer(label).value_or(-1)] = name;
  opened.model = std::move(stored);
  return opened;
}

OpenCheckpoint open_source(FileSystem& files, const std::string& source, const Pulse& pulse) {
  if (source.starts_with("hf://") || source.ends_with(".safetensors")) {
    StoredWeights stored = open_starting_weights(files, source, pulse);
    const auto open = stored.traits.contains(kVersionKey) ? open_exported : open_resnet;
    return open(std::move(stored), source);
  }
  if (auto checkpoint = open_any_checkpoint(files, source, pulse)) return std::move(*checkpoint);
  throw UserError("there is no checkpoint here", source,
                  source.ends_with(".onnx")
                      ? "ONNX Runtime runs that file; give a run's folder or its .safetensors export"
                      : "train first, or check --model_dir");
}

}  // namespace

TrainedModel open_trained_model(FileSystem& files, const Job& job, const Pulse& pulse) {
  const OpenCheckpoint checkpoint = open_source(files, job.model_dir, pulse);
  TrainedModel model{
      .path = checkpoint.path, .record = checkpoint.record, .tree = prediction_config(files, checkpoint, job)};
  RunConfig run = read_run_config(model.tree);
  if (job.command == "export") {
    run.runtime.device = "cpu";
    run.runtime.precision = "float32";
  }
  model.backend = start_backend(run.runtime);
  model.task = make_task(model.tree, checkpoint.model.traits, model.backend);
  // An export holds the averages in place of the weights.
  const bool wants_averages = run.scores_averages() && !checkpoint.model.traits.contains(kVersionKey);
  model.weights = located(checkpoint.path, [&] {
    return restore_for_scoring(model.task->layout(), checkpoint.model, checkpoint.averages, wants_averages,
                               model.backend.device);
  });
  return model;
}

WeightTraits export_notes(const TrainedModel& model) {
  auto names = nlohmann::json::object();
  for (const auto& [label, name] : model.task->class_names(model.record.class_names)) names[concat(label)] = name;
  WeightTraits notes = model.task->traits();
  notes.insert({{kVersionKey, concat(kExportVersion)},
                {"experiment", model.tree.experiment()},
                {"step", concat(model.record.step)},
                {"config", valid_utf8(model.tree.to_yaml())},
                {"class_names", names.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)}});
  return notes;
}

}  // namespace headway
