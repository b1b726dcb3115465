#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headway {

// A framed record is a header (the payload's length and its checksum), the payload, and a footer (its checksum).
constexpr std::int64_t kHeaderBytes = 12, kFooterBytes = 4, kFramingBytes = kHeaderBytes + kFooterBytes;
// Of a payload. It is protobuf's own limit, so no Example is larger.
constexpr std::int64_t kMaxRecordBytes = (std::int64_t{1} << 31U) - 1;

// Bytes [begin, end) of a file, after inflation if it is compressed.
struct Extent {
  std::int64_t begin = 0, end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  bool operator==(const Extent&) const = default;
};

std::string frame_header(std::int64_t length);
std::string frame_record(std::string_view payload);

// The length in the header that `bytes` start with, if its checksum holds. It is capped far beyond any file's size.
std::optional<std::int64_t> checked_length(std::string_view bytes);

// These take one record with its framing.
inline std::string_view payload_of(std::string_view framed) {
  return framed.substr(kHeaderBytes, framed.size() - kFramingBytes);
}
std::uint32_t footer_of(std::string_view framed);
bool is_intact(std::string_view framed);

}  // namespace headway
