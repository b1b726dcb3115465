#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "storage/file_system.h"

namespace headway {

constexpr std::string_view kCheckpointPrefix = "ckpt-";
std::string checkpoint_folder(const std::string& model_dir, std::int64_t step);

// model_dir/best.json: the checkpoint with the best held-out score. Whichever process evaluates writes it, and the
// trainer reads it before it prunes.
struct BestCheckpoint {
  std::int64_t step = 0;
  double value = 0;
  std::string metric, data;    // Scores are comparable only if both are the same.
  std::int64_t last_step = 0;  // The latest that was scored.
  bool is_highest = true;
  std::string folder = "validation";  // Of the scores' events.
};

// Empty if there is none, or it is damaged.
std::optional<BestCheckpoint> read_best(FileSystem& files, const std::string& model_dir);
void write_best(FileSystem& files, const std::string& model_dir, const BestCheckpoint& best);

}  // namespace headway
