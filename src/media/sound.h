#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "storage/file_system.h"

namespace headway {

constexpr std::int64_t kLowestSampleRate = 1000, kHighestSampleRate = 768'000;

using Stereo = std::array<std::vector<float>, 2>;  // Left and right, of one length.

// A recording that is read a piece at a time, so that its length takes no memory. Use from one thread at a time.
struct Sound {
  std::int64_t rate = 0, frames = 0;
  bool is_mono = false;  // Both channels are then the same.
  bool fits_16_bits = false;
  // Frames [first, first + count), which must lie inside. Throws DataError if they are damaged or not finite.
  std::function<Stereo(std::int64_t first, std::int64_t count)> read;
};

// Throws DataError, naming the frame, for a sample that is not finite. `first` is the frame of samples[0].
void require_finite(std::span<const float> samples, std::string_view channel, std::int64_t first = 0);

// WAV, FLAC, or whatever else libsndfile reads, with one or two channels. Integers are scaled to -1 to 1. Errors name
// no path.
Sound open_sound(FileSystem& files, const std::string& path);

// Any piece is, up to rounding, that piece of the whole recording resampled. The length is rounded up.
Sound resampled(Sound sound, std::int64_t rate);

// In 16 bits if it fits them, and else in float32. Beyond 4 GiB it is RF64.
void write_wav(const Sound& sound, StagedFile& file);

}  // namespace headway
