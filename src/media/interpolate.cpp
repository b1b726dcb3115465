#include "media/interpolate.h"

#include <algorithm>
#include <cstring>

// Highway compiles this file once for each instruction set, and picks one when it first runs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/interpolate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headway::HWY_NAMESPACE {

// Red, green, blue and a lane that is not used.
using Pixel = float __attribute__((vector_size(16)));

HWY_INLINE Pixel load_pixel(const float* values) {
  Pixel pixel;
  std::memcpy(&pixel, values, sizeof pixel);
  return pixel;
}

// This loop is contiguous, so the compiler vectorises it.
HWY_INLINE void blend_rows(const std::uint8_t* HWY_RESTRICT upper, const std::uint8_t* HWY_RESTRICT lower, float weight,
                           std::int64_t count, float* HWY_RESTRICT blended) {
  for (std::int64_t i = 0; i < count; ++i)
    blended[i] = static_cast<float>(upper[i]) + static_cast<float>(lower[i] - upper[i]) * weight;
}

void interpolate_rows(const Image& rgb, std::span<const Tap> rows, std::span<const Tap> columns, const Levels& levels,
                      const Canvas out, float* blended) {
  const std::int64_t left =
      std::min({columns.front().low, columns.front().high, columns.back().low, columns.back().high});
  const std::int64_t last =
      std::max({columns.front().low, columns.front().high, columns.back().low, columns.back().high});
  const Pixel gain{levels.gain[0], levels.gain[1], levels.gain[2]};
  const Pixel offset{levels.offset[0], levels.offset[1], levels.offset[2]};
  const Pixel lowest = Pixel{} + levels.low, highest = Pixel{} + levels.high;
  for (std::int64_t y = 0; y < std::ssize(rows); ++y) {
    blend_rows(rgb.at(rows[y].low, left), rgb.at(rows[y].high, left), rows[y].weight, (last + 1 - left) * 3,
               blended + left * 3);
    float* pixel = &out.values[y * out.row_step];
    for (const Tap& column : columns) {
      const Pixel low = load_pixel(blended + column.low * 3);
      Pixel value = (low + (load_pixel(blended + column.high * 3) - low) * column.weight) * gain + offset;
      value = value > lowest ? value : lowest;
      value = value < highest ? value : highest;
      std::memcpy(pixel, &value, 3 * sizeof(float));
      pixel += out.column_step;
    }
  }
}

}  // namespace headway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headway {

HWY_EXPORT(interpolate_rows);

void interpolate(const Image& rgb, std::span<const Tap> rows, std::span<const Tap> columns, const Levels& levels,
                 const Canvas& out) {
  std::vector<float> blended(rgb.size.width * 3 + 1);
  HWY_DYNAMIC_DISPATCH(interpolate_rows)(rgb, rows, columns, levels, out, blended.data());
}

}  // namespace headway
#endif
