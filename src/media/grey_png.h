#pragma once

#include "media/image.h"

namespace headway {

// For masks, whose long runs need no filter. PNG libraries use zlib, and ISA-L deflates them many times as fast.
std::string encode_grey_png(const Image& image);

}  // namespace headway
