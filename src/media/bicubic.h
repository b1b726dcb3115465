#pragma once

#include "media/image.h"

namespace headway {

// The `window` of Pillow's antialiased bicubic resize of an image to `resized`, to the last bit.
Image resize_bicubic(const Image& rgb, ImageSize resized, Rectangle window);

}  // namespace headway
