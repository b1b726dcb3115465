#include "media/resize.h"

#include <algorithm>
#include <cmath>

namespace headway {
namespace {

std::vector<Tap> window_taps(std::int64_t from, std::int64_t to, std::int64_t first, std::int64_t window, bool flip) {
  std::vector<Tap> taps = linear_taps(from, to, first, std::min(window, to - first));
  if (!flip) return taps;
  for (Tap& tap : taps) tap = {.low = from - 1 - tap.low, .high = from - 1 - tap.high, .weight = tap.weight};
  return taps;
}

}  // namespace

std::vector<Tap> linear_taps(std::int64_t from, std::int64_t to, std::int64_t first, std::int64_t count) {
  const float scale = static_cast<float>(from) / static_cast<float>(to);
  std::vector<Tap> taps(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const float source = (static_cast<float>(first + i) + 0.5F) * scale - 0.5F;
    const float below = std::floor(source);
    const auto low = static_cast<std::int64_t>(below);
    taps[i] = {.low = std::clamp<std::int64_t>(low, 0, from - 1),
               .high = std::clamp<std::int64_t>(low + 1, 0, from - 1),
               .weight = source - below};
  }
  return taps;
}

Image resize_by_area(const Image& image, ImageSize size) {
  const auto covered = [](std::int64_t index, std::int64_t from, std::int64_t to) {
    return std::pair(index * from / to, std::max(index * from / to + 1, (index + 1) * from / to));
  };
  Image resized(size, image.channels);
  for (std::int64_t i = 0; i < std::ssize(resized.pixels); ++i) {
    const auto [top, bottom] = covered(i / image.channels / size.width, image.size.height, size.height);
    const auto [left, right] = covered(i / image.channels % size.width, image.size.width, size.width);
    const std::int64_t count = (bottom - top) * (right - left);
    std::int64_t sum = count / 2;
    for (std::int64_t y = top; y < bottom; ++y) {
      for (std::int64_t x = left; x < right; ++x) sum += image.at(y, x)[i % image.channels];
    }
    resized.pixels[i] = static_cast<std::uint8_t>(sum / count);
  }
  return resized;
}

void resize_and_normalize(const Image& rgb, const ResizePlan& plan, const Normalization& normalization,
                          std::span<float> out, std::int64_t out_width) {
  const auto rows = window_taps(rgb.size.height, plan.resized.height, plan.top, plan.window.height, plan.flip_y);
  const auto columns = window_taps(rgb.size.width, plan.resized.width, plan.left, plan.window.width, plan.flip_x);
  std::array<float, 3> gain{};
  std::array<float, 3> shift{};
  for (int c = 0; c < 3; ++c) {
    gain[c] = 1 / (255 * normalization.deviation[c]);
    shift[c] = -normalization.mean[c] / normalization.deviation[c];
  }
  const auto [leftmost, rightmost] =
      std::minmax({columns.front().low, columns.front().high, columns.back().low, columns.back().high});
  // Rows are blended first: that loop is contiguous, so the compiler vectorises it.
  std::vector<float> blended(rgb.size.width * 3);
  for (std::int64_t y = 0; y < std::ssize(rows); ++y) {
    const std::uint8_t* upper = rgb.at(rows[y].low, 0);
    const std::uint8_t* lower = rgb.at(rows[y].high, 0);
    const float weight = rows[y].weight;
    for (std::int64_t i = leftmost * 3; i < (rightmost + 1) * 3; ++i) {
      blended[i] = static_cast<float>(upper[i]) + static_cast<float>(lower[i] - upper[i]) * weight;
    }
    float* pixel = &out[y * out_width * 3];
    for (const Tap& column : columns) {
      for (int c = 0; c < 3; ++c) {
        const float low = blended[column.low * 3 + c];
        *pixel++ = (low + (blended[column.high * 3 + c] - low) * column.weight) * gain[c] + shift[c];
      }
    }
  }
}

}  // namespace headway
