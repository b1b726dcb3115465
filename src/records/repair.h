#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headway {

// Heavier damage passes for one flipped bit with a chance that grows with the record: 1 in 128 at this size.
constexpr std::int64_t kMaxLikelyRepairBytes = 4 << 20;

// How a record that failed its checksum was got all the same.
struct Repair {
  enum class Method : std::uint8_t {
    kReread,          // The disk had it right, so this is no damage.
    kSecondChecksum,  // The payload's checksum proved its length.
    kParity,
    kReplica,
    kSha256,   // A flipped bit, proved by image/key/sha256.
    kBitFlip,  // A flipped bit, by the record's checksum alone. It is the only one that is not proved.
  };
  Method method;
  double risk = 0;  // For kBitFlip: the chance that heavier damage would have passed for it.

  [[nodiscard]] bool is_proved() const { return method != Method::kBitFlip; }
  [[nodiscard]] std::string_view name() const;
  // "proved by parity", or "likely" with the risk.
  [[nodiscard]] std::string describe() const;
};

// Each takes one record with its framing, and changes it only if it succeeds.

// For a record whose payload holds.
bool restore_header(std::string& framed);
// For a record whose header holds.
std::optional<Repair> undo_flipped_bit(std::string& framed, bool allow_likely);
// For two copies of one size that are damaged in different places.
bool merge_copies(std::string& framed, std::string_view other);

}  // namespace headway
