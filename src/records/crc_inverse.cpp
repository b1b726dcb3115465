#include "records/crc_inverse.h"

#include <array>
#include <bit>

#include "base/bytes.h"
#include "records/tfrecord.h"

namespace headway {
namespace {

constexpr std::uint32_t kPolynomial = 0x82F63B78;

// For each byte of a CRC's state: its share of the state 32 zero bits earlier.
constexpr auto kBackwards = [] {
  std::array<std::array<std::uint32_t, 256>, 4> tables{};
  for (std::uint32_t index = 0; index < 4 * 256; ++index) {
    std::uint32_t state = (index % 256) << (index / 256 * 8);
    for (int bit = 0; bit < 32; ++bit) state = (state >> 31U) != 0 ? ((state ^ kPolynomial) << 1U) | 1U : state << 1U;
    tables[index / 256][index % 256] = state;
  }
  return tables;
}();

std::uint32_t back_one_word(std::uint32_t state) {
  return kBackwards[0][state & 0xFFU] ^ kBackwards[1][(state >> 8U) & 0xFFU] ^ kBackwards[2][(state >> 16U) & 0xFFU] ^
         kBackwards[3][state >> 24U];
}

}  // namespace

// Run back to the word that holds the flip, the difference is that word's own change.
std::optional<std::int64_t> find_flipped_bit(std::uint32_t difference, std::int64_t bytes) {
  for (std::int64_t word = bytes - 4; word > -4 && difference != 0; word -= 4) {
    difference = back_one_word(difference);
    if ((difference & (difference - 1)) != 0) continue;
    const std::int64_t bit = word * 8 + std::countr_zero(difference);
    return bit >= 0 ? std::optional(bit) : std::nullopt;
  }
  return std::nullopt;
}

std::int64_t length_from_checksum(std::string_view header) {
  const std::uint32_t crc = unmask_crc(load_little_endian<std::uint32_t>(header.substr(8)));
  return back_one_word(back_one_word(crc ^ crc32c(std::string(8, '\0'))));
}

std::optional<std::int64_t> length_within_one_flip(std::string_view header) {
  if (header.size() < kHeaderBytes) return std::nullopt;
  for (const std::int64_t length :
       {std::int64_t{load_little_endian<std::uint32_t>(header)}, length_from_checksum(header)}) {
    if (differing_bits(frame_header(length), header.substr(0, kHeaderBytes)) <= 1) return length;
  }
  return std::nullopt;
}

}  // namespace headway
