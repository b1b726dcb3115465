#pragma once

#include <cstdint>
#include <span>

namespace headway {

enum class Recolouring : std::uint8_t { kBrightness, kContrast, kSaturation, kHue, kGrey };

// TensorFlow's operator of that name on [pixels, 3] of values from 0 to 1, and then a clip to that range. `amount` is a
// shift of the brightness or of the hue (in turns), or else a factor.
void recolour(std::span<float> rgb, Recolouring kind, float amount);

}  // namespace headway
