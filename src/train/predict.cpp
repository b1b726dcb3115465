#include "train/predict.h"

#include <ATen/core/grad_mode.h>

#include "base/log.h"
#include "ops/fixed_kernels.h"
#include "train/run_context.h"
#include "train/trained_model.h"

namespace headway {

void Prediction::reach(std::int64_t done, std::int64_t total) const {
  stop_if_signalled();
  heartbeat.position(done, total);
  heartbeat.phase("predicting");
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
  const TrainedModel model = open_trained_model(files, job, heartbeat.pulse());
  log_info("predicting with " + model.path);
  const at::NoGradGuard no_grad;
  const FixedKernels fixed(model.weights);
  Prediction prediction{.files = files,
                        .heartbeat = heartbeat,
                        .job = job,
                        .backend = model.backend,
                        .names = model.task->class_names(model.record.class_names)};
  model.task->predict(model.weights, prediction);
  return prediction.has_failed ? ExitCode::kProblem : ExitCode::kOk;
}

}  // namespace headway
