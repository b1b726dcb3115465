#pragma once

#include <atomic>

#include "input/shard_set.h"

namespace headway {

// Sparse copies of the shards in a bucket, which hold the records that were fetched. A record's checksums tell it from
// a hole, so the ranks of a machine share the copies without a lock. It fills up and then stays as it is, as each epoch
// reads every record once. Trouble with the disk only makes it hold less. Thread-safe.
class DiskCache {
 public:
  // Removes the copies of other shards, the oldest first, as far as these need the room.
  DiskCache(const std::string& folder, std::int64_t limit_bytes, const ShardSet& shards);

  // False unless `framed` now holds the intact record.
  bool find(const ShardSet::File& file, std::int64_t offset, std::span<char> framed) const;
  void offer(const ShardSet::File& file, std::int64_t offset, std::span<const char> framed);

 private:
  std::map<std::string, std::string> copies_;  // By the shard's path.
  std::atomic<std::int64_t> room_;             // This rank's share.
};

}  // namespace headway
