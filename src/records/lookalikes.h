#pragma once

#include "records/file_window.h"
#include "records/shard_map.h"

namespace headway {

// Records whose bounds follow from each other, and the gap in front of them. Only the file's first chain has no gap.
struct Chain {
  // A record whose header holds, and whose stated bytes this chain starts in.
  struct Container {
    std::int64_t end = 0;
    bool is_example = false;
  };

  Stretch gap;
  Container container;
  std::vector<Stretch> stretches;

  [[nodiscard]] Extent bytes() const {
    return {gap.bytes.end, stretches.empty() ? gap.bytes.end : stretches.back().bytes.end};
  }
};

// Whether the payload of `record` starts as an Example of that size does.
bool starts_like_example(FileWindow& window, Extent record);

// A search after damage also finds the records of a TFRecord file that is stored in a payload. This tells, for each
// chain, whether it is such a one. docs/records.md gives the evidence that it goes by.
std::vector<bool> find_lookalikes(FileWindow& window, const std::vector<Chain>& chains);

}  // namespace headway
