#include "train/predict.h"

#include <ATen/core/grad_mode.h>

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "config/overrides.h"
#include "train/any_checkpoint.h"
#include "train/run_context.h"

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
  return tree;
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
  const auto checkpoint = open_any_checkpoint(files, job.model_dir, heartbeat.pulse());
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
