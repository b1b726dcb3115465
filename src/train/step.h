#pragma once

#include "train/optimizer.h"
#include "train/task.h"

namespace headway {

// One update of the weights, from one batch or from the equal parts of one. It reads nothing back from the device.
// Dropping it unfinished undoes what its parts did to the moving statistics. Borrows all that it is given.
class TrainStep {
 public:
  TrainStep(const Task& task, const Weights& weights, Optimizer& optimizer, std::int64_t parts = 1);
  TrainStep(const TrainStep&) = delete;
  TrainStep& operator=(const TrainStep&) = delete;
  ~TrainStep();

  void add(const NamedTensors& part);
  // After the last part. Returns the means of the task's scalars, with regularization_loss and total_loss.
  NamedTensors finish(std::int64_t step, double rate);

 private:
  const Task& task_;
  const Weights& weights_;
  Optimizer& optimizer_;
  double share_;
  std::map<WeightId, Tensor> state_before_;
  std::vector<Tensor> gradients_;
  NamedTensors scalars_;
};

// Averages steps' scalars on the device, until they are asked for.
class LossMeter {
 public:
  void add(const NamedTensors& scalars);
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // Waits for the device.
  [[nodiscard]] Scalars means() const;

 private:
  NamedTensors sums_;
  std::int64_t steps_ = 0;
};

}  // namespace headway
