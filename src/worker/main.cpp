// The native host: one process on the CPU or one GPU, with no Python. The command sends the job on stdin.
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <iterator>

#include "base/log.h"
#include "base/process.h"
#include "health/stacks.h"
#include "worker/run.h"

int main() {
  using namespace headway;
  if (access("/proc/self/fd/3", F_OK) != 0) {
    log_error(UserError("headway-worker is started by `headway`, not by hand", "", "see `headway --help`"));
    return static_cast<int>(ExitCode::kBadRequest);
  }
  catch_stop_signals();
  answer_stack_requests();
  raise_open_file_limit();  // Each compressed shard keeps its inflated copy open.
  Heartbeat heartbeat(kHeartbeatFd);
  heartbeat.phase("starting");
  const Job job = deserialize_job({std::istreambuf_iterator<char>(std::cin), {}});
  // All output is flushed, and tearing LibTorch down would only take time.
  std::_Exit(static_cast<int>(run_job(job, heartbeat)));
}
