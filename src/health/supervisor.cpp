#include "health/supervisor.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <variant>

#include "base/detached.h"
#include "base/log.h"
#include "base/process_info.h"
#include "base/text.h"
#include "health/attendance.h"
#include "health/deadlines.h"
#include "health/run_reader.h"
#include "health/stacks.h"
#include "health/status_file.h"
#include "health/status_text.h"
#include "health/status_writer.h"
#include "health/worker_reports.h"

namespace headway {
namespace {

constexpr double kRefreshSeconds = 0.5;

bool is_training(const Job& job) { return job.command == "train" && trains(parse_mode(job.mode)); }

// Empty if they cannot be had in time, as the run does not depend on them.
History earlier_curves(const Job& job) {
  if (!is_training(job)) return {};
  auto reading = run_detached([model_dir = job.model_dir] {
    const std::string held_out = held_out_folder_of(local_files(), model_dir);
    EventHistory events(local_files(), held_out);
    for (const std::string& folder : {join_path(model_dir, "train"), held_out})
      events.update(event_files_in(local_files(), folder));
    return events.history();
  });
  try {
    return reading.wait_for(kPatienceWithDisk) == std::future_status::ready ? reading.get() : History();
  } catch (const Error&) {
    return {};
  }
}

class Supervisor {
 public:
  Supervisor(const Job& job, const HealthConfig& health, bool keep_stdout_clean)
      : job_(job),
        health_(health),
        keep_stdout_clean_(keep_stdout_clean),
        writer_(local_files(), join_path(job.model_dir, kStatusFile)),
        earlier_(is_training(job) ? writer_.read_earlier() : std::nullopt),
        account_(health.budget, earlier_),
        reports_(earlier_curves(job), account_),
        deadlines_(health.stall_seconds) {}

  Supervised run() {
    ending_ = spent_budget(0);
    if (ending_ && earlier_) return refuse_to_start(*earlier_, *ending_);
    ExitCode code = run_workers();
    if (code == ExitCode::kOk) {
      reports_.complete();
      ending_.reset();
    } else if (code == ExitCode::kInterrupted && (!ending_ || stop_signal_count() > 0)) {
      ending_ = interrupted_by_signal();
    } else if (code == ExitCode::kInterrupted) {
      code = ExitCode::kProblem;  // Running it again would not help.
    }
    Status status = current_status();
    if (code != ExitCode::kOk && !ending_) status.reach(Verdict::kStopped, "the worker failed");
    if (code == ExitCode::kOk && is_futile(status.verdict)) code = ExitCode::kProblem;
    status.phase = "ended";
    if (reports_.plan) writer_.write_last(status);
    return {.code = code, .status = status, .files = reports_.files, .trained = reports_.plan.has_value()};
  }

 private:
  static Supervised refuse_to_start(Status earlier, const Finding& spent) {
    earlier.conclude(spent);
    earlier.supervisor.reset();
    earlier.worker_pid.reset();
    return {.code = ExitCode::kProblem, .status = std::move(earlier), .trained = true};
  }

  [[nodiscard]] std::optional<Finding> spent_budget(double seconds_to_stop) const {
    const auto reason = account_.overrun(seconds_to_stop);
    return reason ? std::optional(Finding{Verdict::kStopped, *reason}) : std::nullopt;
  }

  ExitCode run_workers() {
    for (std::int64_t restarts = 0;; ++restarts) {
      const std::int64_t saves = reports_.saves;
      const auto outcome = run_worker();
      if (const auto* code = std::get_if<ExitCode>(&outcome)) return *code;
      if (stop_signal_count() > 0 || ending_) return ExitCode::kInterrupted;
      const auto& fault = std::get<Reason>(outcome);
      account_.note({.step = reports_.step(), .code = fault.code, .message = fault.message});
      if (reports_.saves > saves) restarts = 0;
      if (restarts >= health_.max_restarts) {
        ending_ = {fault.code == "stalled" ? Verdict::kStalled : Verdict::kStopped, fault};
        log_error(IoError(fault.message, concat("after ", count_of(restarts, "restart")), fault.hint));
        return ExitCode::kProblem;
      }
      account_.count_restart();
      job_.is_checked = reports_.plan.has_value();
      const bool halves = fault.code == "out_of_memory";
      job_.input_halvings += halves ? 1 : 0;
      log_warning(concat(fault.message, "; restarting it", halves ? " with half the input budget" : "", " (",
                         restarts + 1, " of ", health_.max_restarts, ")"));
    }
  }

  // The worker's own exit code, or the fault that ended it.
  std::variant<ExitCode, Reason> run_worker() {
    ChildProcess worker(
        {program_folder() / "headway-worker"},
        {.input = serialize_job(job_), .pipe_fd = kHeartbeatFd, .stdout_to_stderr = keep_stdout_clean_});
    reports_.start_worker();
    Silence silence;
    for (std::string text; worker.read(text, kTickMs);) {
      silence.tick();
      for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n')) {
        deadlines_.note_wait(activity_of(reports_.phase), silence.end());
        reports_.update(text.substr(0, end));
        text.erase(0, end + 1);
      }
      if (is_overdue(worker, silence.seconds())) return record_stall(worker, silence.seconds());
      relay_.forward_to(worker);
      if (since_refresh_.seconds() > kRefreshSeconds || reports_.plan.has_value() != was_claimed_)
        refresh(worker, silence.seconds());
    }
    return explain(worker.wait());
  }

  // A stopped worker is not just slow, whatever it was doing.
  [[nodiscard]] bool is_overdue(const ChildProcess& worker, double silence) {
    const bool is_stopped = silence > 0 && process_state(worker.pid()) == 'T';
    if (!is_stopped) stopped_at_ = silence;
    return silence > deadlines_.of(activity_of(reports_.phase)) ||
           silence - stopped_at_ > deadlines_.of(Activity::kStep);
  }

  Reason record_stall(const ChildProcess& worker, double silence) {
    const bool is_stopped = process_state(worker.pid()) == 'T';
    Reason stall{.code = "stalled",
                 .message = concat("the worker made no progress for ", format_duration(silence), " while ",
                                   reports_.phase, is_stopped ? ", as a signal had stopped it" : ""),
                 .hint = "check what it was waiting for; if that is simply slow, raise health.stall_seconds"};
    if (activity_of(reports_.phase) == Activity::kStopping) return stall;
    const std::string record = concat(stall.message, "\n", collect_stacks(worker));
    worker.signal(SIGKILL);
    if (!reports_.plan) {
      log_info(record);
      return stall;
    }
    const std::string name = concat("stall-", std::llround(wall_time()), ".txt");
    writer_.write_beside(name, record);
    stall.message += concat(" (its stacks are in ", name, ")");
    return stall;
  }

  [[nodiscard]] std::variant<ExitCode, Reason> explain(int wait_status) const {
    const std::string message = concat("the worker ", describe_ending(wait_status), " while ", reports_.phase);
    if (WIFEXITED(wait_status)) {
      const int code = WEXITSTATUS(wait_status);
      for (const ExitCode ours : {ExitCode::kOk, ExitCode::kProblem, ExitCode::kBadRequest, ExitCode::kInterrupted}) {
        if (code == static_cast<int>(ours)) return ours;
      }
    } else if (WTERMSIG(wait_status) == SIGKILL) {
      return Reason{.code = "out_of_memory",
                    .message = message + ", which is how the kernel ends a process when memory runs out",
                    .hint = "try a smaller global_batch_size or input_size, or more gradient_accumulation_steps"};
    }
    return Reason{.code = "crashed", .message = message, .hint = "please report this, with the command and its output"};
  }

  [[nodiscard]] Status current_status() const {
    Status status = reports_.status();
    if (ending_) status.add(*ending_);
    account_.fill(status);
    if (reports_.plan && !status.held_out.empty() && status.held_out[0].name == reports_.plan->best_metric)
      status.best_checkpoint = join_path(job_.model_dir, concat("ckpt-", status.held_out[0].best_step));
    return status;
  }

  void refresh(const ChildProcess& worker, double silence) {
    since_refresh_.lap();
    was_claimed_ = reports_.plan.has_value();
    if (!ending_) {
      ending_ = spent_budget(reports_.seconds_to_stop() + kRefreshSeconds);
      if (ending_) worker.signal(SIGTERM);
    }
    Status status = current_status();
    if (const Activity activity = activity_of(reports_.phase); silence > deadlines_.unusual_for(activity)) {
      status.add({Verdict::kStalled,
                  {.code = "stalled",
                   .message = concat("the worker has made no progress for ", format_duration(silence), " while ",
                                     reports_.phase),
                   .hint = concat("it is restarted if that comes to ", format_duration(deadlines_.of(activity)))}});
    }
    if (reports_.findings.empty() && !ending_) warnings_.announce(status);
    const auto total = static_cast<double>(std::max<std::int64_t>(status.total_steps.value_or(1), 1));
    progress_.show(static_cast<double>(status.step.value_or(0)) / total, status_line(status));
    if (reports_.plan) writer_.offer(std::move(status), worker.pid());
  }

  Job job_;
  HealthConfig health_;
  bool keep_stdout_clean_;
  StatusWriter writer_;
  std::optional<Status> earlier_;
  Account account_;
  WorkerReports reports_;
  Deadlines deadlines_;
  std::optional<Finding> ending_;  // Why the supervisor ends the run.
  double stopped_at_ = 0;          // The silence when the worker was last seen not stopped.
  bool was_claimed_ = false;
  SignalRelay relay_;
  Warnings warnings_;
  ProgressLine progress_;
  Stopwatch since_refresh_;
};

}  // namespace

Supervised supervise(const Job& job, const HealthConfig& health, bool keep_stdout_clean) {
  catch_stop_signals();
  return Supervisor(job, health, keep_stdout_clean).run();
}

}  // namespace headway
