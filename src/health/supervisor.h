#pragma once

#include "base/error.h"
#include "config/job.h"
#include "config/run_config.h"
#include "health/status.h"

namespace headway {

struct Supervised {
  ExitCode code;
  Status status;
  std::vector<std::string> files;  // Those that the job wrote as its result.
  bool trained = false;            // It held the model_dir.
};

// Runs `job` in a worker process until it ends. A worker that crashes or stalls is replaced by one that resumes.
// SIGTERM, Ctrl-C or the end of the budget asks it to save and stop; a second signal kills it.
// With `keep_stdout_clean` the worker's results go to stderr.
Supervised supervise(const Job& job, const HealthConfig& health, bool keep_stdout_clean);

}  // namespace headway
