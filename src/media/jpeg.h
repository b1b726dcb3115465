#pragma once

#include <string>
#include <string_view>

#include "media/image.h"

namespace headway {

// These two throw DataError. To take PNGs too, use those in image.h.
ImageSize read_jpeg_size(std::string_view encoded);
ImagePart decode_jpeg(std::string_view encoded, const Decoding& decoding);

std::string encode_jpeg(const Image& rgb, int quality);

// From 1 to 8. Any but 1 makes a viewer turn or mirror the image.
int exif_orientation(std::string_view encoded);

}  // namespace headway
