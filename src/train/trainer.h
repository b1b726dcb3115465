#pragma once

#include "input/damage_ledger.h"
#include "input/pipeline.h"
#include "train/guard.h"
#include "train/model_setup.h"
#include "train/weight_average.h"

namespace headway {

// The training loop, with its reports and checkpoints. It borrows all that it is given.
class Trainer {
 public:
  // `resumed` is the checkpoint that `model` came from, or null. `params` is the config to store with each save.
  Trainer(const RunContext& run, const Backend& backend, const ShardSet& shards, Model& model,
          const OpenCheckpoint* resumed, std::string params);

  // Trains up to an absolute step, and returns its checkpoint, without the files' contents. On a signal or a fault in
  // the input it saves and then throws. It throws BlowUp without saving.
  // It ends sooner if `pauses`, which is asked at each report with the seconds of a step.
  Checkpoint train_until(std::int64_t step, const std::function<bool(double)>& pauses);
  // The averaged weights, if the run has them.
  [[nodiscard]] const Weights& scored_weights() const;

 private:
  void restore(const OpenCheckpoint& checkpoint);
  Batch next_batch(Pipeline& pipeline);
  // Returns the seconds that it waited for input.
  double take_step(Pipeline& pipeline);
  void review();
  void report();
  void save();

  const RunContext& run_;
  const TrainerConfig& config_;
  const Backend& backend_;
  const ShardSet& shards_;
  Model& model_;
  std::string params_;
  Optimizer optimizer_;
  std::optional<WeightAverage> average_;
  CheckpointStore store_;
  EventWriter events_;
  Guard guard_;
  bool has_stepped_ = false;
  LossMeter meter_;
  double metered_seconds_ = 0;
  std::int64_t summarized_step_;
  SampleCache cache_;
  DamageLedger ledger_;
  Checkpoint saved_{.step = -1};
  Stopwatch since_save_;
};

}  // namespace headway
