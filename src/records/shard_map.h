#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "records/tfrecord.h"
#include "storage/file_system.h"

namespace headway {

// A run of intact records, one damaged record, or a gap in which no record's bounds are known.
struct Stretch {
  enum class Kind : std::uint8_t { kIntact, kPayloadChecksum, kLengthChecksum, kTruncated, kTooLarge, kCompression };
  Kind kind = Kind::kIntact;
  Extent bytes;
  std::int64_t records = 0;           // 0 for a gap.
  std::int64_t lookalikes = 0;        // In a gap: well-formed records that seem to lie in another one's payload.
  std::int64_t last_begin = 0;        // Of its last record.
  std::uint64_t fingerprint = 0;      // Of the places and checksums of its records, with Depth::kPayloads.
  std::vector<std::int64_t> offsets;  // Of its records, with Depth::kHeaders.

  [[nodiscard]] bool is_gap() const { return records == 0; }
  [[nodiscard]] std::string_view kind_name() const;
};

enum class Depth : std::uint8_t {
  kHeaders,   // Payloads are read only next to damage, so an "intact" record may yet fail.
  kPayloads,  // Memory grows with the damage, not with the file.
};

// What is known of the file from elsewhere. The functions are optional, and called only once a header fails.
struct MapHints {
  std::int64_t size = 0;  // That it had when it was whole; 0 if unknown.
  std::function<std::optional<std::int64_t>(std::int64_t begin)> record_end;
  std::function<std::vector<std::shared_ptr<const ReadableFile>>()> copies;
};

// Accounts for every byte, in order and in linear time. `advanced` is called from many threads.
std::vector<Stretch> map_shard(
    const ReadableFile& file, Depth depth, const MapHints& hints = {}, const std::function<void()>& advanced = [] {});

}  // namespace headway
