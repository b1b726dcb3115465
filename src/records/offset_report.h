#pragma once

#include "records/examine.h"

namespace headway {

// What lies at an offset that TensorFlow gave in an error.
struct OffsetReport {
  // TensorFlow gives a record's start for a fault in its header, and its payload's start for any other.
  enum class Part : std::uint8_t { kHeader, kPayload, kElsewhere };

  std::string path;
  std::int64_t offset = 0;
  std::optional<std::int64_t> record;  // Empty in a gap.
  Extent bytes;
  Part part = Part::kElsewhere;
  bool was_reread = false;
  std::optional<Damage> damage;

  [[nodiscard]] std::string_view part_name() const;
  [[nodiscard]] std::string message() const;
};

// Empty if the shard is shorter.
std::optional<OffsetReport> explain_offset(const Shard& shard, std::int64_t offset);

}  // namespace headway
