#include "train/checkpoint_writer.h"

#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "formats/best_checkpoint.h"

namespace headway {

CheckpointWriter::CheckpointWriter(const RunContext& run)
    : run_(run), store_(run.files, run.model_dir, [this](const std::string& /*phase*/) { ++advances_; }) {}

CheckpointWriter::~CheckpointWriter() {
  try {
    wait();
  } catch (const std::exception& error) {
    log_warning(concat(folder_, " was not saved: ", error.what()));
  }
}

void CheckpointWriter::start(const std::function<Checkpoint()>& make, std::int64_t last_good_step) {
  wait();
  const Stopwatch clock;
  Checkpoint checkpoint = make();
  folder_ = folder_of(checkpoint.step);
  awaited_since_ = INFINITY;
  saving_ =
      std::async(std::launch::async, [=, this, held = clock.seconds(), checkpoint = std::move(checkpoint)]() mutable {
        const std::int64_t step = checkpoint.step;
        store_.save(std::exchange(checkpoint, {}));
        const auto best = read_best(run_.files, run_.model_dir);
        store_.prune(step, run_.config.trainer.max_to_keep, {last_good_step, best ? best->step : step});
        print_result(concat("saved checkpoint to ", folder_, "."));
        run_.heartbeat.saved(clock.seconds(), held + std::max(steady_time() - awaited_since_, 0.0));
      });
}

void CheckpointWriter::poll() {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) saving_.get();
}

void CheckpointWriter::wait() {
  if (!saving_.valid()) return;
  awaited_since_ = steady_time();
  for (std::int64_t seen = -1; saving_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready;) {
    if (std::exchange(seen, advances_.load()) != seen) run_.heartbeat.phase("saving " + folder_);
  }
  saving_.get();
}

}  // namespace headway
