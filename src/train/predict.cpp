#include "train/predict.h"

#include <ATen/core/grad_mode.h>

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "config/overrides.h"
#include "input/experiment_input.h"
#include "train/any_checkpoint.h"
#include "train/run_context.h"
#include "train/weight_source.h"

namespace headway {
namespace {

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
OpenCheckpoint open_resnet(FileSystem& files, const std::string& source, const Pulse& pulse) {
  StoredWeights stored = open_starting_weights(files, source, pulse);
  const auto has = [&](const std::string& name) {
    return stored.tensors.contains(concat("backbone.", name, ".weight"));
  };
  if (!has("conv1") || !stored.tensors.contains("head.bias") || stored.tensors.at("head.bias").shape.size() != 1)
    throw UserError("these weights are not a ResNet classifier's", source, "give --model_dir a run's folder");
  int depth = has("layer3.2.conv1") ? 34 : 18;
  if (has("layer1.0.conv3")) depth = has("layer3.6.conv1") ? 101 : 50;
  const std::string params =
      concat("task.model.num_classes: ", stored.tensors.at("head.bias").shape[0],
             "\ntask.model.backbone.resnet.model_id: ", depth, "\nruntime.mixed_precision_dtype: float32\n");
  return {.path = source, .record = {.experiment = "resnet_imagenet"}, .params = params, .model = std::move(stored)};
}

}  // namespace

void Prediction::for_each(const std::vector<InputFile>& inputs,
                          const std::function<void(const InputFile&)>& visit) const {
  for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
    stop_if_signalled();
    heartbeat.position(i, std::ssize(inputs));
    heartbeat.phase(concat("predicting file ", i + 1, " of ", inputs.size()));
    visit(inputs[i]);
  }
}

bool Prediction::attempt(const std::string& where, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Interrupted&) {
    throw;
  } catch (Error& error) {
    if (error.where().find(where) == std::string::npos) error.locate(where);
    log_error(error);
    heartbeat.failed("bad_input", error);
    has_failed = true;
    return false;
  }
}

ExitCode predict(FileSystem& files, Heartbeat& heartbeat, const Job& job) {
  const bool is_bare = job.model_dir.starts_with("hf://") || job.model_dir.ends_with(".safetensors");
  const auto checkpoint = is_bare ? open_resnet(files, job.model_dir, heartbeat.pulse())
                                  : open_any_checkpoint(files, job.model_dir, heartbeat.pulse());
  if (!checkpoint)
    throw UserError("there is no checkpoint to predict with", job.model_dir, "train first, or check --model_dir");
  const ConfigTree tree = prediction_config(files, *checkpoint, job);
  const RunConfig run = read_run_config(tree);
  const Backend backend = start_backend(run.runtime);
  const auto task = make_task(tree, checkpoint->model.traits, backend);
  const Weights weights = located(checkpoint->path, [&] {
    return restore_for_scoring(task->layout(), checkpoint->model, checkpoint->averages, run.scores_averages(),
                               backend.device);
  });
  log_info("predicting with " + checkpoint->path);

  const at::NoGradGuard no_grad;
  Prediction prediction{.files = files, .heartbeat = heartbeat, .job = job, .names = checkpoint->record.class_names};
  task->predict(weights, prediction);
  return prediction.has_failed ? ExitCode::kProblem : ExitCode::kOk;
}

}  // namespace headway
