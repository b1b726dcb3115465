#include "records/tfrecord.h"

#include <algorithm>

#include "base/bytes.h"

namespace headway {

std::string frame_header(std::int64_t length) {
  std::string header;
  append_little_endian(header, length);
  append_little_endian(header, mask_crc(crc32c(header)));
  return header;
}

std::string frame_record(std::string_view payload) {
  std::string framed = frame_header(std::ssize(payload));
  framed.reserve(payload.size() + kFramingBytes);
  framed += payload;
  append_little_endian(framed, mask_crc(crc32c(payload)));
  return framed;
}

std::optional<std::int64_t> checked_length(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  if (mask_crc(crc32c(bytes.substr(0, 8))) != load_little_endian<std::uint32_t>(bytes.substr(8))) return std::nullopt;
  return std::min(load_little_endian<std::uint64_t>(bytes), std::uint64_t{1} << 61U);
}

std::uint32_t footer_of(std::string_view framed) {
  return load_little_endian<std::uint32_t>(framed.substr(framed.size() - kFooterBytes));
}

bool is_intact(std::string_view framed) {
  return checked_length(framed) == std::ssize(framed) - kFramingBytes &&
         mask_crc(crc32c(payload_of(framed))) == footer_of(framed);
}

}  // namespace headway
