#include "base/bytes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <isa-l/crc.h>
#include <nettle/sha2.h>

#include <array>

namespace headway {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t before) {
  constexpr std::size_t kChunk = 1U << 30U;  // ISA-L takes an int length.
  std::uint32_t state = ~before;
  for (std::size_t at = 0; at < bytes.size(); at += kChunk) {
    const std::string_view chunk = bytes.substr(at, kChunk);
    state = crc32_iscsi(isal_bytes(chunk), static_cast<int>(chunk.size()), state);
  }
  return ~state;
}

std::int64_t differing_bits(std::string_view a, std::string_view b) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) count += std::popcount(static_cast<unsigned char>(a[i] ^ b[i]));
  }
  return count;
}

std::string sha256_hex(std::string_view bytes) {
  sha256_ctx context{};
  sha256_init(&context);
  sha256_update(&context, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
  sha256_digest(&context, digest.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace headway
