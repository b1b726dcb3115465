#pragma once

#include <functional>

#include "storage/file_system.h"

namespace headway {

enum class Compression : std::uint8_t { kNone, kGzip, kZlib };

std::string_view compression_name(Compression compression);

// By content. A plain file can start with the same bytes, as they are valid lengths.
Compression detect_compression(const ReadableFile& file);

// Hands over the inflated bytes in pieces, until `take` returns false. Returns false if the stream is damaged or cut.
bool inflate(const ReadableFile& file, Compression compression, const std::function<bool(std::string_view)>& take);

// The shell command that writes a plain copy into the folder `unpacked` beside the file.
std::string unpack_command(const std::string& path, Compression compression);

}  // namespace headway
