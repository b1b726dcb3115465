#pragma once

#include <cstdint>

#include "base/random.h"

namespace headway {

// Stored with each run. Raise it with any change to which record, or which random numbers, sample k gets.
constexpr std::int64_t kSampleOrderVersion = 1;

// Which record sample k is: a pure function of the seed, k and the record count. Each epoch cuts the records into
// blocks of neighbours at a keyed place, and permutes the blocks. Those of a window then take turns to give a record.
// With a window that is a multiple of the batch, a block feeds one row, and so only one rank reads it.
// Blocks of 1 are a full shuffle.
class SampleOrder {
 public:
  struct Blocks {
    std::int64_t records = 1;
    std::int64_t per_window = 1;

    bool operator==(const Blocks&) const = default;
  };
  // For a bucket, where a block is one request. `records` is the size of a block, or 0 to choose one.
  static Blocks blocks_for(std::int64_t record_count, std::int64_t bytes, std::int64_t batch_size,
                           std::int64_t records);

  SampleOrder(std::uint64_t seed, std::int64_t record_count, Blocks blocks)
      : random_(seed), record_count_(record_count), blocks_(blocks) {}

  [[nodiscard]] std::int64_t record(std::int64_t k) const;
  // What stands in for sample k when its record, and `attempt` replacements before this one, are lost.
  [[nodiscard]] std::int64_t replacement(std::int64_t k, std::int64_t attempt) const;
  // The source of every random number that sample k uses.
  [[nodiscard]] Random random(std::int64_t k) const { return random_.fork("sample").fork(k); }

 private:
  Random random_;
  std::int64_t record_count_;
  Blocks blocks_;
};

}  // namespace headway
