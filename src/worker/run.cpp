#include "worker/run.h"

#include <c10/util/Exception.h>

#include <ranges>

#include "base/log.h"
#include "check/check.h"
#include "train/measure.h"
#include "train/modes.h"
#include "train/predict.h"

namespace headway {
namespace {

// Empty if the run may go on.
std::optional<ExitCode> check_first(const Job& job, const ConfigTree& tree, Heartbeat& heartbeat) {
  const CheckResult result = check_run(local_files(), tree,
                                       {.mode = parse_mode(job.mode),
                                        .model_dir = job.model_dir,
                                        .depth = CheckRequest::Depth::kBeforeTraining,
                                        .pulse = heartbeat.pulse()});
  const bool stops = result.has_errors() && !job.is_forced;
  ExitCode code = ExitCode::kProblem;
  for (const CheckFinding& finding : result.findings | std::views::reverse)
    log_info(finding.text());  // Errors end up in sight.
  if (!stops) return std::nullopt;
  for (const CheckFinding& finding : result.findings) {
    heartbeat.failed(finding.code, UserError(finding.message, finding.where, finding.hint),
                     finding.is_error ? Verdict::kStopped : Verdict::kStarting);
    if (finding.is_error) code = std::max(code, finding.exit);
  }
  log_info(
      "the check stopped the run; `headway check --fix FILE` writes a corrected config, and --force goes on "
      "regardless");
  return code;
}

ExitCode dispatch(const Job& job, Heartbeat& heartbeat) {
  if (job.command == "predict") return predict(local_files(), heartbeat, job);
  const ConfigTree tree = ConfigTree::deserialize(job.config);
  RunContext run{.files = local_files(),
                 .heartbeat = heartbeat,
                 .model_dir = job.model_dir,
                 .checkpoint = job.checkpoint,
                 .config = read_run_config(tree)};
  run.config.input.halvings = std::min<std::int64_t>(job.input_halvings, 40);
  run.config.input.cache_bytes >>= run.config.input.halvings;
  if (job.command == "measure") {
    measure(run, tree, /*takes_steps=*/!job.mode.empty());
    return ExitCode::kOk;
  }
  if (const auto stopped = job.is_checked ? std::nullopt : check_first(job, tree, heartbeat)) return *stopped;
  run_mode(run, tree, parse_mode(job.mode));
  return ExitCode::kOk;
}

Error unexpected(const std::string& what) {
  const bool out_of_memory = what.find("alloc") != std::string::npos;
  return IoError(what, "",
                 out_of_memory ? "memory ran out: try a smaller global_batch_size or input_size"
                               : "please report this, with the command and its output");
}

}  // namespace

ExitCode run_job(const Job& job, Heartbeat& heartbeat) {
  const auto report = [&](const std::string& code, const Error& error, Verdict verdict = Verdict::kStopped) {
    if (error.code() == ExitCode::kInterrupted) return error.code();
    log_error(error);
    heartbeat.failed(code, error, verdict);
    return error.code();
  };
  try {
    return dispatch(job, heartbeat);
  } catch (const Diverged& error) {
    return report(error.reason(), error, Verdict::kDiverged);
  } catch (const DataError& error) {
    return report("damaged_data", error);
  } catch (const Error& error) {
    return report(error.code() == ExitCode::kBadRequest ? "bad_request" : "io_error", error);
  } catch (const c10::Error& error) {
    return report("failed", unexpected(error.what_without_backtrace()));
  } catch (const std::exception& error) {
    return report("failed", unexpected(error.what()));
  }
}

}  // namespace headway
