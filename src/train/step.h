#pragma once

#include "train/gradient_buckets.h"
#include "train/optimizer.h"
#include "train/task.h"

namespace headway {

// All on the device.
struct StepResult {
  NamedTensors scalars;   // The means of the task's, with regularization_loss and total_loss.
  Tensor kernel_squares;  // Before the update.
  Tensor is_finite;       // Otherwise the step has changed nothing.
  Gate gate;              // Open if it is finite.
  Tensor votes;           // Summed over the ranks, if there are several.
};

// One update of the weights, from one batch or from the equal parts of one. It reads nothing back from the device.
// With `buckets`, the gradients, the scalars and the moving statistics are averaged over the ranks.
// Dropping it unfinished undoes what its parts did to the moving statistics. Borrows all that it is given.
class TrainStep {
 public:
  TrainStep(const Task& task, const Weights& weights, Optimizer& optimizer, Form form, std::int64_t parts = 1,
            GradientBuckets* buckets = nullptr);
  TrainStep(const TrainStep&) = delete;
  TrainStep& operator=(const TrainStep&) = delete;
  ~TrainStep();

  void add(NamedTensors part, std::int64_t step = 0);
  // After the last part. A step whose loss, gradients or statistics are not finite is withheld whole.
  // `votes` is a row that is summed with the rest; if that leaves its first number above 0, the step is withheld too.
  StepResult finish(std::int64_t step, double rate, const Tensor& votes = {});

 private:
  // Returns the sums of the votes.
  Tensor average_over_ranks(const Tensor& votes);
  const Task& task_;
  Optimizer& optimizer_;
  const Weights& weights_;
  Form form_;
  std::int64_t parts_left_;
  GradientBuckets* buckets_;
  double share_;               // Of a part, in the batch of all the ranks.
  std::vector<Tensor> state_;  // The moving statistics.
  Tensor state_before_;        // All of them in one row.
  std::vector<Tensor> gradients_;
  NamedTensors scalars_;
};

// Averages the scalars of steps that were not withheld, on the device, until they are asked for.
class LossMeter {
 public:
  void add(const StepResult& step);
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // Waits for the device. Empty if all were withheld.
  [[nodiscard]] Scalars means() const;

 private:
  NamedTensors sums_;
  Tensor counted_;
  std::int64_t steps_ = 0;
};

}  // namespace headway
