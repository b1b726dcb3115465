#pragma once

#include "records/file_window.h"
#include "records/shard_map.h"

namespace headway {

// What happened to damaged bytes, as far as they show it.
struct Diagnosis {
  std::string cause;    // For programs: flipped_bit, zeros, cut_short and so on.
  std::string message;  // In plain words, with what it points to.
  std::string hint;
};

// The damage of a record with known bounds that failed.
Stretch failed_record(FileWindow& window, Extent record);
// `healed` is the record as it should be, or empty.
Diagnosis diagnose(FileWindow& window, const Stretch& damage, std::string_view healed = {});

// For a record that failed from the page cache, and held when it was read again from the disk.
constexpr const char* kSuspectMemory =
    "The file is healthy, so this machine's memory is suspect: test it (memtest86+), or use another machine";

}  // namespace headway
