#pragma once

#include <atomic>
#include <future>

#include "train/checkpoint_store.h"
#include "train/run_context.h"

namespace headway {

// Saves checkpoints and prunes the old ones while training goes on, one save at a time. Borrows the run.
class CheckpointWriter {
 public:
  explicit CheckpointWriter(const RunContext& run);
  CheckpointWriter(const CheckpointWriter&) = delete;
  CheckpointWriter& operator=(const CheckpointWriter&) = delete;
  ~CheckpointWriter();

  // Waits for the save before it, and then calls `make`. Pruning spares `last_good_step`.
  void start(const std::function<Checkpoint()>& make, std::int64_t last_good_step);
  // These two report a save that has ended, and throw its error.
  void poll();
  void wait();

  [[nodiscard]] std::string folder_of(std::int64_t step) const { return store_.folder_of(step); }

 private:
  void conclude();

  const RunContext& run_;
  std::atomic<std::int64_t> advances_ = 0;
  CheckpointStore store_;
  std::string folder_;
  double held_seconds_ = 0;
  std::future<double> saving_;  // Its seconds.
};

}  // namespace headway
