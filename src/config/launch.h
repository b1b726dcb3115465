#pragma once

#include "base/placement.h"
#include "config/tree.h"

namespace headway {

// Which ranks a command starts.
struct Launch {
  std::int64_t ranks = 1;             // Of the whole job.
  std::optional<Placement> launched;  // Under torchrun or srun, the one rank that is this command's.
  bool uses_gpus = false;

  [[nodiscard]] bool leads() const { return !launched || launched->rank == 0; }
};

// Also sets runtime.ranks. Throws UserError for what cannot be started.
Launch plan_launch(ConfigTree& tree);

// Throws UserError unless the ranks, and the parts of their steps, divide the training batch.
void require_equal_shares(const ConfigTree& tree);

}  // namespace headway
