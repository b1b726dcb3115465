#pragma once

#include "base/tally.h"
#include "health/curve.h"
#include "input/pipeline.h"
#include "train/checkpoint_store.h"
#include "train/run_context.h"
#include "train/task.h"

namespace headway {

// Scores checkpoints on the validation data. The ranks divide the samples, and the leader scores and writes. It borrows
// all that it is given.
class Validation {
 public:
  // Checks the settings, the annotations and the first record at once. `names` are those that training sees.
  Validation(const RunContext& run, const ShardSet& shards, Task& task, const ClassNames& names, Mode mode);

  // Logs the scores of `weights`, which are those of `checkpoint`, and offers it as the best.
  // `await_save` returns once that is whole.
  void run(
      const Weights& weights, const Checkpoint& checkpoint, bool write_results,
      const std::function<void()>& await_save = [] {});

  // By the scores up to `step`, those of earlier starts too.
  [[nodiscard]] std::optional<Reason> reason_to_stop(std::int64_t step) const;
  [[nodiscard]] std::int64_t sample_count() const;
  [[nodiscard]] const std::string& best_metric() const { return best_metric_; }

 private:
  // What the samples were, besides their scores.
  struct Findings {
    std::int64_t batches = 0;
    std::vector<LostRecord> lost;
    std::multimap<std::int64_t, Repair> healed;
    Tally left_out;
  };

  void prepare(Task& task);
  Findings go_through(const Weights& weights, Evaluator& evaluator) const;
  void publish(const Evaluator& evaluator, Findings& found, const Checkpoint& checkpoint, bool write_results,
               double seconds);
  // As it is logged.
  [[nodiscard]] std::string tag_of(const std::string& metric) const;
  void offer_as_best(const Checkpoint& checkpoint, double value) const;
  [[nodiscard]] PipelineConfig pipeline_config(std::int64_t samples) const;

  const RunContext& run_;
  const ShardSet& shards_;
  const Task& task_;
  const ClassNames& names_;
  Mode mode_;
  std::string folder_;
  std::string best_metric_;
  EventWriter events_;
  Curve watched_;  // The metric of health.early_stop.
};

}  // namespace headway
