#pragma once

#include <cstdint>
#include <optional>

namespace headway {

constexpr std::int64_t kMaxRanks = 65536;

// Where a process stands among the ranks of a job. The local ones are those of its machine.
struct Placement {
  std::int64_t rank = 0, ranks = 1;
  std::int64_t local_rank = 0, local_ranks = 1;
  std::int64_t cores = 0;  // That Slurm gave this rank; 0 if it did not say.
};

// From c10d's variables, as torchrun sets them, or else from those of an srun step. Empty for a process that is alone.
// Throws UserError if they make no sense.
std::optional<Placement> find_placement();

}  // namespace headway
