#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "storage/file_system.h"

namespace headway {

struct ShardPlan {
  std::string prefix;
  std::int64_t shards = 0;  // 0 gives one for each thousand records.
  bool protect = false;
  std::int64_t largest_record = 0;  // In bytes, if it is known. Fewer large records are made at once.
};

struct Converted {
  std::int64_t records = 0;
  std::vector<std::string> files;
  std::int64_t skipped = 0;  // Images and annotations that were left out.
  std::string settings;      // What training on these records needs in --params_override, if anything.
};

// Writes PREFIX-00000-of-0000N.tfrecord, dealing the records out in turn. `make_record` is called from many threads.
// No shard appears, or is replaced, until all are whole. Each then gets its index, and its parity if asked.
Converted write_shards(FileSystem& files, const ShardPlan& plan, std::int64_t records,
                       const std::function<std::string(std::int64_t)>& make_record);

}  // namespace headway
