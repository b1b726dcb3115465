#pragma once

#include <span>

#include "base/random.h"
#include "geometry/box.h"
#include "media/image.h"

namespace headway {

struct CropLimits {
  float least_covered = 0;                      // Of the area of any one box.
  float min_aspect = 0.75, max_aspect = 1.33F;  // Width over height.
  float min_area = 0.1F, max_area = 1;          // Of the image's.
};

// TensorFlow's sample_distorted_bounding_box with 100 attempts, after which it is the whole image. `boxes` are in
// fractions of the image.
Rectangle draw_crop(ImageSize image, std::span<const Box> boxes, const CropLimits& limits, Random random);

}  // namespace headway
