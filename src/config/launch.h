#pragma once

#include "base/placement.h"
#include "config/tree.h"

namespace headway {

// Which ranks a command starts.
struct Launch {
  std::int64_t ranks = 1;                      // Of the whole job.
  std::int64_t first_rank = 0, own_ranks = 1;  // Those of this command.
  std::optional<Placement> launched;           // Under torchrun or srun, which has set its one rank's variables.
  std::string leader_address = "127.0.0.1";    // Of rank 0, unless there is a launcher.
  std::string device = "cpu";                  // Or cuda, or tpu.

  [[nodiscard]] bool leads() const { return first_rank == 0; }
  // Whether other commands, which this one cannot restart, have the other ranks.
  [[nodiscard]] bool is_partial() const { return own_ranks < ranks; }
};

// Also sets runtime.ranks. Throws UserError for what cannot be started. `tpu_zone` only goes into hints.
Launch plan_launch(ConfigTree& tree, const std::string& tpu_zone);

// Throws UserError unless the ranks, and the parts of their steps, divide the training batch.
void require_equal_shares(const ConfigTree& tree);

}  // namespace headway
