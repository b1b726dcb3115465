#pragma once

#include "ops/replicas.h"

namespace headway {

// What the ranks settle with each step. It travels with the step's sums, and a flag holds if any rank raises it.
struct Ballot {
  bool withdraws = false;  // A rank has no batch, so the step must change nothing.
  bool stops = false, saves = false, pauses = false;
  bool has_news = false;             // For the leader: see BatchNews.
  std::vector<double> busy_seconds;  // This rank's alone; once it is counted, each rank's.

  // One row of numbers. The first is `withdraws`.
  [[nodiscard]] Tensor cast(const Replicas& replicas) const;
  // From the sum of the ranks' rows. It waits for the device.
  static Ballot count(const Replicas& replicas, const Tensor& sums);
};

}  // namespace headway
