#pragma once

#include <vector>

#include "records/shard_map.h"

namespace headway {

// Where the records of a shard lie.
struct RecordIndex {
  std::vector<std::int64_t> offsets;
  std::int64_t size = 0;      // Of the shard, inflated, with any end that a copy supplies.
  std::vector<Stretch> gaps;  // An index with gaps is never stored.
  FileInfo stamp;             // Of the file when it was indexed.

  [[nodiscard]] std::int64_t records() const { return std::ssize(offsets); }
  // Empty for a record that pad_to() added.
  [[nodiscard]] Extent extent(std::int64_t record) const;
  [[nodiscard]] std::optional<std::int64_t> record_end(std::int64_t begin) const;
  // The records that the gaps held, going by the size of the others.
  [[nodiscard]] std::int64_t estimate_missing() const;
  // Adds lost records up to an earlier count, in the gaps by their sizes, so that the others keep their numbers.
  void pad_to(std::int64_t count);
  // Whether a sample of the file's headers agree with it. Damaged ones may be fewer than half.
  [[nodiscard]] bool suits(const ReadableFile& file, std::int64_t samples) const;
};

// Our files for a shard lie in .headway/ beside it. Their names hold no part of the shard's, so no pattern matches
// them.
std::string sidecar_path(const std::string& shard, std::string_view extension);

// From beside the shard, from `folder` or from the user's cache, whichever has the shard's stamp. Empty if there is
// none that is whole.
std::optional<RecordIndex> load_index(FileSystem& files, const std::string& shard, const std::string& folder = {});
// In `folder` if one is given, else beside the shard, and failing that in the user's cache. Returns the path.
std::string store_index(FileSystem& files, const std::string& shard, const RecordIndex& index,
                        const std::string& folder = {});

}  // namespace headway
