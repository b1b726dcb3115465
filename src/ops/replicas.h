#pragma once

#include "base/peers.h"
#include "ops/norm_state.h"

namespace headway {

// The ranks of a job, as the copies of one model that each compute an equal share of a batch. This class itself is a
// single one.
class Replicas : public Peers {
 public:
  using Wait = std::function<void()>;

  // Starts to replace `values`, which must be contiguous, with their sum over the ranks. All get the same bits.
  [[nodiscard]] virtual Wait start_sum(const Tensor& /*values*/) const {
    return [] {};
  }
  // The same for many, as one operation of a compiled step.
  virtual void sum_in_graph(const std::vector<Tensor>& tensors) const {
    for (const Tensor& values : tensors) start_sum(values)();
  }
  virtual void copy_from_leader(const std::vector<Tensor>& /*tensors*/) const {}

  // In all waits for the others so far.
  [[nodiscard]] virtual double seconds_waited() const { return 0; }
  // "rank 2 on node-7".
  [[nodiscard]] virtual std::string describe(std::int64_t /*rank*/) const { return "the worker"; }

  // Over this rank's group, when the ranks are cut into groups of `group` neighbours. No gradient passes.
  [[nodiscard]] virtual Tensor mean(const Tensor& values, std::int64_t group) const;
  // A learning batch norm over dimension 1, as if the group's inputs, which have one shape, were one batch.
  [[nodiscard]] virtual Tensor batch_norm(const Tensor& input, const NormState& state, std::int64_t group,
                                          bool unbiased) const;
};

const Replicas& no_replicas();

}  // namespace headway
