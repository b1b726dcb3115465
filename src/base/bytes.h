#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace headway {

static_assert(std::endian::native == std::endian::little, "every stored format here is little-endian");

template <typename T>
T load_little_endian(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename T>
void append_little_endian(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// CRC-32C (Castagnoli). `before` is that of the bytes that these follow.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);
// The form in which TensorFlow stores a CRC.
inline std::uint32_t mask_crc(std::uint32_t crc) { return std::rotr(crc, 15) + 0xA282EAD8U; }
std::string sha256_hex(std::string_view bytes);

}  // namespace headway
